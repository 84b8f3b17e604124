#include "berth/sim/idle.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "berth/sim/group_room.hpp"

namespace berth {
namespace {

/// Each demand costs a pass over the distinct node states, so beyond this many a sample stands in.
constexpr int kMostDemands = 32;

Share slivers_of(const NodeState& node, const Ask& ask) {
  const Share share = ask.share(node.pool);
  Share slivers;
  for (const Share hole : node.holes) {
    if (hole < (share == Need::kBarred ? ask.need->least_share : share)) slivers += hole;
  }
  return slivers;
}

IdleCauses causes_for(const Crew& crew, std::span<const Cohort* const> cohorts) {
  const Ask& ask = *crew.ask;
  IdleCauses causes;
  std::int64_t room = 0;
  for (const Cohort* cohort : cohorts) {
    const NodeState& node = cohort->state;
    const auto nodes = static_cast<double>(cohort->size());
    const Share slivers = slivers_of(node, ask);
    causes.slivers += nodes * in_gpus(slivers);
    const double rest = nodes * in_gpus(node.free_gpu() - slivers);
    switch (node.obstacle_to(ask)) {
      case Obstacle::kConstraint:
        causes.wrong_model += rest;
        break;
      case Obstacle::kGpus:
        causes.scattered += rest;
        break;
      case Obstacle::kNone:
        causes.held_back += rest;
        room += cohort->size() * node.room_for(ask, crew.workers);
        break;
      default:
        causes.cpu_or_memory += rest;
    }
  }
  if (room < crew.workers) causes.scattered += std::exchange(causes.held_back, 0);
  return causes;
}

/// The free GPU that the first crew could use while it and its groups are as close as they require.
double usable_gpus(const Index& index, const Network& network, const Gang& gang) {
  const Crew& crew = gang.crews.front();
  const int level = gang.widest(network);
  const int group_level = std::min(crew.groups.closeness.require.value_or(level), level);
  Share usable;
  for (const DomainId scope : network.within(network.root(), level)) {
    if (room_in(index, network, scope, crew) < crew.workers) continue;
    for (const DomainId domain : network.within(scope, group_level)) {
      if (room_in(index, network, domain, crew) < crew.groups.size) continue;
      for (const NodeId id : network.nodes(domain)) {
        const NodeState& node = index.cohort_of(id).state;
        if (node.room_for(*crew.ask, 1) > 0)
          usable += node.free_gpu() - slivers_of(node, *crew.ask);
      }
    }
  }
  return in_gpus(usable);
}

}  // namespace

IdleCauses idle_causes(const NodePlacer& placer, std::span<const Unmet> unmet) {
  std::vector<const Cohort*> cohorts;
  double free = 0;
  placer.ledger().index().for_each([&](const Cohort& cohort) {
    if (cohort.state.largest_hole() == Share{}) return;
    cohorts.push_back(&cohort);
    free += in_gpus(cohort.size() * cohort.state.free_gpu());
  });
  double total = 0;
  for (const Unmet& entry : unmet) total += entry.gpus;
  if (total <= 0) return {.spare = free};

  // With many demands, keep those at even steps through the volume, each standing for its step.
  const bool sampled = unmet.size() > kMostDemands;
  IdleCauses causes;
  double passed = 0;
  for (const auto& [demand, gpus] : unmet) {
    const auto steps = [&] { return std::round(kMostDemands * passed / total); };
    const double steps_before = steps();
    passed += gpus;
    const double weight = sampled ? (steps() - steps_before) / kMostDemands : gpus / total;
    if (weight <= 0) continue;
    const Gang gang = placer.gang(demand);
    IdleCauses its = causes_for(gang.crews.front(), cohorts);
    if (its.held_back > 0 && gang.is_confined()) {
      const double usable = usable_gpus(placer.ledger().index(), placer.network(), gang);
      its.scattered += std::exchange(its.held_back, usable) - usable;
    }
    causes.add(weight, its);
  }
  return causes;
}

}  // namespace berth
