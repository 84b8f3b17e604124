// DotProd, as the FGD artifact scores it: the smaller product wins.

#include <cmath>

#include "berth/placement/policies/artifact_units.hpp"
#include "berth/placement/policies/builtin.hpp"

namespace berth {
namespace {

using artifact::scaled;

class DotProduct final : public Policy {
 public:
  double cost(const Cohort& cohort, const Ask& ask) override {
    const NodeState& node = cohort.state;
    const double product = scaled(node.free.cpu) * scaled(ask.resources.cpu) +
                           scaled(node.free_gpu()) * scaled(artifact::volume(node, ask));
    return -std::trunc(100 * (1 - product / 2));
  }
};

}  // namespace

std::unique_ptr<Policy> make_dot_product(const PolicyContext& /*context*/) {
  return std::make_unique<DotProduct>();
}

}  // namespace berth
