#include "berth/placement/tiers/used_first.hpp"

#include <algorithm>
#include <tuple>

namespace berth {
namespace {

/// Of busy nodes that are alike, so many are compared. Which of them is filled matters far less
/// than which idle node is broken into.
constexpr int kBusySample = 32;

/// How many of the node's domains have all their GPUs free.
int unused_domains(Vacancies& vacancies, NodeId node) {
  const Network& network = vacancies.network();
  const Vacancies::Table& free = vacancies.free_gpu();
  int unused = 0;
  for (DomainId domain = network.domain_of(node, 1);
       domain != network.root() && free[domain] == vacancies.capacity(domain).count;
       domain = network.parent(domain)) {
    ++unused;
  }
  return unused;
}

/// Breaks into the smallest set of idle neighbours.
NodeId loneliest_idle(Vacancies& vacancies, const Cohort& cohort) {
  const Network& network = vacancies.network();
  const Vacancies::Table& idle = vacancies.idle_like(cohort.state);
  const Vacancies::Table& free = vacancies.free_gpu();
  const auto key_of = [&](DomainId domain) {
    return std::tuple(free[domain] == vacancies.capacity(domain).count, idle[domain],
                      idle[network.parent(domain)], free[domain], domain);
  };
  auto best = key_of(network.domain_of(cohort.first(), 1));
  for (const DomainId domain : network.within(network.root(), 1)) {
    if (idle[domain] > 0) best = std::min(best, key_of(domain));
  }
  return *std::ranges::find_if(network.nodes(std::get<DomainId>(best)),
                               [&](NodeId node) { return idle[network.domain_of(node)] > 0; });
}

}  // namespace

NodeId fullest_alike(Vacancies& vacancies, NodeId node) {
  const Cohort& cohort = vacancies.ledger().index().cohort_of(node);
  if (cohort.size() == 1) return node;
  if (cohort.state.tenants == 0) return loneliest_idle(vacancies, cohort);
  const Vacancies::Table& free = vacancies.free_gpu();
  return std::ranges::min(cohort.nodes | std::views::take(kBusySample), {}, [&](NodeId alike) {
    return free[vacancies.network().domain_of(alike, 1)];
  });
}

NodeId used_first(Vacancies& vacancies, Policy& policy, const Ask& ask, NodeId cheapest) {
  const NodeId node = fullest_alike(vacancies, cheapest);
  if (ask.gpus() == 0 || unused_domains(vacancies, node) == 0) return node;

  const Ledger& ledger = vacancies.ledger();
  const Cluster& cluster = ledger.catalog().cluster();
  const auto key_of = [&](NodeId other) {
    return std::tuple(unused_domains(vacancies, other),
                      policy.cost(ledger.index().cohort_of(other), ask), other);
  };
  const double shortfall = ledger.shortfall(ledger.index().cohort_of(node), ask.gpus());
  auto best = key_of(node);
  ledger.index().for_each_fit(ask, 0, [&](const Cohort& cohort, NodeId first, Stamp) {
    if (cluster[first].gpu_model == cluster[node].gpu_model &&
        ledger.shortfall(cohort, ask.gpus()) <= shortfall) {
      best = std::min(best, key_of(fullest_alike(vacancies, first)));
    }
  });
  return std::get<NodeId>(best);
}

}  // namespace berth
