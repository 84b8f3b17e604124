#include "berth/placement/node_placer.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/container/btree_map.h>

#include "berth/placement/explain.hpp"
#include "berth/placement/seating.hpp"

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

absl::InlinedVector<Crew, 1> compile(Ledger& ledger, const Demand& demand) {
  absl::InlinedVector<Crew, 1> crews;
  for (const Role& role : demand.roles) crews.push_back({&ledger.ask(role.request), role.workers});
  return crews;
}

/// The role with its amounts rounded down to the most digits that change it, if any do.
std::optional<Role> relaxed(const Role& role) {
  Role lesser = role;
  Request& request = lesser.request;
  for (const int digits : {8, 5, 2, 0}) {
    if (request.share < kWholeGpu) request.share = request.share.rounded_down(std::max(digits, 1));
    request.gpu_memory = request.gpu_memory.rounded_down(std::max(digits, 1));
    request.resources = digits > 0 ? request.resources.rounded_down(digits) : Resources{};
    if (lesser != role) return lesser;
  }
  return std::nullopt;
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

Share largest_share(const Need& need) {
  Share largest;
  for (const Share share : need.share) {
    if (share != Need::kBarred) largest = std::max(largest, share);
  }
  return largest;
}

}  // namespace

NodePlacer::NodePlacer(const Cluster& cluster, const Options& options)
    : ledger_(cluster),
      policy_(make_policy(ledger_, options)),
      ranking_(ledger_.index(), *policy_),
      tenancy_(cluster.nodes.size()),
      search_(ledger_, tenancy_),
      capacity_(capacity_of(cluster)) {}

DemandId NodePlacer::add_demand(const Demand& demand) {
  Enrolled enrolled{compile(ledger_, demand), demand.roles.front()};
  for (const auto& [ask, workers] : enrolled.crews) {
    const std::int64_t devices = std::int64_t{workers} * ask->gpus();
    enrolled.least_gpu += devices * std::min(ask->need->least_share, kWholeGpu);
    enrolled.most =
        enrolled.most + Quota{devices * largest_share(*ask->need), workers * ask->resources.cpu,
                              workers * ask->resources.memory};
  }
  return demands_.add(std::move(enrolled));
}

DemandId NodePlacer::enrol(const Demand& demand) {
  const std::size_t pools = ledger_.catalog().pools().size();
  const DemandId id = add_demand(demand);
  if (ledger_.catalog().pools().size() != pools) {
    policy_->on_new_pools();
    ranking_.forget();
  }
  const auto fits_alone = [&](const Crew& crew) {
    return room_when_empty(ledger_.catalog(), crew) == crew.workers;
  };
  demands_[id].can_fit = std::ranges::all_of(crews(id), fits_alone) &&
                         (demand.roles.size() == 1 || fits_when_empty(demand));
  return id;
}

std::optional<DemandId> NodePlacer::family(DemandId demand) {
  if (demands_[demand].family) return demands_[demand].family;
  const std::optional<Role> role = relaxed(demands_[demand].first);
  if (!role) return std::nullopt;
  const auto [entry, is_new] = families_.try_emplace(*role);
  if (is_new) {
    Enrolled& added = demands_[entry->second = add_demand({{*role}})];
    // Less GPU memory can admit a smaller card, of which it takes more.
    added.most.gpus = added.least_gpu;
  }
  return demands_[demand].family = entry->second;
}

bool NodePlacer::fits_when_empty(const Demand& demand) {
  if (!empty_) empty_ = std::make_unique<Ledger>(ledger_.catalog().cluster());
  return fits_tightly(*empty_, compile(*empty_, demand));
}

void NodePlacer::expect(DemandId demand) {
  for (const auto& [ask, workers] : crews(demand)) policy_->on_arrival(*ask, workers);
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
  if (crews(demand).size() == 1) return true;
  const Opening opening(ledger_, open);
  return fits_tightly(ledger_, crews(demand));
}

bool NodePlacer::promise(JobId job, DemandId demand, Site open) {
  if (has_room(demand, {}) && seat(job, demand)) return true;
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

bool NodePlacer::seat(JobId job, DemandId demand) {
  const bool is_watched = watched_ == job;
  if (is_watched) rationale_.clear();
  Placement& placement = promises_.reach(job);
  if (seat_by_policy(crews(demand), placement, is_watched)) return true;
  if (is_watched) rationale_ = {"the fullest nodes: the policy's choices left a worker no room"};
  return seat_tightly(ledger_, crews(demand), placement);
}

bool NodePlacer::seat_by_policy(std::span<const Crew> crews, Placement& placement,
                                bool is_watched) {
  Ledger::Transaction transaction(ledger_);
  for (const Crew& crew : crews) {
    const Ask& ask = *crew.ask;
    for (int worker = 0; worker < crew.workers; ++worker) {
      const std::optional<NodeId> cheapest = ranking_.cheapest(ask);
      if (!cheapest) return false;
      const NodeId node = policy_->pick_node(ask).value_or(*cheapest);
      if (is_watched) rationale_.push_back(explain_choice(ledger_, *policy_, ask, node));
      placement.push_back(take_seat(ledger_, node, ask, policy_.get()));
    }
  }
  transaction.commit();
  return true;
}

void NodePlacer::revoke(JobId job) {
  for (const Seat& seat : promises_.reach(job)) ledger_.give_back(seat);
  promises_[job].clear();
}

void NodePlacer::redeem(JobId job) {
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
  return search_.find(crews(demand), price);
}

void NodePlacer::observe(JobId job, DemandId demand, Placement placement) {
  auto* seat = placement.begin();
  for (const auto& [ask, workers] : crews(demand)) {
    for (int worker = 0; worker < workers; ++worker, ++seat) {
      seat->ask = ask;
      // On a node that the worker should not be on, count its devices whole.
      seat->share =
          std::min(ask->share(ledger_.index().cohort_of(seat->node).state.pool), kWholeGpu);
      ledger_.take(*seat);
    }
  }
  tenancy_.move_in(job, placement);
}

Blocker NodePlacer::blocker(DemandId demand) {
  if (!can_fit(demand)) return {true, explain_never(ledger_.catalog(), crews(demand))};
  if (fits(demand, {})) return {};
  return {false, explain_wait(ledger_, crews(demand))};
}

}  // namespace berth
