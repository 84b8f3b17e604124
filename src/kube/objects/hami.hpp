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

  bool operator==(const HamiGpu&) const = default;
};

struct HamiNode {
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

  /// It asks for memory, cores or certain GPUs, which only HAMi can give.
  bool needs_hami() const;
  /// By its type and UUID.
  bool accepts(const HamiGpu& gpu) const;
  auto operator<=>(const HamiRequest&) const = default;
};

/// Whether no other container may use the GPU beside this share.
bool is_exclusive(const HamiShare& share, const HamiGpu& gpu);

/// By container.
using HamiShares = std::vector<std::vector<HamiShare>>;

/// For the Binding. `shares` follows `request.containers`. From HAMi 2.9 on, the plugin expects
/// slots for init containers too. `now` is since 1970.
std::vector<std::pair<std::string, std::string>> hami_annotations(const HamiRequest& request,
                                                                  const HamiShares& shares,
                                                                  std::string_view node,
                                                                  bool has_init_slots, Time now);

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
