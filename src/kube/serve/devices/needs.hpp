#pragma once

// What pods ask through claims and of HAMi, compiled for the engine.

#include <string>
#include <utility>
#include <vector>

#include "berth/kube/serve/devices/screens.hpp"
#include "berth/model/demand.hpp"

namespace berth::kube {

/// What one pod has yet to be given by name.
struct DeviceAsk {
  /// Null unless it needs HAMi.
  Shared<HamiRequest> hami{};
  std::vector<Shared<ClaimSpec>> claims{};

  bool empty() const { return !hami && claims.empty(); }
  bool operator==(const DeviceAsk&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const DeviceAsk& ask) {
    return Hash::combine(std::move(hash), ask.hami, ask.claims);
  }
};

/// Containers that are given the same GPUs: one, and init containers that end before it needs them.
struct HamiItem {
  /// Places in the request. The first asks for the most GPUs.
  std::vector<std::size_t> containers{};

  /// Enough for each of them.
  HamiShare share_of(const HamiGpu& gpu, const HamiRequest& request) const;
};

std::vector<HamiItem> items_of(const HamiRequest& request);

struct DeviceNeed {
  /// Its items are HAMi's, and then the claims' requests.
  berth::Shared<DeviceOrder> order{};
  /// The least that it takes, as a request has them.
  int gpus = 0;
  Share share{};
  Bytes gpu_memory{};
  /// Any so many whole GPUs of any of its nodes will do, so the engine need not see the order.
  bool is_plain = false;
  /// Whether a claim of it may be given a GPU; a device of one node alone; one that not all reach.
  bool claims_gpus = false;
  bool may_be_local = false;
  bool may_be_bounded = false;
  /// Those that could fill the order if they were idle.
  berth::Shared<NodeSet> nodes{};
  /// Why the others could not. It follows "the node".
  std::string lack{};

  /// Why no pod that asks so may start, or empty. It passes if a class is all that is missing.
  std::string problem{};
  bool awaits_class = false;
  /// The nodes with a device on which a selector fails, and what it says of one of them.
  std::vector<std::pair<NodeId, std::string>> faults{};
};

DeviceNeed compile_need(const DeviceAsk& ask, const Stock& stock, const Cluster& cluster,
                        const Mirror& mirror, Screens& screens);

}  // namespace berth::kube
