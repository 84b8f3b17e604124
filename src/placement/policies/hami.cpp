// HAMi's `topology-aware` choice of GPUs, on the node that its default rule, `binpack`, chooses.

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "berth/placement/policies/builtin.hpp"
#include "berth/placement/policies/link_scores.hpp"
#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

class Hami final : public Policy {
 public:
  explicit Hami(const Catalog& catalog) : catalog_(catalog) {}

  double cost(const Cohort& cohort, const Ask& /*ask*/) override {
    const int gpus = catalog_.kinds()[cohort.state.kind].gpus;
    return gpus > 0 ? in_gpus(cohort.state.free_gpu()) / gpus - 1 : 0;
  }

  std::size_t pick_gpu(const Cohort& cohort, std::span<const Share> free, const Ask& ask) override {
    return pick(cohort, free, ask.share(cohort.state.pool), 1).front();
  }

  GpuList pick_whole_gpus(const Cohort& cohort, std::span<const Share> free, int count) override {
    return pick(cohort, free, kWholeGpu, count);
  }

 private:
  GpuList pick(const Cohort& cohort, std::span<const Share> free, Share share, int count) const {
    // It meets the least used first, and among those the last. Ties go to the first met.
    GpuList candidates;
    for (std::size_t gpu = free.size(); gpu-- > 0;) {
      if (free[gpu] >= share) candidates.push_back(gpu);
    }
    std::ranges::stable_sort(candidates, std::greater{}, [&](auto gpu) { return free[gpu]; });
    const Chooser* chooser = catalog_.kinds()[cohort.state.kind].chooser;
    if (!chooser || std::cmp_greater(count, LinkScores::kMostCandidates)) {
      candidates.resize(count);
      std::ranges::sort(candidates);
      return candidates;
    }

    const LinkScores scores(chooser->graph(), std::move(candidates));
    const GpuSet all = all_gpus(scores.size());
    GpuSet best = 0;
    int most = -1;
    for_each_combination(all, count, 0, [&](GpuSet set) {
      // The one card that scores least with the others is the one without which they score most.
      const int score = scores.of(count == 1 ? all - set : set);
      if (score > most) std::tie(best, most) = std::pair(set, score);
    });
    return scores.gpus_at(best);
  }

  const Catalog& catalog_;
};

}  // namespace

std::unique_ptr<Policy> make_hami(const PolicyContext& context) {
  return std::make_unique<Hami>(context.ledger.catalog());
}

}  // namespace berth
