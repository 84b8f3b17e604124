// GpuPacking, as the FGD artifact scores it: used GPUs, then used nodes, then empty nodes.

#include <algorithm>

#include "berth/placement/policies/builtin.hpp"

namespace berth {
namespace {

class GpuPacking final : public Policy {
 public:
  explicit GpuPacking(const Catalog& catalog) : catalog_(catalog) {}

  double cost(const Cohort& cohort, const Ask& ask) override { return -score(cohort.state, ask); }

 private:
  int score(const NodeState& node, const Ask& ask) const {
    if (ask.gpus() == 0) return 0;
    if (node.whole == catalog_.kinds()[node.kind].gpus)
      return std::max(33 - node.whole, node.whole);
    const Share hole = node.tightest_hole(ask.share(node.pool));
    if (hole == kWholeGpu) return std::max(50 - ask.gpus(), 33);
    return 100 - static_cast<int>((10 * hole) / kWholeGpu);
  }

  const Catalog& catalog_;
};

}  // namespace

std::unique_ptr<Policy> make_gpu_packing(const PolicyContext& context) {
  return std::make_unique<GpuPacking>(context.ledger.catalog());
}

}  // namespace berth
