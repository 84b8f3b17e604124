// The part of `NodePlacer` for demands that have terms.

#include <algorithm>

#include "berth/placement/node_placer.hpp"
#include "berth/placement/rules/choice.hpp"
#include "berth/placement/seating.hpp"

namespace berth {

bool NodePlacer::is_lone(DemandId demand) const {
  return !demands_[demand].keeps_close && crews(demand).size() == 1 &&
         crews(demand).front().workers == 1;
}

bool NodePlacer::has_node_for(DemandId demand, Site open) {
  const Ask& ask = *crews(demand).front().ask;
  const std::optional<NodeId> usual = ranking_.cheapest(ask);
  return (usual && choose_by_terms(ledger_, ranking_, *policy_, ask, *usual)) ||
         std::ranges::any_of(usable(open, demand), [&](NodeId it) { return admits(ask, it); });
}

bool NodePlacer::picky_gang_fits(DemandId demand, Site open) {
  const Opening opening(ledger_, usable(open, demand));
  return domains_.fits_picky(gang(demand), demands_[demand].keeps_close);
}

bool NodePlacer::promise_picky(JobId job, DemandId demand, Site open) {
  const bool fits_outside = fits(demand, {});
  const bool needs_open =
      !open.empty() && (!fits_outside || is_closer_with(open, demand)) &&
      (is_lone(demand) ? has_room(demand, open) : picky_gang_fits(demand, open));
  if (!fits_outside && !needs_open) return false;
  const Opening opening(ledger_, needs_open ? usable(open, demand) : Site{});
  if (is_lone(demand)) return seat(job, demand);

  const Gang gang = this->gang(demand);
  const bool gathers = demands_[demand].keeps_close;
  Placement& placement = promises_.reach(job);
  if (watched_ == job) rationale_ = {"worker by worker, on the best nodes that its rules admit"};
  // The second is as in `picky_gang_fits`, whose answer this must be.
  return domains_.seat_picky(gang, gathers, {policy_.get(), &ranking_}, placement) ||
         domains_.seat_picky(gang, gathers, {}, placement);
}

void NodePlacer::set_promised(JobId job, bool promised) {
  for (const Seat& seat : promises_.reach(job)) {
    if (seat.ask->terms) seat.ask->terms->set_promised(seat.node, promised);
  }
}

void NodePlacer::count_chances(std::span<const Seat> seats) {
  for (const Seat& seat : seats) {
    if (seat.ask->terms != nullptr && seat.ask->terms->attracts()) ++chances_;
  }
}

bool NodePlacer::rules_admit_promise(JobId job) {
  std::vector<const Seat*> left;
  for (const Seat& seat : promises_.reach(job)) {
    if (seat.ask->terms) left.push_back(&seat);
  }
  set_promised(job, false);
  for (const Seat* seat : left) seat->ask->terms->undo(seat->node);
  for (std::size_t before = 0; left.size() != before;) {
    before = left.size();
    for (const Seat* seat : std::exchange(left, {})) {
      Terms& terms = *seat->ask->terms;
      terms.rule_against(seat->node) == Obstacle::kNone ? terms.apply(seat->node)
                                                        : left.push_back(seat);
    }
  }
  for (const Seat* seat : left) seat->ask->terms->apply(seat->node);
  set_promised(job, true);
  return left.empty();
}

void NodePlacer::restate(JobId job, std::size_t rank, const Shared<Rules>& rules) {
  Placement seats = placement(job);
  Seat& seat = seats.at(rank);
  ledger_.give_back(seat);
  seat.ask = &ledger_.with_rules(*seat.ask, rules);
  ledger_.take(seat);
  tenancy_.move_out(job);
  tenancy_.move_in(job, seats);
  ++chances_;
}

}  // namespace berth
