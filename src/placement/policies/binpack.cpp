// Volcano's binpack plugin, configured as for GPU clusters: weights GPU 10, CPU 2, memory 1.

#include "berth/placement/policies/builtin.hpp"

namespace berth {
namespace {

class Binpack final : public Policy {
 public:
  explicit Binpack(const Catalog& catalog) : catalog_(catalog) {}

  double cost(const Cohort& cohort, const Ask& ask) override {
    const NodeState& node = cohort.state;
    const Kind& kind = catalog_.kinds()[node.kind];
    double score = 0;
    double weights = 0;
    // Only what the worker asks for counts.
    const auto weigh = [&](double weight, auto asked, auto free, auto capacity) {
      if (asked.count == 0) return;
      weights += weight;
      if (!capacity.is_unlimited()) {
        score += weight * (capacity - free + asked).real() / capacity.real();
      }
    };
    weigh(10, ask.gpus() * ask.share(node.pool), node.free_gpu(), kind.gpus * kWholeGpu);
    weigh(2, ask.resources.cpu, node.free.cpu, kind.capacity.cpu);
    weigh(1, ask.resources.memory, node.free.memory, kind.capacity.memory + node.surplus);
    return weights > 0 ? -100 * score / weights : 0;
  }

 private:
  const Catalog& catalog_;
};

}  // namespace

std::unique_ptr<Policy> make_binpack(const PolicyContext& context) {
  return std::make_unique<Binpack>(context.ledger.catalog());
}

}  // namespace berth
