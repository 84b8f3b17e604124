#include "berth/sim/link_meter.hpp"

#include <algorithm>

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

const LinkMeter::Ideal& LinkMeter::ideal_for(const Size& size) {
  const auto [entry, is_new] = ideals_.try_emplace(size);
  Ideal& ideal = entry->second;
  if (!is_new) return ideal;
  Demand demand = workload_.demands[size.first];
  std::int64_t gpus = 0;
  for (std::size_t i = 0; i < demand.roles.size(); ++i) {
    Role& role = demand.roles[i];
    role.workers = size.second[i];
    if (is_in_ring(role)) gpus += std::int64_t{role.workers} * role.request.gpus;
    Role group = role;
    group.workers = role.groups.size;
    ideal.group_domains.push_back(role.groups.closeness.prefer
                                      ? yardstick_.fewest_domains({{group}, demand.closeness})
                                      : DomainCounts());
  }
  ideal.domains = yardstick_.fewest_domains(demand);
  std::erase_if(demand.roles, [](const Role& role) { return !is_in_ring(role); });
  if (gpus > 1) ideal.speed = yardstick_.best_speed(demand);
  return ideal;
}

double LinkMeter::runs(JobId id, const TraceJob& job, std::span<const Part> parts) {
  const Demand& demand = workload_.demands[job.demand];
  Size size{job.demand, Size::second_type(demand.roles.size())};
  for (const auto& [role, seats] : parts) size.second[role] += static_cast<int>(seats.size());
  const Ideal& ideal = ideal_for(size);
  Record& record = records_.reach(id);
  if (parts.size() > 1 || parts.front().seats.size() > 1) {
    judge_closeness(record, demand, ideal, parts);
  }
  return ideal.speed ? judge_links(record, demand, *ideal.speed, parts) : 1;
}

void LinkMeter::judge_closeness(Record& record, const Demand& demand, const Ideal& ideal,
                                std::span<const Part> parts) {
  const auto note_preference = [&](bool is_met) {
    record.has_its_preferences = record.has_its_preferences.value_or(true) && is_met;
  };
  seats_.clear();
  for (const auto& [role, seats] : parts) {
    seats_.insert(seats_.end(), seats.begin(), seats.end());
    const auto& [size, closeness] = demand.roles[role].groups;
    if (!closeness.prefer) continue;
    const int level = *closeness.prefer;
    for (std::size_t first = 0; first < seats.size(); first += size) {
      note_preference(domains_spanned(network_, seats.subspan(first, size), level) <=
                      ideal.group_domains[role][level]);
    }
  }
  const DomainCounts spanned = domains_spanned(network_, seats_);
  record.is_too_wide.resize(spanned.size());
  for (int level = 0; level < network_.top(); ++level) {
    const bool is_too_wide = spanned[level] > ideal.domains[level];
    record.is_too_wide[level] |= is_too_wide;
    if (demand.closeness.prefer == level) note_preference(!is_too_wide);
  }
}

double LinkMeter::judge_links(Record& record, const Demand& demand, Speed best,
                              std::span<const Part> parts) {
  seats_.clear();
  for (const auto& [role, seats] : parts) {
    if (is_in_ring(demand.roles[role])) seats_.insert(seats_.end(), seats.begin(), seats.end());
  }
  const Speed got = bandwidths_.through(seats_);
  const double part = got.bandwidth < best.bandwidth ? got.bandwidth / best.bandwidth : 1;
  record.bandwidth = std::min(record.bandwidth.value_or(got.bandwidth), got.bandwidth);
  record.part_of_best = std::min(record.part_of_best, part);
  const auto is_known = [&](const Seat& seat) { return bandwidths_.is_known(seat.node); };
  if (std::ranges::all_of(seats_, is_known)) {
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
