// Any node that fits and any GPU on it that fits, each as likely as the next.

#include <algorithm>
#include <iterator>
#include <random>

#include "berth/placement/policies/builtin.hpp"

namespace berth {
namespace {

/// Blind draws before counting the nodes that fit. Either way each of them is as likely.
constexpr int kBlindDraws = 64;

class Random final : public Policy {
 public:
  explicit Random(const PolicyContext& context) : ledger_(context.ledger), random_(context.seed) {}

  double cost(const Cohort& /*cohort*/, const Ask& /*ask*/) override { return 0; }

  std::string describe_cost(const Cohort& /*cohort*/, const Ask& /*ask*/) override {
    return "as likely as any";
  }

  std::optional<NodeId> pick_node(const Ask& ask) override {
    const Index& index = ledger_.index();
    for (int draw = 0; draw < kBlindDraws; ++draw) {
      const auto node = static_cast<NodeId>(below(std::ssize(ledger_.catalog().cluster().nodes)));
      const NodeState& state = index.cohort_of(node).state;
      if (!state.fenced && state.obstacle_to(ask) == Obstacle::kNone) return node;
    }
    std::int64_t fitting = 0;
    index.for_each_fit(ask, 0, [&](const Cohort& c, NodeId, Stamp) { fitting += c.size(); });
    std::int64_t skip = below(fitting);
    std::optional<NodeId> chosen;
    index.for_each_fit(ask, 0, [&](const Cohort& cohort, NodeId, Stamp) {
      if (!chosen && skip < cohort.size()) chosen = *std::next(cohort.nodes.begin(), skip);
      skip -= cohort.size();
    });
    return chosen;
  }

  std::size_t pick_gpu(const Cohort& cohort, std::span<const Share> free, const Ask& ask) override {
    const auto fits = [&](Share hole) { return hole >= ask.share(cohort.state.pool); };
    std::int64_t skip = below(std::ranges::count_if(free, fits));
    std::size_t gpu = 0;
    while (!fits(free[gpu]) || skip-- > 0) ++gpu;
    return gpu;
  }

 private:
  std::int64_t below(std::int64_t count) {
    return std::uniform_int_distribution<std::int64_t>(0, count - 1)(random_);
  }

  const Ledger& ledger_;
  std::mt19937_64 random_;
};

}  // namespace

std::unique_ptr<Policy> make_random(const PolicyContext& context) {
  return std::make_unique<Random>(context);
}

}  // namespace berth
