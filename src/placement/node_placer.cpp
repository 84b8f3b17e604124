#include "berth/placement/node_placer.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include <absl/container/btree_map.h>

#include "berth/placement/explain.hpp"
#include "berth/placement/rules/choice.hpp"
#include "berth/placement/rules/refusal.hpp"
#include "berth/placement/seating.hpp"
#include "berth/placement/tiers/domain_clearing.hpp"
#include "berth/placement/tiers/explain_domains.hpp"
#include "berth/placement/tiers/ranks.hpp"
#include "berth/placement/tiers/used_first.hpp"
#include "berth/topology/ring.hpp"

namespace berth {
namespace {

std::unique_ptr<Policy> make_policy(Ledger& ledger, const NodePlacer::Options& options) {
  absl::btree_map<AskId, Precedent> by_ask;
  for (const auto& [demand, jobs] : options.history) {
    for (const auto& [workers, request, elastic, groups] : demand->roles) {
      const Ask& ask = ledger.ask(request);
      by_ask.try_emplace(ask.id, Precedent{&ask}).first->second.workers += jobs * workers;
    }
  }
  std::vector<Precedent> history;
  history.reserve(by_ask.size());
  for (const auto& [id, precedent] : by_ask) history.push_back(precedent);
  return options.policy->make({ledger, history, options.seed});
}

/// A resource that any node has without limit is unlimited.
Quota capacity_of(const Cluster& cluster) {
  Quota total{cluster.gpu_capacity()};
  for (const Node& node : cluster.nodes) {
    total.cpu = std::min(total.cpu + node.capacity.cpu, Millicores::unlimited());
    total.memory = std::min(total.memory + node.capacity.memory, Bytes::unlimited());
  }
  return total;
}

}  // namespace

NodePlacer::NodePlacer(const Cluster& cluster, const Options& options)
    : minds_topology_(options.policy->minds_topology),
      network_(cluster),
      ledger_(cluster),
      policy_(make_policy(ledger_, options)),
      ranking_(ledger_.index(), *policy_),
      tenancy_(cluster.nodes.size()),
      search_(ledger_, tenancy_, network_, minds_topology_),
      domains_(ledger_, network_),
      growth_(ledger_, domains_),
      capacity_(capacity_of(cluster)),
      pool_count_(ledger_.catalog().pools().size()),
      demands_(ledger_, network_, minds_topology_) {}

DemandId NodePlacer::enrol(const Demand& demand) { return heed_new_pools(demands_.enrol(demand)); }

DemandId NodePlacer::enrol_member(const Role& role, DemandId gang_demand, JobId gang_job) {
  return heed_new_pools(demands_.enrol_member(role, gang_demand, gang_job));
}

DemandId NodePlacer::enrol_joining(const Demand& demand, JobId gang_job) {
  return heed_new_pools(demands_.enrol_joining(demand, gang_job));
}

std::vector<DemandId> NodePlacer::enrol_whole_nodes(int count) {
  int gpus = 0;
  for (const Kind& kind : ledger_.catalog().kinds()) gpus = std::max(gpus, kind.gpus);
  std::vector<DemandId> demands;
  for (int nodes = 1; nodes <= count && gpus > 0; ++nodes) {
    const DemandId demand = enrol(Demand::of(nodes, {.gpus = gpus, .share = kWholeGpu}));
    if (!can_fit(demand)) break;
    demands.push_back(demand);
  }
  return demands;
}

DemandId NodePlacer::heed_new_pools(DemandId demand) {
  const std::size_t pools = ledger_.catalog().pools().size();
  if (std::exchange(pool_count_, pools) != pools) {
    policy_->on_new_pools();
    ranking_.forget();
  }
  return demand;
}

void NodePlacer::restore(const PolicyLessons& lessons) {
  std::vector<const Ask*> asks;
  asks.reserve(lessons.workers.size());
  for (const auto& [request, count] : lessons.workers) {
    asks.push_back(crews(enrol(Demand::of(1, request))).front().ask);
  }
  policy_->restore(lessons, asks);
}

Gang NodePlacer::gang(DemandId demand) const {
  const Roster::Entry& entry = demands_[demand];
  Gang gang{entry.crews, entry.closeness, network_.root()};
  if (entry.joins && tenancy_.holds(*entry.joins)) {
    gang.near = placement(*entry.joins);
    gang.scope = network_.domain_of(gang.near.front().node, gang.widest(network_));
  }
  return gang;
}

void NodePlacer::expect(DemandId demand) {
  for (const Crew& crew : crews(demand)) policy_->on_arrival(*crew.ask, crew.workers);
}

bool NodePlacer::is_within_free(DemandId demand, Site open) const {
  Share lack = demands_[demand].least_gpu - (capacity_.gpus - ledger_.allocated_gpu());
  if (lack > Share{}) return false;
  lack += ledger_.fenced_free_gpu();
  for (auto node = open.begin(); node != open.end() && lack > Share{}; ++node) {
    lack -= ledger_.room(*node).free_gpu();
  }
  return lack <= Share{};
}

bool NodePlacer::has_room(DemandId demand, Site open) {
  if (!has_room_anywhere(demand, open)) return false;
  const bool picks = is_picky(crews(demand));
  if (picks && is_lone(demand)) return has_node_for(demand, open);
  if (!picks && !demands_[demand].is_confined) return true;
  const Opening opening(ledger_, usable(open, demand));
  return domains_.has_room(gang(demand));
}

bool NodePlacer::has_room_anywhere(DemandId demand, Site open) {
  if (policy_->revise()) ranking_.forget();
  return std::ranges::all_of(crews(demand), [&](const Crew& crew) {
    std::int64_t workers = crew.workers;
    for (const NodeId node : open) {
      workers -= ledger_.index().cohort_of(node).state.room_for(*crew.ask, workers);
      if (workers == 0) return true;
    }
    return ranking_.has_room(*crew.ask, workers);
  });
}

bool NodePlacer::fits(DemandId demand, Site open) {
  // Like workers that have room always get it. Unlike ones can take each other's places.
  if (!has_room(demand, open)) return false;
  if (is_picky(crews(demand)) && !is_lone(demand)) {
    // The search is greedy, so more nodes can be a worse answer.
    return picky_gang_fits(demand, {}) || (!open.empty() && picky_gang_fits(demand, open));
  }
  if (crews(demand).size() == 1) return true;
  const Opening opening(ledger_, open);
  return demands_[demand].is_confined ? domains_.fits(gang(demand))
                                      : fits_tightly(ledger_, crews(demand));
}

bool NodePlacer::promise(JobId job, DemandId demand, Site open) {
  const bool is_promised =
      is_picky(crews(demand)) ? promise_picky(job, demand, open) : promise_plain(job, demand, open);
  if (is_promised) set_promised(job, true);
  return is_promised;
}

bool NodePlacer::promise_plain(JobId job, DemandId demand, Site open) {
  if (has_room(demand, {}) && !is_closer_with(open, demand) && seat(job, demand)) return true;
  if (open.empty() || !has_room(demand, open)) return false;
  const Opening opening(ledger_, usable(open, demand));
  return seat(job, demand);
}

Site NodePlacer::usable(Site open, DemandId demand) {
  usable_.clear();
  std::ranges::copy_if(open, std::back_inserter(usable_), [&](NodeId node) {
    return std::ranges::any_of(crews(demand), [&](const Crew& crew) {
      return ledger_.index().cohort_of(node).state.obstacle_to(*crew.ask) == Obstacle::kNone;
    });
  });
  return usable_;
}

bool NodePlacer::is_closer_with(Site open, DemandId demand) {
  // For unlike workers more nodes can be a worse answer, or none.
  if (open.empty() || !demands_[demand].keeps_close || crews(demand).size() > 1) return false;
  const std::optional<int> without = domains_.tightest_level(gang(demand));
  const Opening opening(ledger_, usable(open, demand));
  return domains_.tightest_level(gang(demand)) < without;
}

bool NodePlacer::seat(JobId job, DemandId demand) {
  const bool is_watched = watched_ == job;
  if (is_watched) rationale_.clear();
  Placement& placement = promises_.reach(job);
  if (demands_[demand].keeps_close) {
    if (!seat_close(job, demand, placement)) return false;
    if (is_watched) {
      rationale_ = {explain_span(ledger_.catalog().cluster(), network_, placement,
                                 demands_.tightest(demand))};
    }
    return true;
  }
  if (seat_by_policy(crews(demand), placement, is_watched)) return true;
  if (is_watched) rationale_ = {"the fullest nodes: the policy's choices left a worker no room"};
  return seat_tightly(ledger_, crews(demand), placement);
}

bool NodePlacer::seat_close(JobId job, DemandId demand, Placement& placement) {
  const Gang gang = this->gang(demand);
  const Taste taste{policy_.get(), &ranking_};
  const std::optional<JobId> joins = demands_[demand].joins;
  const bool is_elastic = std::ranges::any_of(gang.crews, &Crew::elastic);
  if (joins ? growth_.seat_member(*joins, gang, taste, placement)
            : (is_elastic && growth_.seat_minimum(job, gang, taste, placement)) ||
                  domains_.seat(gang, taste, placement)) {
    return true;
  }
  // As in `fits`, whose answer this must be.
  return demands_[demand].is_confined ? domains_.seat(gang, {}, placement)
                                      : seat_tightly(ledger_, gang.crews, placement);
}

std::optional<NodeId> NodePlacer::choose_node(const Ask& ask, bool is_watched) {
  const std::optional<NodeId> cheapest = ranking_.cheapest(ask);
  if (!cheapest) return std::nullopt;
  const NodeId usual = minds_topology_ && network_.has_tiers()
                           ? used_first(domains_.vacancies(), *policy_, ask, *cheapest)
                           : policy_->pick_node(ask).value_or(*cheapest);
  const std::optional<NodeId> node =
      ask.terms ? choose_by_terms(ledger_, ranking_, *policy_, ask, usual) : usual;
  if (is_watched && node == usual) {
    rationale_.push_back(
        explain_choice(ledger_, *policy_, ask, usual) +
        (minds_topology_ && usual != *cheapest ? "; used domains fill first" : ""));
  } else if (is_watched && node) {
    rationale_.push_back(ledger_.catalog().cluster()[*node].name +
                         ": the best node by its own rules and preferences");
  }
  return node;
}

bool NodePlacer::seat_by_policy(std::span<const Crew> crews, Placement& placement,
                                bool is_watched) {
  Ledger::Transaction transaction(ledger_);
  for (const Crew& crew : crews) {
    for (int worker = 0; worker < crew.workers; ++worker) {
      const std::optional<NodeId> node = choose_node(*crew.ask, is_watched);
      if (!node) return false;
      placement.push_back(take_seat(ledger_, *node, *crew.ask, policy_.get()));
    }
  }
  transaction.commit();
  return true;
}

bool NodePlacer::promise_holds(JobId job) {
  return has_room_for_promise(job) && rules_admit_promise(job);
}

bool NodePlacer::has_room_for_promise(JobId job) const {
  absl::btree_map<NodeId, Room> rooms;
  return std::ranges::all_of(promised(job), [&](const Seat& seat) {
    const auto [entry, is_new] = rooms.try_emplace(seat.node);
    Room& room = entry->second;
    if (is_new) {
      room = Room::of(ledger_.catalog().cluster()[seat.node]);
      for (const auto [tenant, rank] : tenancy_.on(seat.node)) {
        if (!tenancy_.is_lifted(tenant)) room.add(tenancy_.of(tenant)[rank], -1);
      }
    }
    const bool fits = shortage(room.free, seat.ask->resources) == Obstacle::kNone &&
                      !ledger_.inventory().is_oversold(seat) &&
                      std::ranges::all_of(seat.gpus, [&](auto gpu) {
                        return room.gpus[gpu] >= seat.share_of(gpu);
                      });
    room.add(seat, -1);
    return fits;
  });
}

bool NodePlacer::is_promised_worse(JobId job, DemandId demand) const {
  const Placement& now = placement(job);
  const Placement& next = promises_[job];
  if (minds_topology_ && slowest_ring(ledger_, next) < kRingTie * slowest_ring(ledger_, now))
    return true;
  if (!demands_[demand].keeps_close) return false;
  return std::ranges::any_of(std::views::iota(0, network_.top()), [&](int level) {
    return domains_spanned(network_, next, level) > domains_spanned(network_, now, level);
  });
}

void NodePlacer::revoke(JobId job) {
  set_promised(job, false);
  for (const Seat& seat : promises_.reach(job)) ledger_.give_back(seat);
  promises_[job].clear();
}

void NodePlacer::redeem(JobId job) {
  set_promised(job, false);
  count_chances(promises_[job]);
  for (const Seat& seat : promises_[job]) policy_->on_start(seat);
  tenancy_.move_in(job, promises_[job]);
}

void NodePlacer::release(JobId job) {
  for (const Seat& seat : placement(job)) policy_->on_departure(seat);
  retract(job);
}

void NodePlacer::retract(JobId job) {
  for (const Seat& seat : placement(job)) ledger_.give_back(seat);
  tenancy_.move_out(job);
  if (promises_.reach(job).empty()) growth_.forget(job);
}

Quota NodePlacer::release_worker(JobId job, std::size_t rank) {
  Placement seats = placement(job);
  if (seats.size() < 2) throw std::logic_error("a job that loses its last worker has ended");
  const Seat lost = seats.at(rank);
  seats.erase(seats.begin() + rank);
  policy_->on_departure(lost);
  ledger_.give_back(lost);
  tenancy_.move_out(job);
  tenancy_.move_in(job, seats);
  return most_taken(*lost.ask, 1);
}

int NodePlacer::absorb(JobId job, JobId other) {
  const auto gained = static_cast<int>(placement(other).size());
  Placement seats = placement(job);
  seats.insert(seats.end(), placement(other).begin(), placement(other).end());
  tenancy_.move_out(other);
  tenancy_.move_out(job);
  tenancy_.move_in(job, seats);
  return gained;
}

void NodePlacer::lift(JobId job, bool lifted) {
  tenancy_.set_lifted(job, lifted);
  for (const Seat& seat : placement(job)) lifted ? ledger_.give_back(seat) : ledger_.take(seat);
}

void NodePlacer::fence(Site site, bool fenced) {
  for (const NodeId node : site) ledger_.fence(node, fenced);
}

std::optional<Clearing> NodePlacer::find_clearing(DemandId demand, Site open, Price price) {
  const Opening opening(ledger_, open);
  const Crews in_order = partners_first(crews(demand));
  if (!demands_[demand].keeps_close) return search_.find(in_order, price);
  return DomainClearing(search_, domains_.vacancies(), price)
      .find(gang(demand).with(in_order), demands_.tightest(demand));
}

void NodePlacer::observe(JobId job, DemandId demand, Placement placement) {
  // An earlier job of this id may have been promised room, and never held it.
  growth_.forget(job);
  auto* seat = placement.begin();
  for (const Crew& crew : crews(demand)) {
    const Ask* const ask = crew.ask;
    for (int worker = 0; worker < crew.workers; ++worker, ++seat) {
      seat->ask = ask;
      // On a node that the worker should not be on, count its devices whole.
      seat->share =
          std::min(ask->share(ledger_.index().cohort_of(seat->node).state.pool), kWholeGpu);
      ledger_.take(*seat);
    }
  }
  count_chances(placement);
  tenancy_.move_in(job, placement);
}

Blocker NodePlacer::blocker(DemandId demand) {
  if (!can_fit(demand)) return {true, demands_.explain_never(demand)};
  if (fits(demand, {})) return {.cause = Blocker::Cause::kOrder};
  if (is_picky(crews(demand))) {
    if (auto refusal = find_refusal(ledger_, network_, crews(demand))) return *std::move(refusal);
  }
  if (demands_[demand].is_confined && has_room_anywhere(demand, {})) {
    return {false, explain_confinement(domains_.vacancies(), gang(demand))};
  }
  return {false, explain_wait(ledger_, crews(demand))};
}

}  // namespace berth
