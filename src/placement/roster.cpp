#include "berth/placement/roster.hpp"

#include <algorithm>
#include <utility>

#include "berth/placement/explain.hpp"
#include "berth/placement/rules/refusal.hpp"
#include "berth/placement/rules/terms.hpp"
#include "berth/placement/seating.hpp"
#include "berth/placement/tiers/domain_seating.hpp"
#include "berth/placement/tiers/explain_domains.hpp"

namespace berth {
namespace {

Crews compile(Ledger& ledger, const Demand& demand) {
  Crews crews;
  for (const auto& [workers, request, elastic, groups] : demand.roles) {
    crews.push_back(
        {&ledger.ask(request), workers, elastic, groups.size > 1 ? groups : Grouping{}});
  }
  return crews;
}

/// Without affinity and spread, which other jobs can make come true.
Demand self_reliant(Demand demand) {
  for (Role& role : demand.roles) {
    Shared<Rules>& rules = role.request.rules;
    if (!rules || (rules->affinity.empty() && rules->spreads.empty())) continue;
    rules = Shared(Rules{rules->identity, rules->ports, {}, rules->anti_affinity});
  }
  return demand;
}

/// The request that `ask` would be of, if it had no terms.
Request without_terms(Request request, const Ask& ask) {
  request.rules = {};
  request.devices = {};
  request.constraint.preferred.clear();
  if (!ask.need->has_node_set) request.constraint.nodes = {};
  return request;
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

Share largest_share(const Need& need) {
  Share largest;
  for (const Share share : need.share) {
    if (share != Need::kBarred) largest = std::max(largest, share);
  }
  return largest;
}

}  // namespace

Quota most_taken(const Ask& ask, int workers) {
  Share gpus = ask.gpus() * largest_share(*ask.need);
  if (ask.terms != nullptr && ask.terms->devices)
    gpus = std::max(gpus, ask.terms->devices->most_gpu);
  return {workers * gpus, workers * ask.resources.cpu, workers * ask.resources.memory};
}

struct Roster::EmptyCluster {
  EmptyCluster(const Cluster& cluster, const Network& network)
      : ledger(cluster), seating(ledger, network) {}

  Ledger ledger;
  DomainSeating seating;
};

Roster::Roster(Ledger& ledger, const Network& network, bool minds_topology)
    : ledger_(ledger),
      network_(network),
      gathers_(minds_topology && ledger.catalog().cluster().has_links_or_tiers()) {}

Roster::~Roster() = default;

template <class Use>
auto Roster::when_empty(DemandId demand, Use use) {
  if (!empty_) empty_ = std::make_unique<EmptyCluster>(ledger_.catalog().cluster(), network_);
  const Record& record = records_[demand];
  const Crews crews = compile(empty_->ledger, self_reliant(record.demand));
  return use(*empty_, Gang{crews, record.closeness, network_.root()});
}

DemandId Roster::add(const Demand& demand) {
  Record record{{compile(ledger_, demand)}, demand};
  std::int64_t all_workers = 0;
  for (const Crew& crew : record.crews) {
    const Ask& ask = *crew.ask;
    all_workers += crew.workers + crew.elastic;
    record.most = record.most + most_taken(ask, crew.workers);
  }
  // One worker is as close to itself as can be.
  if (all_workers > 1) record.closeness = demand.closeness;
  const Gang gang{record.crews, record.closeness};
  record.least_gpu = gang.least_gpu();
  record.is_confined = gang.is_confined();
  record.keeps_close =
      gang.states_closeness() || (gathers_ && all_workers > 1 && record.least_gpu > Share{});
  return records_.add(std::move(record));
}

bool Roster::has_room_somewhere(DemandId demand) const {
  return std::ranges::all_of(records_[demand].crews, [&](const Crew& crew) {
    return room_when_empty(ledger_.catalog(), crew) == crew.workers;
  });
}

DemandId Roster::enrol(const Demand& demand) {
  const DemandId id = add(demand);
  Record& record = records_[id];
  record.can_fit = has_room_somewhere(id);
  const bool is_picky_gang = is_picky(record.crews) && record.crews.front().workers > 1;
  if (record.can_fit && (record.is_confined || record.crews.size() > 1 || is_picky_gang)) {
    record.can_fit = when_empty(id, [&](EmptyCluster& empty, const Gang& gang) {
      if (is_picky(gang.crews)) return empty.seating.fits_picky(gang, record.keeps_close);
      return gang.is_confined() ? empty.seating.fits(gang) : fits_tightly(empty.ledger, gang.crews);
    });
  }
  return id;
}

DemandId Roster::enrol_member(const Role& role, DemandId gang_demand, JobId gang_job) {
  const Role group{.workers = role.groups.size, .request = role.request, .groups = role.groups};
  const Closeness closeness = records_[gang_demand].closeness;
  if (records_[gang_demand].keeps_close) return join({{group}, closeness}, gang_job, true);
  const auto [member, is_new] = loose_members_.try_emplace({group, gang_demand});
  if (is_new) member->second = enrol({{group}, closeness});
  return member->second;
}

DemandId Roster::enrol_joining(const Demand& demand, JobId gang_job) {
  return join(demand, gang_job, gathers_ || demand.closeness != Closeness{});
}

DemandId Roster::join(const Demand& demand, JobId gang_job, bool keeps_close) {
  const auto [entry, is_new] = joiners_.try_emplace({demand, gang_job, keeps_close});
  if (!is_new) return entry->second;
  Record& record = records_[entry->second = enrol(demand)];
  if (keeps_close || record.keeps_close) {
    record.joins = gang_job;
    record.closeness = demand.closeness;
    record.keeps_close = true;
    record.is_confined |= demand.closeness.require.has_value();
  }
  return entry->second;
}

std::optional<DemandId> Roster::family(DemandId demand) {
  const Record& record = records_[demand];
  if (record.family) return record.family;
  const Role& first = record.demand.roles.front();
  const Ask& ask = *record.crews.front().ask;
  const Role anywhere{first.workers, without_terms(first.request, ask), first.elastic};
  const std::optional<Role> role =
      record.joins || record.is_confined || ask.terms != nullptr ? anywhere : relaxed(anywhere);
  if (!role) return std::nullopt;
  const auto [entry, is_new] = families_.try_emplace(*role);
  if (is_new) {
    Record& added = records_[entry->second = add({{*role}})];
    // Less GPU memory can admit a smaller card, of which it takes more.
    added.most.gpus = added.least_gpu;
  }
  return records_[demand].family = entry->second;
}

std::optional<DemandId> Roster::closer(DemandId demand) {
  if (!records_[demand].keeps_close || records_[demand].joins) return std::nullopt;
  const auto [require, prefer] = records_[demand].closeness;
  const int level = std::max(tightest(demand), prefer.value_or(0));
  if (level >= require.value_or(network_.top())) return std::nullopt;
  std::optional<DemandId> known = records_[demand].closer;
  if (!known) {
    known = enrol({records_[demand].demand.roles, {level, prefer}});
    records_[demand].closer = known;
  }
  return records_[*known].can_fit ? known : std::nullopt;
}

int Roster::tightest(DemandId demand) {
  std::optional<int>& known = records_[demand].tightest;
  if (!known) {
    known = when_empty(demand, [](EmptyCluster& empty, const Gang& gang) {
      return empty.seating.tightest_level(gang);
    });
  }
  return known.value_or(network_.top());
}

std::string Roster::explain_never(DemandId demand) {
  if (is_picky(records_[demand].crews) && has_room_somewhere(demand)) {
    const std::optional<Blocker> refusal =
        when_empty(demand, [&](EmptyCluster& empty, const Gang& gang) {
          return find_refusal(empty.ledger, network_, gang.crews);
        });
    if (refusal) return refusal->reason;
  }
  if (!records_[demand].is_confined || !has_room_somewhere(demand)) {
    return berth::explain_never(ledger_.catalog(), records_[demand].crews);
  }
  return when_empty(demand, [](EmptyCluster& empty, const Gang& gang) {
    return explain_confinement(empty.seating.vacancies(), gang);
  });
}

}  // namespace berth
