#include "berth/formats/fates.hpp"

#include <algorithm>

#include "berth/formats/text.hpp"

namespace berth {
namespace {

/// Stands for the end of the record until that is known.
constexpr Time kUntilRecordEnds = Time::max();
/// A job is still there at the last moment that it was seen.
constexpr Time kJustAfter{1};

}  // namespace

FateReader::FateReader(const Sheet& sheet, DemandReader& demands)
    : has_fates_(sheet[Field::kScheduledTime]), demands_(demands) {
  if (!has_fates_ || !sheet[Field::kGang] || !sheet[Field::kRealNodes]) return;
  Record::for_each(sheet, [&](const Record& record) {
    const std::string_view gang = record.text(Field::kGang);
    if (gang.empty()) return;
    Demand row;
    demands.add_roles(record, row);
    gangs_[to_absl(gang)].emplace_back(std::move(row.roles.front()), workers_in(record));
  });
}

std::vector<Snapshot::Worker> FateReader::workers_in(const Record& record) {
  std::vector<Snapshot::Worker> workers;
  for (std::string_view place : record.list(Field::kRealNodes)) {
    const std::string_view name = take_until(place, ':');
    const auto [node, is_new] = nodes_.try_emplace(to_absl(name));
    if (is_new) node->second = past_.nodes.add(std::string(name));
    workers.push_back({node->second});
    if (place.empty()) continue;
    const double gpu = plain_integer(place).value_or(kMaxGpusPerNode);
    if (gpu >= kMaxGpusPerNode) {
      record.refuse(Field::kRealNodes,
                    "is not a list of nodes; write n1|n2, or n1:3 for a share of that GPU");
    }
    workers.back().gpus = {static_cast<std::uint16_t>(gpu)};
  }
  return workers;
}

/// None unless each has its node, as those of a job that was split may not.
std::vector<Snapshot::Worker> FateReader::workers_of(const Record& record, const Demand& demand) {
  const auto gang = gangs_.extract(to_absl(record.text(Field::kGang)));
  std::vector<Snapshot::Worker> workers;
  if (!gang) workers = workers_in(record);
  std::size_t expected = 0;
  for (const Role& role : demand.roles) {
    for (const auto& [row, seated] : gang ? gang.mapped() : std::span<const Seated>()) {
      if (row.request != role.request || row.groups != role.groups) continue;
      workers.insert(workers.end(), seated.begin(), seated.end());
    }
    const std::size_t first = std::exchange(expected, expected + role.workers + role.elastic);
    if (workers.size() < expected) return {};
    for (std::size_t i = first; i < expected && role.request.gpus != 1; ++i)
      workers[i].gpus.clear();
  }
  if (workers.size() != expected) workers.clear();
  return workers;
}

void FateReader::read(const Record& record, Clock moment, TraceJob& job) {
  if (!has_fates_) return;
  Fate fate{.submitted = job.submit, .started = moment(Field::kScheduledTime)};
  const std::string_view state = record.text(Field::kRealState);
  const std::optional<Time> end = state.empty() ? std::nullopt : moment(Field::kDeletionTime);
  if (fate.started) {
    fate.workers = workers_of(record, demands_[job.demand]);
    if (job.duration && !is_one_of(state, "running")) fate.ended = *fate.started + *job.duration;
    past_.is_comparable = true;
  }
  // Without a state, a job that lacks a duration is one that never ends.
  if (!state.empty() && !fate.ended) {
    fate.until = end ? *end + kJustAfter : kUntilRecordEnds;
    job.duration = record.span(Field::kDuration);
    past_.is_comparable = true;
  }
  if (!state.empty()) {
    past_.ends = std::max({past_.ends, std::optional(job.submit), fate.started, fate.ended, end,
                           moment(Field::kAsOf)});
  }
  if (const std::optional<Time> from = moment(Field::kRecordedFrom)) {
    past_.begins = std::min(past_.begins.value_or(*from), *from);
  }
  past_.fates.push_back(std::move(fate));
  job.fate = static_cast<std::uint32_t>(past_.fates.size());
}

void FateReader::finish(Workload& workload) && {
  workload.past = std::move(past_);
  if (!has_fates_) return;
  const Time last = workload.past.ends.value_or(Time{});
  for (TraceJob& job : workload.jobs) {
    Fate& fate = workload.past.fates[job.fate - 1];
    if (fate.until != kUntilRecordEnds) continue;
    fate.until = last + kJustAfter;
    if (fate.started) job.duration = last - *fate.started;
  }
}

}  // namespace berth
