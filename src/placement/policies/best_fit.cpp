// BestFit, as the FGD artifact scores it.

#include <cmath>

#include "berth/placement/policies/artifact_units.hpp"
#include "berth/placement/policies/builtin.hpp"

namespace berth {
namespace {

using artifact::scaled;

class BestFit final : public Policy {
 public:
  double cost(const Cohort& cohort, const Ask& ask) override {
    const NodeState& node = cohort.state;
    const double cpu = node.free.cpu.is_unlimited() ? 0 : scaled(node.free.cpu - ask.resources.cpu);
    const double gpu = scaled(node.free_gpu() - artifact::volume(node, ask));
    return -std::trunc(100 * (1 - (0.5 * cpu + 0.5 * gpu)));
  }
};

}  // namespace

std::unique_ptr<Policy> make_best_fit(const PolicyContext& /*context*/) {
  return std::make_unique<BestFit>();
}

}  // namespace berth
