#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include "berth/placement/placer.hpp"
#include "berth/queueing/job.hpp"

namespace berth {

/// Tickets, kept so that finding the first that can start does not visit them all.
///
/// Jobs of one demand fail together, so they stand in one line; and lines form a tree of families,
/// so that one failed test rules out a whole branch.
class Lines {
 public:
  /// Numbers a stretch of time in which what has failed is not to be tried again. Never zero.
  using Pass = std::uint64_t;
  using Test = absl::FunctionRef<bool(const Ticket&)>;

  explicit Lines(Placer& placer) : placer_(&placer) {}

  void insert(const Ticket& ticket) { exchange(ticket.demand, std::nullopt, ticket); }
  void erase(const Ticket& ticket) { exchange(ticket.demand, ticket, std::nullopt); }

  bool empty() const { return roots_.empty(); }
  std::size_t length(DemandId demand) const { return lines_.at(demand).tickets.size(); }
  /// The one behind it in its line.
  std::optional<Ticket> next(const Ticket& ticket) const {
    const std::set<Ticket>& tickets = lines_.at(ticket.demand).tickets;
    const auto next = tickets.upper_bound(ticket);
    return next == tickets.end() ? std::nullopt : std::optional(*next);
  }

  /// The first ticket that passes `test`, if it is before `best`; else `best`. Only the first of
  /// each line is tested, and before it the first of each of its families, with the family for its
  /// demand.
  std::optional<Ticket> first(Pass pass, Test test, std::optional<Ticket> best = std::nullopt) {
    return first_of(roots_, pass, test, best);
  }
  /// Leaves a line out for the rest of the pass.
  void pass_over(DemandId demand, Pass pass) { lines_.at(demand).failed_in = pass; }

 private:
  /// For a job's demand, its tickets. For a family, the first ticket of each line in it, with that
  /// line as its demand.
  struct Line {
    std::set<Ticket> tickets;
    bool is_family = false;
    Pass failed_in = 0;
  };

  std::optional<Ticket> first_of(const std::set<Ticket>& heads, Pass pass, Test test,
                                 std::optional<Ticket> best);
  void exchange(std::optional<DemandId> demand, std::optional<Ticket> out,
                std::optional<Ticket> in);

  Placer* placer_;
  absl::node_hash_map<DemandId, Line> lines_;
  /// As for a family, of the lines that belong to none.
  std::set<Ticket> roots_;
};

}  // namespace berth
