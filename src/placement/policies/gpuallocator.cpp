// The best-effort policy of NVIDIA's go-gpuallocator. It runs on the node, so another policy has to
// choose that.

#include <utility>

#include <absl/container/flat_hash_map.h>

#include "berth/placement/policies/builtin.hpp"
#include "berth/placement/policies/link_scores.hpp"
#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

/// Cuts the candidates into groups of one size, for the highest total. Blanks fill up one group.
/// The source lists every way; remembering the best cut of each remainder finds the same one.
class Cuts {
 public:
  Cuts(const LinkScores& scores, int size) : scores_(scores), size_(size) {
    const int padded = (scores.size() + size - 1) / size * size;
    blanks_ = all_gpus(padded) - all_gpus(scores.size());
  }

  GpuSet best_full_group() {
    GpuSet found = 0;
    for (GpuSet left = all_gpus(scores_.size()) | blanks_; left != 0;) {
      const GpuSet group = best_cut(left).first_group;
      left -= group;
      if ((group & blanks_) != 0) continue;
      if (found == 0 || scores_.of(group) > scores_.of(found)) found = group;
    }
    return found;
  }

 private:
  struct Cut {
    GpuSet first_group = 0;
    int total = 0;
  };

  // NOLINTBEGIN(misc-no-recursion): a level for each group.
  Cut best_cut(GpuSet left) {
    if (left == 0) return {};
    if (const auto known = best_.find(left); known != best_.end()) return known->second;
    Cut best;
    const GpuSet first = left & -left;
    for_each_combination(left - first, size_ - 1, first, [&](GpuSet group) {
      if ((group & blanks_) != 0 && (group & blanks_) != blanks_) return;
      const int total = scores_.of(group) + best_cut(left - group).total;
      if (best.first_group == 0 || total > best.total) best = {group, total};
    });
    return best_[left] = best;
  }
  // NOLINTEND(misc-no-recursion)

  const LinkScores& scores_;
  int size_;
  GpuSet blanks_;
  absl::flat_hash_map<GpuSet, Cut> best_;
};

class GpuAllocator final : public Policy {
 public:
  GpuAllocator(const Catalog& catalog, std::unique_ptr<Policy> nodes)
      : catalog_(catalog), nodes_(std::move(nodes)) {}

  double cost(const Cohort& cohort, const Ask& ask) override { return nodes_->cost(cohort, ask); }

  GpuList pick_whole_gpus(const Cohort& cohort, std::span<const Share> free, int count) override {
    const Chooser* chooser = catalog_.kinds()[cohort.state.kind].chooser;
    // A single GPU has no pairs, so all tie and the first wins.
    if (!chooser || count == 1 || std::cmp_greater(count, LinkScores::kMostCandidates)) {
      return first_whole_gpus(free, count);
    }
    const LinkScores scores(chooser->graph(), whole_gpus(free));
    return scores.gpus_at(Cuts(scores, count).best_full_group());
  }

 private:
  const Catalog& catalog_;
  std::unique_ptr<Policy> nodes_;
};

}  // namespace

std::unique_ptr<Policy> make_gpuallocator(const PolicyContext& context) {
  return std::make_unique<GpuAllocator>(context.ledger.catalog(), make_binpack(context));
}

std::unique_ptr<Policy> make_gpuallocator_spread(const PolicyContext& context) {
  return std::make_unique<GpuAllocator>(context.ledger.catalog(), make_spread(context));
}

}  // namespace berth
