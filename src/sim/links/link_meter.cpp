#include "berth/sim/links/link_meter.hpp"

#include <algorithm>
#include <ranges>

#include "berth/placement/tiers/ranks.hpp"

namespace berth {
namespace {

/// A collective takes one rank a GPU, so shares of a GPU have no part in its ring.
bool is_in_ring(const Role& role) { return role.request.share == kWholeGpu; }

}  // namespace

LinkMeter::LinkMeter(const Cluster& cluster, const Network& network, const Workload& workload)
    : network_(network),
      workload_(workload),
      bandwidths_(cluster, network),
      yardstick_(cluster, network, bandwidths_) {
  sums_.too_wide.resize(network.top());
}

void LinkMeter::reseat(JobId id, const TraceJob& job, std::size_t role, std::span<const Seat> seats,
                       int sign) {
  const std::vector<Role>& roles = workload_.demands[job.demand].roles;
  const Role& its = roles[role];
  const int workers = sign * static_cast<int>(seats.size());
  Seated& now = records_.reach(id).now;
  now.size.first = job.demand;
  now.size.second.resize(roles.size());
  now.size.second[role] += workers;
  now.workers += workers;
  for (const Seat& seat : seats) now.footprint.add(network_, seat.node, sign);
  if (is_in_ring(its)) {
    now.whole_gpus += std::int64_t{workers} * its.request.gpus;
    for (const Seat& seat : seats) now.ring.add(network_, seat, sign);
  }
  const auto& [size, closeness] = its.groups;
  if (!closeness.prefer) return;
  const int level = *closeness.prefer;
  const int fewest = fewest_for_group(job.demand, role, level);
  for (std::size_t first = 0; first < seats.size(); first += size) {
    now.groups += sign;
    if (domains_spanned(network_, seats.subspan(first, size), level) > fewest)
      now.wide_groups += sign;
  }
}

Demand LinkMeter::demand_at(const Size& size) const {
  Demand demand = workload_.demands[size.first];
  for (std::size_t i = 0; i < demand.roles.size(); ++i) demand.roles[i].workers = size.second[i];
  return demand;
}

int LinkMeter::fewest_for_group(std::uint32_t demand, std::size_t role, int level) {
  const auto [entry, is_new] = fewest_for_group_.try_emplace({demand, role});
  if (is_new) {
    Role group = workload_.demands[demand].roles[role];
    group.workers = group.groups.size;
    entry->second =
        yardstick_.fewest_domains({{group}, workload_.demands[demand].closeness})[level];
  }
  return entry->second;
}

DomainCounts LinkMeter::fewest_for(const Record& record) {
  const Size& size = record.now.size;
  if (const auto known = fewest_.find(size); known != fewest_.end()) return known->second;
  const Demand demand = demand_at(size);
  if (demand.roles.size() > 1) {
    DomainCounts bound = yardstick_.bound_on_domains(demand);
    const auto is_settled = [&](int level) {
      return record.is_too_wide[level] || record.now.footprint.spanned()[level] <= bound[level];
    };
    if (std::ranges::all_of(std::views::iota(0, network_.top()), is_settled)) return bound;
  }
  return fewest_[size] = yardstick_.fewest_domains(demand);
}

Speed LinkMeter::best_for(const Size& size, Speed got) {
  if (const auto known = best_.find(size); known != best_.end()) return known->second;
  Demand demand = demand_at(size);
  std::erase_if(demand.roles, [](const Role& role) { return !is_in_ring(role); });
  if (demand.roles.size() > 1) {
    if (const Speed bound = yardstick_.bound_on_speed(demand); got.is_at_least(bound)) return bound;
  }
  return best_[size] = yardstick_.best_speed(demand);
}

double LinkMeter::judge(JobId id) {
  Record& record = records_[id];
  if (record.now.workers > 1) judge_closeness(record);
  return record.now.whole_gpus > 1 ? judge_links(record) : 1;
}

void LinkMeter::judge_closeness(Record& record) {
  const auto note_preference = [&](bool is_met) {
    record.has_its_preferences = record.has_its_preferences.value_or(true) && is_met;
  };
  const Seated& now = record.now;
  if (now.groups > 0) note_preference(now.wide_groups == 0);
  record.is_too_wide.resize(network_.top());
  const DomainCounts fewest = fewest_for(record);
  for (int level = 0; level < network_.top(); ++level) {
    record.is_too_wide[level] |= now.footprint.spanned()[level] > fewest[level];
    if (workload_.demands[now.size.first].closeness.prefer == level) {
      note_preference(!record.is_too_wide[level]);
    }
  }
}

double LinkMeter::judge_links(Record& record) {
  const Speed got = record.now.ring.speed(bandwidths_);
  const Speed best = best_for(record.now.size, got);
  const double part = got.bandwidth < best.bandwidth ? got.bandwidth / best.bandwidth : 1;
  record.bandwidth = std::min(record.bandwidth.value_or(got.bandwidth), got.bandwidth);
  record.part_of_best = std::min(record.part_of_best, part);
  if (record.now.ring.is_known(bandwidths_)) {
    const Rings lack = best.on_fabric ? Rings::kMissed : Rings::kImpossible;
    record.rings = std::max(record.rings, got.on_fabric ? Rings::kHad : lack);
  }
  return part;
}

void LinkMeter::ended(JobId id) {
  const Record record = std::exchange(records_.reach(id), {});
  if (!record.is_too_wide.empty()) ++sums_.gangs;
  for (std::size_t level = 0; level < record.is_too_wide.size(); ++level) {
    if (record.is_too_wide[level]) ++sums_.too_wide[level];
  }
  if (record.has_its_preferences.has_value()) ++sums_.preferring;
  if (record.has_its_preferences.value_or(false)) ++sums_.content;
  if (!record.bandwidth) return;
  ++sums_.multi_gpu;
  sums_.bandwidth += *record.bandwidth;
  sums_.part_of_best += record.part_of_best;
  if (record.rings != Rings::kUnknown) ++sums_.rings_known;
  if (record.rings == Rings::kImpossible) ++sums_.rings_impossible;
  if (record.rings == Rings::kMissed) ++sums_.rings_missed;
}

void LinkMeter::summarise(Outcome& outcome) {
  for (const JobId id : records_.ids()) ended(id);
  for (std::size_t level = 0; level < outcome.by_level.size(); ++level) {
    Level& its = outcome.by_level[level];
    its.gangs = sums_.gangs;
    its.too_wide = sums_.too_wide[level];
    if (its.gangs > 0) its.too_wide_percent = 100 * its.too_wide / its.gangs;
  }
  if (sums_.preferring > 0)
    outcome.preferences_met_percent = 100 * sums_.content / sums_.preferring;
  if (sums_.multi_gpu == 0) return;
  outcome.multi_gpu_started = sums_.multi_gpu;
  outcome.bandwidth_mean = sums_.bandwidth / sums_.multi_gpu;
  outcome.bandwidth_percent_of_best = 100 * sums_.part_of_best / sums_.multi_gpu;
  if (sums_.rings_known == 0) return;
  outcome.rings_missed = sums_.rings_missed;
  outcome.rings_impossible = sums_.rings_impossible;
}

}  // namespace berth
