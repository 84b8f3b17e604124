// One `berth place` at a time: what it reads, prints and runs.

#include <nlohmann/json.hpp>

#include "cli/fake_machine.hpp"

namespace berth {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using testing::UnorderedElementsAre;

class Place : public FakeMachine {
 protected:
  std::vector<int> chosen(const std::string& flags, const std::string& variables = "") const {
    const Shell::Result result = run(flags + " --json", variables);
    EXPECT_EQ(result.status, 0) << result.err;
    return nlohmann::json::parse(result.out)["gpus"];
  }
  /// The variable that leaves only berth on PATH.
  std::string without_nvidia_smi() const {
    std::filesystem::remove(folder / "bin/nvidia-smi");
    return "PATH=$PWD/bin";
  }
};

TEST_F(Place, PrintsTheChoiceTheSearchAndTheLinks) {
  folder.write("processes", "GPU-a0, 4242, 900, python\n");
  const auto [status, out, err] = run("--gpus 2");
  EXPECT_EQ(status, 0);
  EXPECT_THAT(out, AllOf(StartsWith("GPUs 1,3 of this machine, by an exact search of 3 free:\n"),
                         HasSubstr("NVLink"), HasSubstr("[NV4]"),
                         HasSubstr("GPU 0: used by process 4242")));
  EXPECT_EQ(err, "");
}

TEST_F(Place, GivesJsonInRingOrder) {
  const auto json = nlohmann::json::parse(run("--gpus 2 --busy 2 --json").out);
  EXPECT_EQ(json["gpus"].dump(), "[1,3]");
  EXPECT_EQ(json["uuids"].dump(), R"(["GPU-a1","GPU-a3"])");
  EXPECT_EQ(json["search"], "exact");
  EXPECT_EQ(json["pair_sum"], 200);
  EXPECT_EQ(json["unavailable"].dump(), R"([{"gpu":2,"reason":"named by --busy"}])");

  folder.write("square.json", R"({"bandwidth":[[0,1,9,9],[1,0,9,9],[9,9,0,1],[9,9,1,0]]})");
  EXPECT_THAT(chosen("--topology square.json --gpus 4"),
              AnyOf(ElementsAre(0, 2, 1, 3), ElementsAre(0, 3, 1, 2)));
}

TEST_F(Place, ADescribedMachineNeedsNoNvidiaSmiAndNoClaims) {
  const std::string flags = "--topology dgx-1 --gpus 3 --busy '3 GPU4' --busy 6-7,";
  EXPECT_THAT(chosen(flags), UnorderedElementsAre(0, 1, 2));
  EXPECT_THAT(chosen(flags + " --objective SUM"), UnorderedElementsAre(1, 2, 5));
  EXPECT_FALSE(std::filesystem::exists(folder / "calls"));
  EXPECT_FALSE(std::filesystem::exists(folder / "claims"));
}

TEST_F(Place, RefusesBadUsage) {
  expect_refused("", 2, "--gpus is missing");
  expect_refused("--gpus 0", 2, "--gpus");
  expect_refused("--gpus 1 --objective rnig", 2, "ring");
  expect_refused("--gpus 1 --", 2, "nothing follows --");
  for (const std::string command : {"python train.py", "python train.py --gpus 2 -h"}) {
    expect_refused("--gpus 1 " + command, 2,
                   R"("python" is not a flag; if it starts a command, put --)");
  }
  expect_refused("--gpus 0x2", 2, "not a whole number");
  expect_refused("--gpus 010", 2, "--gpus 10: this machine has 4");
  expect_refused("--gpus 1 -- /tmp", 126, "Is a directory");
  for (const std::string busy : {"4", "-1", "3-1", "one", "1.5"}) {
    expect_refused("--gpus 1 --busy=" + busy, 2, "use 0 to 3");
  }
}

TEST_F(Place, ARequestThatCanNeverBeMetDoesNotWait) {
  expect_refused("--gpus 5 --wait -- true", 2, "this machine has 4 GPUs; ask for fewer");
  expect_refused("--gpus 4 --wait --busy 1 -- true", 2, "of which 3 can be used");
  folder.write("gpus", row(0, "0, 49140, [N/A], Default, Enabled, Disabled, P0") + row(1) + row(2) +
                           row(3, "9000, 49140, 0, Default, [N/A], Disabled, P0"));
  expect_refused("--gpus 4 --wait -- true", 2, "GPU 0: split by MIG");
  expect_refused("--gpus 3 -- true", 1, "GPU 3: 9000 MiB in use");
  expect_refused("--gpus 3 --wait -- ./absent", 127, "cannot run \"./absent\"");
  expect_refused("--gpus 3 --wait -- ./hold", 126, "Permission denied");
}

TEST_F(Place, SaysWhatIsWrongWithNvidiaSmi) {
  folder.write("links", "Failed to run topology matrix\n");
  expect_refused("--gpus 1", 1, "give the links with --topology");
  std::filesystem::remove(folder / "processes");
  expect_refused("--gpus 1", 1, "no list of processes");
  set_nvidia_smi("echo 'Driver/library version mismatch'; exit 18");
  expect_refused("--gpus 1", 1, R"((exit status 18): "Driver/library version mismatch")");
  expect_refused("--gpus 1 --topology gb200 -- true", 1, "exit status 18");
  set_nvidia_smi("");
  expect_refused("--gpus 1", 1, "it printed nothing");
  set_nvidia_smi("exec sleep 60");
  expect_refused("--gpus 1 --smi-timeout 1", 1, "did not finish within 1 s");
  expect_refused("--gpus 1 -- /bin/true", 1, "cannot run \"nvidia-smi\"", without_nvidia_smi());
}

TEST_F(Place, GoesOnWithoutALostGpu) {
  folder.write("gpus", row(0) + row(1) + row(2));
  set_nvidia_smi(R"(case $1 in
  topo) exec cat links ;;
  --query-gpu=*) cat gpus ;;
esac
echo 'Unable to determine the device handle for GPU3: 0000:03:00.0: Unknown Error'; exit 15)");
  EXPECT_THAT(chosen("--gpus 1"), ElementsAre(1));
  expect_refused("--gpus 4", 2, "GPU 3: lost");
  expect_refused("--gpus 1 --by-number -- true", 2, "past a lost GPU");
}

TEST_F(Place, OneGpuNeedsNoTableOfLinks) {
  folder.write("gpus", row(0));
  std::filesystem::remove(folder / "links");
  EXPECT_EQ(run("--gpus 1"s + kShow).out, "GPU-a0\n");
}

TEST_F(Place, ACommandGetsUuidsAndKeepsItsStreams) {
  const auto [status, out, err] = run("--gpus 2 --busy 0"s + kShow);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(out, "GPU-a1,GPU-a3\n");
  EXPECT_THAT(err, StartsWith("GPUs 1,3 "));
  EXPECT_THAT(run("--gpus 1 --json -- true").err, StartsWith(R"({"gpus":[)"));

  const auto piped = Shell(script("echo in | berth place --gpus 1 --quiet -- cat")).finish();
  EXPECT_EQ(piped.out, "in\n");
  EXPECT_EQ(piped.err, "");
}

TEST_F(Place, ACommandGetsItsWordsAsTheyWereTyped) {
  EXPECT_EQ(run("--gpus 1 -- printf '%s|' '[a,b]' '' ++ -- --gpus simulate '$HOME; *' -h").out,
            "[a,b]||++|--|--gpus|simulate|$HOME; *|-h|");
}

TEST_F(Place, SignalsAndTheExitCodeAreTheCommands) {
  EXPECT_EQ(run("--gpus 1 -- sh -c 'exit 42'").status, 42);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGKILL}) {
    Shell command(place("--gpus 4"s + kHold));
    ASSERT_NE(command.out_line(), "");
    EXPECT_EQ(command.end_by(signal), -signal);
  }
  Shell command(place("--gpus 1 -- sh -c 'trap \"exit 9\" TERM; echo up; while :; do :; done'"));
  ASSERT_EQ(command.out_line(), "up");
  EXPECT_EQ(command.end_by(SIGTERM), 9);
}

TEST_F(Place, StaysWithinCudaVisibleDevices) {
  EXPECT_THAT(chosen("--gpus 2", "CUDA_VISIBLE_DEVICES=3,0,-1,2"), ElementsAre(0, 3));
  EXPECT_EQ(run("--gpus 1"s + kShow, "CUDA_VISIBLE_DEVICES=GPU-a2").out, "GPU-a2\n");
  EXPECT_THAT(chosen("--topology links --gpus 2", "CUDA_VISIBLE_DEVICES=1,2"), ElementsAre(1, 2));
  EXPECT_EQ(run("--topology gb200 --gpus 1"s + kShow, "CUDA_VISIBLE_DEVICES=2").out, "GPU-a2\n");
  expect_refused("--gpus 1", 2, R"("0,1,0", which is void)", "CUDA_VISIBLE_DEVICES=0,1,0");
  expect_refused("--gpus 1 --wait", 2, "GPUs 0-3: outside CUDA_VISIBLE", "CUDA_VISIBLE_DEVICES=");
  expect_refused("--gpus 1", 2, "MIG instance", "CUDA_VISIBLE_DEVICES=MIG-77");
}

TEST_F(Place, NumbersComeWithTheOrderThatTheyAssume) {
  folder.write("gpus",
               "0, GPU-a0, 00000000:C1:00.0, "s + kIdle + ", Fake\n" + row(1) + row(2) + row(3));
  EXPECT_EQ(run("--gpus 2 --busy 1 --by-number"s + kShow + " CUDA_DEVICE_ORDER").out,
            "3,1\nPCI_BUS_ID\n");
}

TEST_F(Place, WithACommandATopologyIsThisMachinesLinks) {
  folder.write("pairs.json", R"({"bandwidth":[[0,9,1,1],[9,0,1,1],[1,1,0,9],[1,1,9,0]]})");
  folder.write("processes", "GPU-a0, 4242, 900, python\n");
  EXPECT_EQ(run("--topology pairs.json --gpus 2"s + kShow).out, "GPU-a2,GPU-a3\n");
  expect_refused("--topology dgx-1 --gpus 2 -- true", 2, "for 8 GPUs, but nvidia-smi lists 4");
}

TEST_F(Place, WithoutNvidiaSmiACommandGetsNumbersAndAWarning) {
  const std::string path = without_nvidia_smi();
  const std::string flags =
      "--topology links --gpus 2 --busy 0 -- /bin/sh -c 'echo $CUDA_VISIBLE_DEVICES "
      "$CUDA_DEVICE_ORDER'";
  const auto [status, out, err] = run(flags, path);
  EXPECT_EQ(out, "1,3 PCI_BUS_ID\n");
  EXPECT_THAT(err, HasSubstr("named by number"));
  expect_refused(flags, 2, "ROCR_VISIBLE_DEVICES is set", path + " ROCR_VISIBLE_DEVICES=1");
}

TEST_F(Place, NvidiaSmiIsNotAskedAboutAmdGpus) {
  folder.write("amd.json", R"({"links":[["X","XGMI1"],["XGMI1","X"]]})");
  EXPECT_EQ(run("--topology amd.json --gpus 2"s + kShow).out, "0,1\n");
  EXPECT_FALSE(std::filesystem::exists(folder / "calls"));
}

TEST_F(Place, ABuiltInMachineAloneIsNotLimitedByCudaVisibleDevices) {
  for (const std::string list : {"7", "GPU-a1", ""}) {
    EXPECT_THAT(chosen("--topology dgx-1 --gpus 3 --busy 3,4,6,7", "CUDA_VISIBLE_DEVICES=" + list),
                ElementsAre(0, 1, 2));
  }
}

TEST_F(Place, ACommandsGpusAreInRingOrder) {
  folder.write("square.json", "[[0,1,9,9],[1,0,9,9],[9,9,0,1],[9,9,1,0]]");
  const std::string flags = "--topology square.json --gpus 4";
  EXPECT_THAT(run(flags + kShow).out,
              AnyOf("GPU-a0,GPU-a2,GPU-a1,GPU-a3\n", "GPU-a0,GPU-a3,GPU-a1,GPU-a2\n"));
  EXPECT_THAT(run(flags + " --by-number" + kShow).out, AnyOf("0,2,1,3\n", "0,3,1,2\n"));
}

TEST_F(Place, NumbersAreNotTrustedBesideMig) {
  folder.write(
      "gpus", row(0, "0, 49140, [N/A], Default, Enabled, Disabled, P0") + row(1) + row(2) + row(3));
  expect_refused("--gpus 1 --by-number -- true", 2, "past a GPU split by MIG");
  expect_refused("--gpus 1", 2, "past a GPU split by MIG", "CUDA_VISIBLE_DEVICES=1");
  EXPECT_EQ(run("--gpus 1"s + kShow, "CUDA_VISIBLE_DEVICES=GPU-a1").out, "GPU-a1\n");
}

TEST_F(Place, PrintsATopologyThatItReadsBack) {
  const std::string text = run("--print-topology").out;
  EXPECT_EQ(nlohmann::json::parse(text)["links"][0].dump(), R"(["X","PHB","NV4","PHB"])");
  folder.write("saved.json", text);
  EXPECT_EQ(run("--print-topology --topology saved.json").out, text);
  expect_refused("--print-topology -- true", 2, "chooses no GPUs");
}

TEST_F(Place, PrintsANodesAnnotationOnOneLine) {
  const std::string links = R"({"links":[["X","PHB","NV4","PHB"],)";
  const std::string text = run("--print-annotation").out;
  EXPECT_THAT(text, StartsWith("v1;GPU-a0,GPU-a1,GPU-a2,GPU-a3;" + links));
  EXPECT_EQ(text.find_first_of(" \n"), text.size() - 1);
  EXPECT_THAT(run("--print-annotation --by-number").out, StartsWith("v1;;" + links));
  folder.write("pair.json", "[[0, 112.5], [112.5, 0]]");
  EXPECT_THAT(run("--print-annotation --topology pair.json").out,
              StartsWith(R"(v1;;{"bandwidth":[[0,112.5],[112.5,0]],)"));
  expect_refused("--print-annotation --wait", 2, "--print-annotation chooses no GPUs");
  expect_refused("--print-annotation --print-topology", 2, "give one");
}

}  // namespace
}  // namespace berth
