#include "berth/kube/survey/closures.hpp"

#include <algorithm>

namespace berth::kube {
namespace {

class Doorman {
 public:
  Doorman(const std::set<const NodeFilter*>& filters, std::string_view gpu_resource) {
    for (const NodeFilter* filter : filters) {
      tolerations_.insert(filter->tolerations.begin(), filter->tolerations.end());
    }
    // One that tolerates everything says nothing of what a taint is for.
    std::erase_if(tolerations_, [](const Toleration& one) { return one.key.empty(); });
    // As admission adds to each pod that asks for it.
    tolerations_.insert({std::string(gpu_resource), Toleration::Operator::kExists});
  }

  /// Empty if it is open.
  std::string why_closed(const Node& node, bool readiness_is_known) const {
    if (node.cordoned) return "cordoned";
    if (readiness_is_known && !node.ready) return "not ready";
    if (!node.meta.problem.empty()) return "unreadable, as " + node.meta.problem;
    for (const Taint& taint : node.taints) {
      const auto tolerates = [&](const Toleration& one) { return one.tolerates(taint); };
      // Those of Kubernetes itself say that the node is unwell.
      const bool is_for_gpu_pods = !taint.key.starts_with("node.kubernetes.io/") &&
                                   std::ranges::any_of(tolerations_, tolerates);
      if (taint.effect != Effect::kPreferNoSchedule && !is_for_gpu_pods) {
        return "tainted " + describe(taint);
      }
    }
    return "";
  }

 private:
  std::set<Toleration> tolerations_;
};

}  // namespace

std::vector<Snapshot::Closed> closed_nodes(const Terrain& terrain,
                                           const std::set<const NodeFilter*>& filters,
                                           std::string_view gpu_resource) {
  const Doorman doorman(filters, gpu_resource);
  // A dump that has been cut down may have no conditions.
  const bool readiness_is_known =
      std::ranges::any_of(terrain.ids(), [&](NodeId id) { return terrain.node(id).ready; });
  std::vector<Snapshot::Closed> closed;
  for (const NodeId id : terrain.ids()) {
    if (terrain.cluster()[id].gpus == 0) continue;
    std::string why = doorman.why_closed(terrain.node(id), readiness_is_known);
    if (!why.empty()) closed.push_back({id, std::move(why)});
  }
  return closed;
}

}  // namespace berth::kube
