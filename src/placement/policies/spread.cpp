// kube-scheduler's default score, LeastAllocated over CPU and memory.
//
// kube-scheduler rounds scores and breaks the many ties at random. Ties here go to the first node,
// which would pack, so the score is left unrounded.

#include <algorithm>

#include "berth/placement/policies/builtin.hpp"

namespace berth {
namespace {

/// What kube-scheduler's scoring assumes of a pod that asks for none.
constexpr Millicores kAssumedCpu{100};
constexpr Bytes kAssumedMemory = 200 * kMebibyte;

class Spread final : public Policy {
 public:
  explicit Spread(const Catalog& catalog) : catalog_(catalog) {}

  double cost(const Cohort& cohort, const Ask& ask) override {
    const NodeState& node = cohort.state;
    const Kind& kind = catalog_.kinds()[node.kind];
    double left = 0;
    int resources = 0;
    const auto weigh = [&](auto asked, auto free, auto capacity, auto assumed) {
      if (capacity.is_unlimited() || capacity.count == 0) return;
      const auto used = std::max(capacity - free, node.tenants * assumed);
      left += std::max(capacity - used - (asked.count > 0 ? asked : assumed), {}).real() /
              capacity.real();
      ++resources;
    };
    weigh(ask.resources.cpu, node.free.cpu, kind.capacity.cpu, kAssumedCpu);
    weigh(ask.resources.memory, node.free.memory, kind.capacity.memory + node.surplus,
          kAssumedMemory);
    // Where a cluster states neither, GPUs stand in for them.
    if (resources == 0) {
      weigh(ask.gpus() * ask.share(node.pool), node.free_gpu(), kind.gpus * kWholeGpu, Share{});
    }
    return resources > 0 ? -100 * left / resources : -100;
  }

 private:
  const Catalog& catalog_;
};

}  // namespace

std::unique_ptr<Policy> make_spread(const PolicyContext& context) {
  return std::make_unique<Spread>(context.ledger.catalog());
}

}  // namespace berth
