#include "berth/placement/node_placer.hpp"

#include <algorithm>
#include <utility>

#include <absl/container/btree_map.h>

#include "berth/placement/explain.hpp"

namespace berth {
namespace {

std::unique_ptr<Policy> make_policy(Ledger& ledger, const NodePlacer::Options& options) {
  absl::btree_map<AskId, Precedent> by_ask;
  for (const auto& [demand, jobs] : options.history) {
    for (const auto& [workers, request, elastic] : *demand) {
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
  for (const Role& role : demand) crews.push_back({&ledger.ask(role.request), role.workers});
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

/// Whole GPUs are the lowest-numbered free ones; `pick_gpu(cohort, free)` places a share.
template <class PickGpu>
Seat take_seat(Ledger& ledger, NodeId node, const Ask& ask, PickGpu pick_gpu) {
  const Cohort& cohort = ledger.index().cohort_of(node);
  const std::span<const Share> free = ledger.free_gpus(node);
  Seat seat{node, &ask, ask.share(cohort.state.pool)};
  if (ask.gpus() == 1 && seat.share < kWholeGpu) seat.gpus.push_back(pick_gpu(cohort, free));
  for (std::uint16_t gpu = 0; std::cmp_less(seat.gpus.size(), ask.gpus()); ++gpu) {
    if (free[gpu] == kWholeGpu) seat.gpus.push_back(gpu);
  }
  ledger.take(seat);
  return seat;
}

/// Seats each worker where it leaves the least GPU, whatever the policy, or changes nothing.
bool seat_tightly(Ledger& ledger, std::span<const Crew> crews, Placement& placement) {
  Ledger::Transaction transaction(ledger);
  placement.clear();
  for (const Crew& crew : crews) {
    for (int worker = 0; worker < crew.workers; ++worker) {
      std::optional<std::pair<Share, NodeId>> best;
      ledger.index().for_each_fit(*crew.ask, 0, [&](const Cohort& cohort, NodeId node, Stamp) {
        const std::pair offer(cohort.state.free_gpu(), node);
        best = std::min(best.value_or(offer), offer);
      });
      if (!best) return false;
      placement.push_back(take_seat(
          ledger, best->second, *crew.ask,
          [&](const Cohort& cohort, auto free) { return tightest_gpu(cohort, free, *crew.ask); }));
    }
  }
  transaction.commit();
  return true;
}

bool fits_tightly(Ledger& ledger, std::span<const Crew> crews) {
  const Ledger::Transaction never_committed(ledger);
  Placement placement;
  return seat_tightly(ledger, crews, placement);
}

}  // namespace

NodePlacer::NodePlacer(const Cluster& cluster, const Options& options)
    : ledger_(cluster),
      policy_(make_policy(ledger_, options)),
      ranking_(ledger_.index(), *policy_) {}

DemandId NodePlacer::enrol(const Demand& demand) {
  const std::size_t pools = ledger_.catalog().pools().size();
  const DemandId id = demands_.add({compile(ledger_, demand), demand.front()});
  if (ledger_.catalog().pools().size() != pools) {
    policy_->on_new_pools();
    ranking_.forget();
  }
  const auto fits_alone = [&](const Crew& crew) {
    return room_when_empty(ledger_.catalog(), crew) == crew.workers;
  };
  demands_[id].can_fit =
      std::ranges::all_of(crews(id), fits_alone) && (demand.size() == 1 || fits_when_empty(demand));
  return id;
}

std::optional<DemandId> NodePlacer::family(DemandId demand) {
  if (demands_[demand].family) return demands_[demand].family;
  const std::optional<Role> role = relaxed(demands_[demand].first);
  if (!role) return std::nullopt;
  const auto [entry, is_new] = families_.try_emplace(*role);
  if (is_new) entry->second = demands_.add({compile(ledger_, {*role}), *role});
  return demands_[demand].family = entry->second;
}

bool NodePlacer::fits_when_empty(const Demand& demand) {
  if (!empty_) empty_ = std::make_unique<Ledger>(ledger_.catalog().cluster());
  return fits_tightly(*empty_, compile(*empty_, demand));
}

bool NodePlacer::admit(DemandId demand) {
  if (!demands_[demand].can_fit) return false;
  for (const auto& [ask, workers] : crews(demand)) policy_->on_arrival(*ask, workers);
  return true;
}

bool NodePlacer::has_room(DemandId demand) {
  if (policy_->revise()) ranking_.forget();
  return std::ranges::all_of(
      crews(demand), [&](const Crew& crew) { return ranking_.has_room(*crew.ask, crew.workers); });
}

bool NodePlacer::try_place(JobId job, DemandId demand) {
  if (!has_room(demand)) return false;
  const bool is_watched = watched_ == job;
  if (is_watched) rationale_.clear();
  Placement& placement = placements_.reach(job);
  // Like workers that have room always get it. Unlike ones can take each other's places.
  if (!seat_by_policy(crews(demand), placement, is_watched)) {
    if (!seat_tightly(ledger_, crews(demand), placement)) {
      placement.clear();
      return false;
    }
    if (is_watched) rationale_ = {"the fullest nodes: the policy's choices left a worker no room"};
  }
  if (is_watched) watched_.reset();
  for (const Seat& seat : placement) policy_->on_start(seat);
  return true;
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
      placement.push_back(take_seat(ledger_, node, ask, [&](const Cohort& cohort, auto free) {
        return policy_->pick_gpu(cohort, free, ask);
      }));
    }
  }
  transaction.commit();
  return true;
}

void NodePlacer::release(JobId job) {
  for (const Seat& seat : placements_[job]) policy_->on_departure(seat);
  retract(job);
}

void NodePlacer::retract(JobId job) {
  for (const Seat& seat : placements_[job]) ledger_.give_back(seat);
  placements_[job].clear();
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
  placements_.reach(job) = std::move(placement);
}

Blocker NodePlacer::blocker(DemandId demand) {
  if (!can_fit(demand)) return {true, explain_never(ledger_.catalog(), crews(demand))};
  if (has_room(demand) && (crews(demand).size() == 1 || fits_tightly(ledger_, crews(demand)))) {
    return {};
  }
  return {false, explain_wait(ledger_, crews(demand))};
}

}  // namespace berth
