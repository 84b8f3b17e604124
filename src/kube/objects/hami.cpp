// The pod's side of HAMi's conventions, as of HAMi 2.10.

#include "berth/kube/objects/hami.hpp"

#include <algorithm>
#include <iterator>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/kube/objects/amounts.hpp"

namespace berth::kube {
namespace {

constexpr std::string_view kHamiAllocated = "hami.io/vgpu-devices-allocated";
constexpr std::int64_t kAllCores = 100;

bool has_in_any_case(std::string_view text, std::string_view part) {
  const auto upper = [](char c) { return absl::ascii_toupper(c); };
  return !std::ranges::search(text, part, {}, upper, upper).empty();
}

/// "UUID,NVIDIA,MIB,CORES:" for each.
std::vector<HamiShare> read_container_shares(std::string_view text) {
  std::vector<HamiShare> shares;
  while (!text.empty()) {
    std::string_view entry = take_until(text, ':');
    if (std::ranges::count(entry, ',') < 3) continue;
    const auto number = [&] {
      const std::int64_t stated = to_integer(take_until(entry, ',')).value_or(0);
      return std::clamp<std::int64_t>(stated, 0, INT32_MAX);
    };
    const std::string_view uuid = take_until(entry, ',');
    take_until(entry, ',');
    // Under MIG the instance follows, as in "GPU-a[1-0]".
    shares.push_back({std::string(uuid.substr(0, uuid.find('['))), number(), number()});
  }
  return shares;
}

/// What some shares take of one GPU.
struct HamiLoad {
  std::int64_t memory_mib = 0;
  std::int64_t cores = 0;
  std::int64_t slots = 0;
};

HamiLoad load_on(std::string_view uuid, const std::vector<HamiShare>& shares) {
  HamiLoad load;
  for (const HamiShare& share : shares) {
    if (share.uuid != uuid) continue;
    load = {load.memory_mib + share.memory_mib, load.cores + share.cores, load.slots + 1};
  }
  return load;
}

/// Makes `held` take at least `peak` of a GPU. It is short of at most one slot.
void raise_shares(std::vector<HamiShare>& held, const std::string& uuid, const HamiLoad& peak) {
  const HamiLoad load = load_on(uuid, held);
  HamiShare& share = peak.slots > load.slots ? held.emplace_back(HamiShare{uuid})
                                             : *std::ranges::find(held, uuid, &HamiShare::uuid);
  share.memory_mib += std::max<std::int64_t>(peak.memory_mib - load.memory_mib, 0);
  share.cores += std::max<std::int64_t>(peak.cores - load.cores, 0);
}

}  // namespace

HamiShare HamiContainer::share_of(const HamiGpu& gpu) const {
  const bool is_whole = memory_percent ? memory_percent == 100 : !memory_mib;
  HamiShare share{gpu.uuid, memory_mib.value_or(0), cores.value_or(is_whole ? kAllCores : 0)};
  // A limit of zero would be no limit in the container, so zero stands for all.
  const std::int64_t percent = memory_percent.value_or(0);
  if (share.memory_mib == 0)
    share.memory_mib = gpu.memory_mib * (percent > 0 ? percent : 100) / 100;
  return share;
}

bool HamiRequest::needs_hami() const {
  const auto asks = [](const HamiContainer& one) {
    return one.memory_mib || one.memory_percent || one.cores;
  };
  return std::ranges::any_of(containers, asks) || !types.empty() || !shunned_types.empty() ||
         !uuids.empty() || !shunned_uuids.empty() || binds_numa || !modes.empty();
}

bool HamiRequest::needs_init_slots() const {
  return std::ranges::any_of(containers,
                             [](const auto& one) { return one.is_init && one.gpus > 0; });
}

bool HamiRequest::accepts(const HamiGpu& gpu) const {
  const auto is_its_type = [&](const std::string& type) { return has_in_any_case(gpu.type, type); };
  const auto lists = [](const std::vector<std::string>& list, const std::string& word) {
    return std::ranges::count(list, word) > 0;
  };
  return (types.empty() || std::ranges::any_of(types, is_its_type)) &&
         std::ranges::none_of(shunned_types, is_its_type) &&
         (uuids.empty() || lists(uuids, gpu.uuid)) && !lists(shunned_uuids, gpu.uuid) &&
         (modes.empty() || lists(modes, gpu.mode));
}

bool is_exclusive(const HamiShare& share, const HamiGpu& gpu) {
  if (share.memory_mib > gpu.memory_mib || share.cores > gpu.cores) return false;
  // Where the plugin oversells cores, 100 of them are no longer all.
  return share.memory_mib == gpu.memory_mib || (share.cores == kAllCores && gpu.cores == kAllCores);
}

std::vector<std::pair<std::string, std::string>> hami_annotations(const HamiRequest& request,
                                                                  const HamiShares& shares,
                                                                  std::string_view node,
                                                                  bool has_init_slots, Time now) {
  std::string devices;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (!has_init_slots && request.containers[i].is_init) continue;
    for (const auto& [uuid, memory_mib, cores] : shares[i]) {
      fmt::format_to(std::back_inserter(devices), "{},NVIDIA,{},{}:", uuid, memory_mib, cores);
    }
    devices += ';';
  }
  const std::string seconds = std::to_string(std::chrono::floor<std::chrono::seconds>(now).count());
  return {{"hami.io/vgpu-node", std::string(node)},
          {"hami.io/vgpu-time", seconds},
          {"hami.io/bind-time", seconds},
          {"hami.io/bind-phase", "allocating"},
          {"hami.io/vgpu-devices-to-allocate", devices},
          {std::string(kHamiAllocated), devices}};
}

HamiRequest read_hami_request(std::vector<HamiContainer> containers, const LabelSet& annotations,
                              Meta& meta) {
  HamiRequest request{std::move(containers)};
  if (request.containers.empty() || annotations.size() == 0) return request;
  const auto list = [&](std::string_view key) { return read_hami_list(annotations.value(key)); };
  request.types = list("nvidia.com/use-gputype");
  request.shunned_types = list("nvidia.com/nouse-gputype");
  request.uuids = list("nvidia.com/use-gpuuuid");
  request.shunned_uuids = list("nvidia.com/nouse-gpuuuid");
  request.binds_numa = is_hami_true(annotations.value("nvidia.com/numa-bind"));

  if (const auto modes = annotations.find("nvidia.com/vgpu-mode")) {
    for (const char* mode : {"hami-core", "mps"}) {
      if (modes->find(mode) != std::string_view::npos) request.modes.emplace_back(mode);
    }
    if (request.modes.empty()) {
      meta.note(
          fmt::format("nvidia.com/vgpu-mode is {}, which berth does not implement; use hami-core",
                      echo(*modes)));
    }
  }
  // The other policies are preferences.
  if (std::ranges::count(list("hami.io/gpu-scheduler-policy"), "mutex") > 0) {
    meta.note(
        "hami.io/gpu-scheduler-policy is mutex, which berth does not implement; for a GPU of "
        "its own, ask for nvidia.com/gpucores: 100");
  }
  return request;
}

std::vector<HamiShare> read_hami_shares(const LabelSet& annotations, const HamiRequest& request,
                                        bool is_running) {
  std::string_view text = annotations.value(kHamiAllocated);
  // With fewer slots than containers, none is an init container's.
  const bool has_all = std::ranges::count(text, ';') == std::ssize(request.containers);
  std::vector<HamiShare> held;
  std::vector<std::pair<std::string, HamiLoad>> peaks;
  for (std::size_t i = 0; !text.empty(); ++i) {
    const bool ends_early = has_all && i < request.containers.size() &&
                            request.containers[i].is_init && !request.containers[i].is_sidecar;
    for (HamiShare& share : read_container_shares(take_until(text, ';'))) {
      if (!ends_early) {
        held.push_back(std::move(share));
      } else if (!is_running) {
        const auto [memory_mib, cores, slots] = load_on(share.uuid, held);
        peaks.emplace_back(std::move(share.uuid),
                           HamiLoad{memory_mib + share.memory_mib, cores + share.cores, slots + 1});
      }
    }
  }
  for (const auto& [uuid, peak] : peaks) raise_shares(held, uuid, peak);
  return held;
}

std::vector<std::string> read_hami_list(std::string_view text) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = trimmed(take_until(text, ','));
    if (!part.empty()) parts.emplace_back(part);
  }
  return parts;
}

bool is_hami_true(std::string_view text) { return is_one_of(text, "true t 1"); }

}  // namespace berth::kube
