#include "berth/placement/tiers/used_first.hpp"

#include <algorithm>
#include <tuple>

namespace berth {
namespace {

/// Of busy nodes that are alike, so many are compared. Which of them is filled matters far less
/// than which idle node is broken into.
constexpr int kBusySample = 32;

/// Breaks into the smallest set of idle neighbours.
NodeId loneliest_idle(Vacancies& vacancies, const Cohort& cohort) {
  const Network& network = vacancies.network();
  const Vacancies::Table& idle = vacancies.idle_like(cohort.state);
  const Vacancies::Table& free = vacancies.free_gpu();
  const auto key_of = [&](DomainId domain) {
    return std::tuple(vacancies.unused_domains(domain), idle[domain], idle[network.parent(domain)],
                      free[domain], domain);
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
  const auto unused_domains = [&](NodeId other) {
    return vacancies.unused_domains(vacancies.network().domain_of(other));
  };
  if (ask.gpus() == 0 || unused_domains(node) == 0) return node;

  const Ledger& ledger = vacancies.ledger();
  const Cluster& cluster = ledger.catalog().cluster();
  const auto key_of = [&](NodeId other) {
    return std::tuple(unused_domains(other), policy.cost(ledger.index().cohort_of(other), ask),
                      other);
  };
  const auto lack_of = [&](const Cohort& cohort) {
    return ask.gpus() > 1 ? policy.ring_lack(cohort.state, ask.gpus()) : 0;
  };
  const double lack = lack_of(ledger.index().cohort_of(node));
  auto best = key_of(node);
  ledger.index().for_each_fit(ask, 0, [&](const Cohort& cohort, NodeId first, Stamp) {
    if (cluster[first].gpu_model == cluster[node].gpu_model && lack_of(cohort) <= lack) {
      best = std::min(best, key_of(fullest_alike(vacancies, first)));
    }
  });
  return std::get<NodeId>(best);
}

}  // namespace berth
