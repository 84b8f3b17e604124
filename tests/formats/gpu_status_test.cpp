// What `berth place` reads of its machine: nvidia-smi's queries, CUDA's variables and claims.

#include "berth/formats/gpu_status.hpp"

#include <gmock/gmock.h>

#include "berth/formats/claim.hpp"
#include "berth/formats/visible_devices.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// `middle` is memory used and total, activity, compute mode, MIG, display and power state.
std::string verdict(const std::string& middle, const std::string& processes = "",
                    const std::vector<int>& excused = {}) {
  const GpuStatus gpu =
      parse_gpu_status("0, GPU-aa, 00000000:01:00.0, " + middle + ", Some GPU, rev. 2\n", processes,
                       excused)
          .at(0);
  return gpu.barred.empty() ? gpu.busy : "barred: " + gpu.barred;
}

constexpr const char* kIdle = "4, 81920, 0, Default, Disabled, Disabled, P0";
constexpr const char* kDesktop = "1900, 24576, 35, Default, [N/A], Enabled, P5";

TEST(GpuStatus, AComputeProcessMakesAGpuBusy) {
  EXPECT_EQ(verdict(kIdle), "");
  EXPECT_EQ(verdict(kIdle, "GPU-aa, 41, 2, /opt/a, b/python\n"), "used by process 41");
  EXPECT_EQ(verdict(kIdle, "GPU-aa, [N/A], [N/A], [Not Found]\n"), "in use");
  EXPECT_EQ(verdict(kIdle, "GPU-aab, 41, 900, python\n"), "");
  EXPECT_EQ(verdict(kIdle, "GPU-aa, 41, 28, /usr/bin/nvidia-cuda-mps-server\n"), "");
}

TEST(GpuStatus, MemoryOrActivityShowsAProcessThatIsNotListed) {
  EXPECT_EQ(verdict("1025, 81920, 0, Default, Disabled, Disabled, P0"), "1025 MiB in use");
  EXPECT_EQ(verdict("600, 81920, 97, Default, Disabled, Disabled, P0"), "97% active");
  EXPECT_EQ(verdict("600, 81920, 0, Default, Disabled, Disabled, P0"), "");
  EXPECT_EQ(verdict("0, 81920, 100, Exclusive_Process, Disabled, Disabled, P0"), "");
}

TEST(GpuStatus, ADesktopDoesNot) {
  EXPECT_EQ(verdict(kDesktop), "");
  EXPECT_EQ(verdict(kDesktop, "GPU-aa, 41, 260, gnome-remote-desktop-daemon\n"), "");
  EXPECT_EQ(verdict(kDesktop, "GPU-aa, 41, 900, python\n"), "used by process 41");
  EXPECT_EQ(verdict("7000, 24576, 0, Default, [N/A], Enabled, P5"), "7000 MiB in use");
}

TEST(GpuStatus, AFieldThatIsNotAvailableSaysNothing) {
  const std::string unknown = "[N/A], [N/A], [Not Supported], [N/A], [N/A], [N/A], [N/A]";
  EXPECT_EQ(verdict(unknown), "");
  EXPECT_EQ(verdict(unknown, "GPU-aa, 41, [N/A], python\n"), "used by process 41");
}

TEST(GpuStatus, AnUnknownErrorInTheActivityAloneIsNoFault) {
  EXPECT_EQ(verdict("4, 81920, [Unknown Error], Default, Disabled, Disabled, P0"), "");
  EXPECT_EQ(verdict("2000, 81920, [Unknown Error], Default, Disabled, Disabled, P0"),
            "2000 MiB in use");
  EXPECT_THAT(verdict("4, 81920, [Unknown Error], Default, Disabled, Disabled, [Unknown Error]"),
              HasSubstr("barred: lost"));
  EXPECT_THAT(verdict("4, 81920, [GPU is lost], Default, Disabled, Disabled, P0"),
              HasSubstr("barred: lost"));
}

TEST(GpuStatus, AnExcusedProcessAndItsMemoryDoNotCount) {
  const std::string working = "5000, 81920, 90, Default, Disabled, Disabled, P0";
  EXPECT_EQ(verdict(working, "GPU-aa, 41, 4800, python\n", {41}), "");
  EXPECT_EQ(verdict(working, "GPU-aa, 41, [N/A], python\n", {41}), "");
  EXPECT_EQ(verdict(working, "GPU-aa, 41, 500, python\n", {41}), "4500 MiB in use");
  EXPECT_EQ(verdict(working, "GPU-aa, 42, 9, a\nGPU-aa, 41, 4800, b\n", {41}),
            "used by process 42");
}

TEST(GpuStatus, SomeGpusAreBarred) {
  EXPECT_EQ(verdict("0, 81920, [N/A], Default, Enabled, Disabled, P0"), "barred: split by MIG");
  EXPECT_EQ(verdict("0, 81920, 0, Prohibited, Disabled, Disabled, P0"),
            "barred: compute is prohibited");
  EXPECT_THAT(verdict("0, 81920, [N/A], Default, [N/A], Disabled, [GPU requires reset]"),
              HasSubstr("barred: lost"));
}

TEST(GpuStatus, AGpuThatIsLeftOutIsLostAndARowOutOfShapeIsRefused) {
  const std::string row = std::string(", GPU-aa, 00000000:01:00.0, ") + kIdle + ", Some GPU\n";
  const auto gpus = parse_gpu_status("WARNING: something\n\n1" + row, "");
  ASSERT_EQ(gpus.size(), 2U);
  EXPECT_TRUE(gpus[0].lost);
  EXPECT_EQ(gpus[1].uuid, "GPU-aa");
  const std::vector<std::string> bad{"0, GPU-aa\n", "0" + row + "0" + row, "99999" + row};
  for (const std::string& text : bad) {
    EXPECT_THROW(parse_gpu_status(text, ""), std::runtime_error) << text;
  }
}

class VisibleDevices : public testing::Test {
 protected:
  /// nvidia-smi's indices, as digits.
  std::string shown(std::string_view list, std::string_view order = "") const {
    const std::vector<bool> visible = visible_devices(list, order, gpus).shown;
    std::string digits;
    for (std::size_t gpu = 0; gpu < visible.size(); ++gpu) {
      if (visible[gpu]) digits += std::to_string(gpu);
    }
    return digits;
  }
  void expect_refused(const char* list, const char* order, const char* why) const {
    EXPECT_THAT([&] { shown(list, order); }, ThrowsMessage<InputError>(HasSubstr(why)));
  }

  std::vector<GpuStatus> gpus{{"GPU-a1b2", "00000000:07:00.0", "A"},
                              {"GPU-a1c3", "00000000:0F:00.0", "A"},
                              {"GPU-d4e5", "00000000:47:00.0", "A"},
                              {"GPU-f607", "00000000:B7:00.0", "A"}};
};

TEST_F(VisibleDevices, NumbersCountUpToTheFirstInvalidOne) {
  EXPECT_EQ(shown("2,1"), "12");
  EXPECT_EQ(shown("0,2,-1,1"), "02");
  EXPECT_EQ(shown("3,4,0"), "3");
  EXPECT_EQ(shown("1,,2"), "1");
  EXPECT_EQ(shown(" 1, +3x,"), "13");
  EXPECT_EQ(shown("1,GPU-d4"), "1");
  for (const char* none : {"", "-1", "all", "NoDevFiles", "0,1,0", "99999999999999999999"}) {
    EXPECT_EQ(shown(none), "") << none;
  }
}

TEST_F(VisibleDevices, TheReasonNamesTheEntryThatMisleads) {
  const auto reason = [this](const char* list) {
    return visible_devices(list, "", gpus).reason.substr(sizeof "outside CUDA_VISIBLE_DEVICES");
  };
  EXPECT_EQ(reason("0, 1"), R"("0, 1")");
  EXPECT_EQ(reason("0,1,0"), R"("0,1,0", which is void: "0" repeats a GPU)");
  EXPECT_EQ(reason("all"), R"("all", which ends at "all": that is not the number of one GPU)");
  EXPECT_EQ(reason("0-3"), R"("0-3", where "0-3" counts only as its first number)");
  EXPECT_THAT(reason("GPU-d,GPU-a1"), HasSubstr(R"(at "GPU-a1": that is not the UUID of one GPU)"));
}

TEST_F(VisibleDevices, AUuidMayBeCutShortWhileOnlyOneGpuHasIt) {
  EXPECT_EQ(shown("GPU-f607,GPU-a1b"), "03");
  EXPECT_EQ(shown("GPU-d,GPU-a1,GPU-f"), "2");
  EXPECT_EQ(shown("GPU-d,0,GPU-f"), "2");
  EXPECT_EQ(shown("GPU-d,GPU-d4"), "");
}

TEST_F(VisibleDevices, NumbersFollowTheBusAndNotNvidiaSmi) {
  std::swap(gpus[0].bus_id, gpus[3].bus_id);
  EXPECT_EQ(shown("0,1", "PCI_BUS_ID"), "13");
}

TEST_F(VisibleDevices, WhatCannotBeKnownIsRefused) {
  expect_refused("MIG-1234", "", "whole GPUs");
  gpus[2].model = "B";
  expect_refused("0,1", "", "CUDA_DEVICE_ORDER=PCI_BUS_ID");
  expect_refused("0,1", "FASTEST_FIRST", "CUDA_DEVICE_ORDER=PCI_BUS_ID");
  EXPECT_EQ(shown("0,1", "PCI_BUS_ID"), "01");
  EXPECT_EQ(shown("3,2,1,0"), "0123");
  gpus[2].split = true;
  expect_refused("0,1", "PCI_BUS_ID", "past a GPU split by MIG");
  gpus[2] = lost_gpu();
  expect_refused("0,1", "PCI_BUS_ID", "lost GPU");
  EXPECT_EQ(shown("GPU-f"), "3");
  gpus.assign(4, {});
  expect_refused("GPU-f", "", "list numbers");
}

TEST(Claims, ReadBackAsTheyWereWrittenAndOnlyInThisVersion) {
  const GpuClaim granted{true, 2, 7, "notice-1-2-a", {{3, "GPU-aa"}, {0, ""}}};
  EXPECT_EQ(parse_claim(format_claim(granted)), granted);
  const GpuClaim waiting{false, 8, 1};
  EXPECT_EQ(parse_claim(format_claim(waiting)), waiting);
  EXPECT_EQ(parse_claim("berth claim, version 2\ngranted 1 1 \n"), std::nullopt);
  EXPECT_EQ(parse_claim("berth claim, version 1\nwaiting 0 1 \n"), std::nullopt);
  EXPECT_EQ(parse_claim(format_claim(granted) + "x\n"), std::nullopt);
}

}  // namespace
}  // namespace berth
