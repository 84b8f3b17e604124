// The part of `ClearingSearch` for workers whose terms may refuse nodes. A job that is in the way
// by a rule may be on another node of the domain, and one that leaves may have been a partner.

#include <algorithm>
#include <ranges>

#include "berth/placement/clearing.hpp"
#include "berth/placement/rules/choice.hpp"
#include "berth/placement/seating.hpp"

namespace berth {
namespace {

/// The tallies that can refuse the worker for being too high.
std::vector<const Tally*> limits_of(const Terms& terms) {
  std::vector<const Tally*> tallies;
  tallies.reserve(terms.bans.size() + terms.skews.size());
  for (const Terms::Ban& ban : terms.bans) tallies.push_back(ban.tally);
  for (const Terms::Skew& skew : terms.skews) tallies.push_back(skew.tally);
  return tallies;
}

void count_in_terms(Ledger& ledger, std::span<const Seat> seats, bool counts) {
  for (const Seat& seat : seats) ledger.count_in_terms(seat, counts ? -1 : +1);
}

}  // namespace

/// The jobs that may leave and that count against a worker, by tally and domain.
class ClearingSearch::Rivals {
 public:
  Rivals(ClearingSearch& search, const Terms& terms, Price price) : tallies_(limits_of(terms)) {
    // Where each node is a domain, its rivals are among its occupants.
    std::erase_if(tallies_, [](const Tally* tally) {
      return tally->partition->domains == std::ssize(tally->partition->domain_of);
    });
    for (const Tally* tally : tallies_) {
      for (const Terms* member : tally->members) list(search, *tally, *member, price);
    }
  }

  /// Adds those of the node's domains that are not there yet.
  void add_to(std::vector<Occupant>& occupants, NodeId node, const Tenancy& tenancy) const {
    for (const Tally* tally : tallies_) {
      const auto found = jobs_.find(std::pair(tally, tally->domain_of(node)));
      if (found == jobs_.end()) continue;
      for (const auto& [job, price] : found->second) {
        if (!tenancy.is_lifted(job)) occupants.push_back({job, price});
      }
    }
    std::ranges::stable_sort(occupants, {}, &Occupant::job);
    occupants.erase(std::ranges::unique(occupants, {}, &Occupant::job).begin(), occupants.end());
  }

 private:
  void list(ClearingSearch& search, const Tally& tally, const Terms& member, Price price) {
    for (const auto& [node, workers] : member.seated) {
      const int domain = tally.counted->domain_of[node];
      if (domain == Partition::kOutside) continue;
      for (const auto [job, rank] : search.tenancy_.on(node)) {
        ++search.effort_;
        if (search.tenancy_.of(job)[rank].ask->terms != &member) continue;
        if (const auto its = price(job)) jobs_[{&tally, domain}].emplace_back(job, *its);
      }
    }
  }

  std::vector<const Tally*> tallies_;
  absl::flat_hash_map<std::pair<const Tally*, int>, std::vector<std::pair<JobId, double>>> jobs_;
};

bool ClearingSearch::clear_for_picky(const Crew& crew, DomainId scope, Price price) {
  const Ask& ask = *crew.ask;
  const Rivals rivals(*this, *ask.terms, price);
  std::vector<NodeId> nodes = allowed_nodes(ledger_, network_, ask, scope);
  std::ranges::stable_sort(
      nodes, {}, [&](NodeId node) { return -ledger_.index().cohort_of(node).state.whole; });
  const Tally* set = ask.terms->founds();
  if (set == nullptr || crew.workers == 1) return clear_among(crew, nodes, rivals, price);

  // The first of a set that keeps together settles where the rest go. The roomiest are tried first.
  const std::vector<Patch> parts =
      patches(ledger_, nodes, ask, [set](NodeId node) { return set->domain_of(node); });
  const auto roomiest = parts | std::views::reverse;
  const auto part = std::ranges::find_if(roomiest, [&](const Patch& patch) {
    const Trial trial(*this);
    return clear_among(crew, patch.nodes, rivals, price);
  });
  return part != roomiest.end() && clear_among(crew, part->nodes, rivals, price);
}

bool ClearingSearch::clear_among(Crew crew, std::span<const NodeId> nodes, const Rivals& rivals,
                                 Price price) {
  const Ask& ask = *crew.ask;
  const auto fullest = nodes | std::views::reverse;
  for (; crew.workers > 0; --crew.workers, ++effort_) {
    const auto free =
        std::ranges::find_if(fullest, [&](NodeId node) { return takes(ledger_, node, ask); });
    std::optional<Bid> best;
    if (free != fullest.end()) {
      best = {0, *free};
    } else {
      for (std::int64_t i = 0; i < std::ssize(nodes) && (i < kSpareNodes || !best); ++i) {
        const std::optional<double> offer = bid_by_rules(nodes[i], crew, rivals, price);
        if (offer && (!best || *offer < best->price)) best = {*offer, nodes[i]};
      }
      if (!best) return false;
      bid_by_rules(best->node, crew, rivals, price);
      let_leavers_go(price);
    }
    site_.push_back(take_seat(ledger_, best->node, ask, nullptr).node);
  }
  return true;
}

/// Lets jobs go, the cheapest first, until the worker fits; then brings back any that can stay.
std::optional<double> ClearingSearch::bid_by_rules(NodeId node, const Crew& crew,
                                                   const Rivals& rivals, Price price) {
  if (!list_occupants(node, crew, price)) return std::nullopt;
  rivals.add_to(occupants_, node, tenancy_);
  effort_ += std::ssize(occupants_);
  std::ranges::sort(occupants_, {}, [](const Occupant& o) { return std::pair(o.price, o.job); });

  const Ask& ask = *crew.ask;
  const Terms& terms = *ask.terms;
  room_ = ledger_.room(node);
  const Share share = ask.share(ledger_.index().cohort_of(node).state.pool);
  const auto fits = [&] { return room_.fits(ask, share) && terms.admits(node); };
  const auto set_leaves = [&](Occupant& occupant, bool leaves) {
    occupant.leaves = leaves;
    for (const Seat* seat : occupant.seats) room_.add(*seat, leaves ? 1 : -1);
    count_in_terms(ledger_, tenancy_.of(occupant.job), !leaves);
  };

  for (auto occupant = occupants_.begin(); occupant != occupants_.end() && !fits(); ++occupant) {
    const bool had_partners = terms.has_partners_on(node);
    set_leaves(*occupant, true);
    if (had_partners && !terms.has_partners_on(node)) set_leaves(*occupant, false);
  }
  const bool is_clear = fits();
  for (Occupant& occupant : occupants_ | std::views::reverse) {
    if (!is_clear || !occupant.leaves) continue;
    set_leaves(occupant, false);
    if (!fits()) set_leaves(occupant, true);
  }
  double total = 0;
  for (const Occupant& occupant : occupants_) {
    if (!occupant.leaves) continue;
    total += occupant.price;
    count_in_terms(ledger_, tenancy_.of(occupant.job), true);
  }
  return is_clear ? std::optional(total) : std::nullopt;
}

}  // namespace berth
