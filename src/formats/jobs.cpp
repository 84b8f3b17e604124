#include "berth/formats/jobs.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "berth/formats/fates.hpp"
#include "berth/formats/gangs.hpp"
#include "berth/formats/names.hpp"
#include "berth/formats/record.hpp"
#include "berth/formats/recording/cells.hpp"
#include "berth/formats/text.hpp"

namespace berth {
namespace {

/// Keeps a file's moments on one scale: all dates, or all numbers.
class TimeScale {
 public:
  std::optional<Time> read(const Record& record, Field field) {
    const std::optional<Moment> moment = record.moment(field);
    // A job without a submit time arrives at 0, which is not a date.
    if (!moment && field != Field::kSubmit) return std::nullopt;
    const bool is_date = moment && moment->is_date;
    if (first_line_ == 0) {
      first_line_ = record.line();
      has_dates_ = is_date;
    }
    if (is_date != has_dates_) {
      record.refuse(field, fmt::format("is {} date, unlike the time on line {}; give every job a "
                                       "date, or every job a number",
                                       is_date ? "a" : "not a", first_line_));
    }
    return moment ? std::optional(moment->time) : std::nullopt;
  }

 private:
  std::size_t first_line_ = 0;
  bool has_dates_ = false;
};

std::optional<Time> duration_of(const Record& record, Time submit, TimeScale& scale) {
  if (const std::optional<Time> duration = record.span(Field::kDuration)) return duration;
  const std::optional<Time> end = scale.read(record, Field::kDeletionTime);
  if (!end) return std::nullopt;
  const Time start = scale.read(record, Field::kScheduledTime).value_or(submit);
  if (*end < start) record.refuse(Field::kDeletionTime, "is before the job starts; correct it");
  return *end - start;
}

/// Slurm has three words for no limit, and zero.
std::optional<Time> time_limit_of(const Record& record) {
  if (is_one_of(record.text(Field::kTimeLimit), "unlimited infinite partition_limit")) return {};
  const std::optional<Time> limit = record.span(Field::kTimeLimit);
  return limit > Time{} ? limit : std::nullopt;
}

QueueId queue_of(const Record& record, QueueDirectory& queues) {
  try {
    const std::string_view name = record.text(Field::kQueue);
    if (!record.has(Field::kRecordVersion)) return queues.find(name);
    // As the cluster has it, so that a queue file can name it.
    const std::string own = text_in_cell(name);
    return queues.find(is_plain_name(own) ? own : name);
  } catch (const BadValue& problem) {
    record.refuse(Field::kQueue, problem.what());
  }
}

TraceJob to_job(const Record& record, std::uint32_t demand, TimeScale& scale,
                QueueDirectory& queues) {
  constexpr std::int64_t kMaxPriority = std::numeric_limits<std::int32_t>::max();
  const std::string_view gang = record.text(Field::kGang);
  TraceJob job{.name = std::string(gang.empty() ? record.text(Field::kName) : gang),
               .demand = demand};
  job.priority = static_cast<std::int32_t>(
      record.whole(Field::kPriority, -kMaxPriority - 1, kMaxPriority).value_or(0));
  job.submit = scale.read(record, Field::kSubmit).value_or(Time{});
  job.duration = duration_of(record, job.submit, scale);
  job.time_limit = time_limit_of(record);
  job.queue = queue_of(record, queues);
  job.movable = record.flag(Field::kMovable).value_or(bool{job.movable});
  job.preemptible = record.flag(Field::kPreemptible).value_or(bool{job.preemptible});
  job.service = record.flag(Field::kService).value_or(bool{job.service});
  return job;
}

/// Stable. Sorting keys moves each job once, where merging would move it twenty times.
void sort_by_submit(std::vector<TraceJob>& jobs) {
  if (std::ranges::is_sorted(jobs, {}, &TraceJob::submit)) return;
  std::vector<std::pair<Time::rep, std::size_t>> order(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) order[i] = {jobs[i].submit.count(), i};
  std::ranges::sort(order);
  std::vector<TraceJob> sorted;
  sorted.reserve(jobs.size());
  for (const auto& [submit, i] : order) sorted.push_back(std::move(jobs[i]));
  jobs = std::move(sorted);
}

/// Spreadsheets count days, and number those from 2009 to 2050 in this range.
bool looks_like_day_numbers(const std::vector<TraceJob>& sorted) {
  return in_seconds(sorted.front().submit) > 40'000 && in_seconds(sorted.back().submit) < 55'000;
}

}  // namespace

Workload read_jobs(const Sheet& sheet, Splitter& splitter, QueueDirectory queues,
                   std::vector<std::string>& notes) {
  const Table& table = *sheet.table;
  if (table.row_bound > kMaxJobs) {
    refuse({table.file, table.header_line},
           fmt::format("over {} lines of jobs; use a part of the trace", kMaxJobs));
  }
  if (sheet[Field::kRecordVersion] && table.row_bound == 0) {
    notes.push_back(located({table.file, table.header_line}, "no job has been recorded yet"));
    Workload none;
    if (Queues listed = std::move(queues).queues(); !listed.empty())
      none.queues = std::move(listed);
    return none;
  }
  std::vector<TraceJob> jobs;
  std::vector<std::uint32_t> lines;
  jobs.reserve(table.row_bound);
  lines.reserve(table.row_bound);
  DemandReader demands(sheet, splitter);
  TimeScale scale;
  FateReader fates(sheet, demands);
  for_each_job(sheet, demands, [&](const Record& record, std::uint32_t demand) {
    jobs.push_back(to_job(record, demand, scale, queues));
    fates.read(record, [&](Field field) { return scale.read(record, field); }, jobs.back());
    lines.push_back(static_cast<std::uint32_t>(record.line()));
  });
  settle_names(jobs, lines, sheet, "job-");
  sort_by_submit(jobs);
  if (looks_like_day_numbers(jobs)) {
    notes.push_back(located(
        {table.file, table.header_line, "submit"},
        "read as seconds; if these are a spreadsheet's day numbers, name the column submit_days"));
  }
  Workload workload{std::move(demands).demands(), std::move(jobs), std::move(queues).queues()};
  std::move(fates).finish(workload);
  if (const std::optional<Column>& gang = sheet[Field::kGang]) {
    note_look_alikes(workload.jobs, sheet.heading(gang->index), notes);
  }
  if (const std::optional<Column>& queue = sheet[Field::kQueue]) {
    note_look_alikes(workload.queues, sheet.heading(queue->index), notes);
  }
  return workload;
}

}  // namespace berth
