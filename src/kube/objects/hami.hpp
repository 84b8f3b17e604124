#pragma once

// HAMi's conventions for NVIDIA GPUs: what its device plugin says of a node, what a pod asks, and
// the annotations by which a scheduler tells the plugin its choice.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "berth/kube/objects/meta.hpp"

namespace berth::kube {

struct HamiGpu {
  std::string uuid{};
  /// nvidia-smi's. Old plugins do not say.
  std::optional<int> index{};
  /// The most containers that may use it at once.
  std::int64_t slots = 0;
  std::int64_t memory_mib = 0;
  /// In percent.
  std::int64_t cores = 0;
  std::string type{};
  int numa = 0;
  /// It is healthy, not cordoned, and in a mode that berth implements.
  bool is_usable = false;
  std::string mode = "hami-core";

  bool operator==(const HamiGpu&) const = default;
};

struct HamiNode {
  /// By index, or else by UUID: the plugin lists them in another order each time.
  std::vector<HamiGpu> gpus{};
  /// Row by row in the order of `gpus`, or empty.
  std::vector<int> scores{};
  /// They were registered in the form of before 2.8.
  bool is_old = false;
  /// Why its GPUs cannot be read, or empty. It then has none.
  std::string problem{};

  bool operator==(const HamiNode&) const = default;
};

/// What a container is given of one GPU.
struct HamiShare {
  std::string uuid{};
  std::int64_t memory_mib = 0;
  std::int64_t cores = 0;

  bool operator==(const HamiShare&) const = default;
};

struct HamiContainer {
  bool is_init = false;
  /// Distinct ones. It may be zero.
  std::int64_t gpus = 0;
  /// The rest are of each GPU.
  std::optional<std::int64_t> memory_mib{};
  std::optional<std::int64_t> memory_percent{};
  std::optional<std::int64_t> cores{};
  /// An init container that runs on beside the others. Any other ends before the next starts, and
  /// HAMi gives its shares again to the pod's later containers.
  bool is_sidecar = false;

  /// With HAMi's defaults: all the memory unless less is asked, and then all the cores too.
  HamiShare share_of(const HamiGpu& gpu) const;
  auto operator<=>(const HamiContainer&) const = default;
};

/// What a pod would ask of a node that HAMi runs.
struct HamiRequest {
  /// All of the pod's, in order, the init containers first. Empty if none asks for a GPU.
  std::vector<HamiContainer> containers{};
  std::vector<std::string> types{};
  std::vector<std::string> shunned_types{};
  std::vector<std::string> uuids{};
  std::vector<std::string> shunned_uuids{};
  /// Each container's GPUs are to be on one NUMA node.
  bool binds_numa = false;
  /// Those in which a GPU may be. Empty for any.
  std::vector<std::string> modes{};

  /// It asks for memory, cores or certain GPUs, which only HAMi can give.
  bool needs_hami() const;
  /// An init container asks for GPUs, which a plugin of before 2.9 cannot give it.
  bool needs_init_slots() const;
  /// By its type, UUID and mode.
  bool accepts(const HamiGpu& gpu) const;
  auto operator<=>(const HamiRequest&) const = default;
};

/// Whether the GPU has room for this share, and then for no other.
bool is_exclusive(const HamiShare& share, const HamiGpu& gpu);

/// By container.
using HamiShares = std::vector<std::vector<HamiShare>>;

/// For the Binding. `shares` follows `request.containers`. From HAMi 2.9 on, the plugin expects
/// slots for init containers too. `now` is since 1970.
std::vector<std::pair<std::string, std::string>> hami_annotations(const HamiRequest& request,
                                                                  const HamiShares& shares,
                                                                  std::string_view node,
                                                                  bool has_init_slots, Time now);

/// Joins a pod's containers with its annotations, and notes in `meta` what berth cannot honour.
HamiRequest read_hami_request(std::vector<HamiContainer> containers, const LabelSet& annotations,
                              Meta& meta);

/// What a bound pod holds, as HAMi counts it. Each share takes one slot. Until the pod runs, it
/// holds of each GPU the most that its containers need at any one time; then only what those that
/// still run were given.
std::vector<HamiShare> read_hami_shares(const LabelSet& annotations, const HamiRequest& request,
                                        bool is_running);

/// The parts of a comma-separated list, trimmed, and without the empty ones.
std::vector<std::string> read_hami_list(std::string_view text);
/// As Go's `ParseBool` has it.
bool is_hami_true(std::string_view text);

inline constexpr std::string_view kHamiLock = "hami.io/mutex.lock";

/// While a node has one, its plugin gives GPUs to the pod named and no other.
struct HamiLock {
  /// Since 1970.
  Time since{};
  /// Both are empty in the oldest form, which has only the time.
  std::string ns{};
  std::string pod{};

  bool operator==(const HamiLock&) const = default;
};

/// The value of `kHamiLock`.
std::string describe(const HamiLock& lock);

/// Each gives nothing if the annotations have none. A lock that cannot be read dates from 1970.
std::optional<HamiNode> read_hami_node(const LabelSet& annotations);
std::optional<HamiLock> read_hami_lock(const LabelSet& annotations);

}  // namespace berth::kube
