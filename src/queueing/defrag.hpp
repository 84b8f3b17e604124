#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "berth/queueing/order.hpp"
#include "berth/queueing/pacing.hpp"
#include "berth/queueing/rehearsal.hpp"

namespace berth {

/// Chooses running jobs to move, so that what is free comes together where a demand can use it.
class Defragmenter {
 public:
  Defragmenter(Books& books, const Defrag& rules) : books_(books), rules_(rules), retries_(books) {}

  /// Quick, and false only if `plan` would give nothing. The demand may be a family.
  bool may_plan(DemandId demand, Access access);
  /// The jobs to move. Each of them, and `job`, has then been promised its room.
  std::optional<std::vector<JobId>> plan(JobId job, DemandId demand, Access access);

  /// Why the last plan for this demand came to nothing. Empty if none has.
  std::string_view verdict(DemandId demand) const;

  Retries& retries() { return retries_; }

  std::vector<RecentMove> recent() const { return {recent_.begin(), recent_.end()}; }
  void restore(std::span<const RecentMove> moves);

 private:
  enum class Verdict : std::uint8_t { kPinned, kNowhereToGo, kOverBudget };

  /// One search for moves.
  struct Search {
    Access access;
    /// What is left of the budget.
    double budget;
    /// Whether a moved job may in turn move smaller ones.
    bool chains = false;
    /// Jobs that found nowhere to go.
    absl::flat_hash_set<JobId> stuck{};
    absl::flat_hash_map<DemandId, bool> has_room{};
    Verdict verdict = Verdict::kPinned;
    /// When a job that was moved lately may be again.
    std::optional<Time> ripens{};

    void note(Verdict cause) { verdict = std::max(verdict, cause); }
  };

  double budget_left();
  bool is_movable(JobId id, Search& search) const;
  bool has_somewhere_to_go(DemandId demand, Search& search);
  std::optional<std::vector<JobId>> attempt(JobId job, DemandId demand, Search& search);
  bool make_room(JobId job, DemandId demand, int depth, Search& search, Rehearsal& rehearsal);

  Books& books_;
  Defrag rules_;
  Retries retries_;
  /// The moves of the last hour.
  std::deque<RecentMove> recent_;
  double recent_total_ = 0;
  absl::flat_hash_map<DemandId, Verdict> verdicts_;
};

}  // namespace berth
