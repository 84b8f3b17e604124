#include "berth/queueing/fair/run_times.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace berth::fair {
namespace {

/// Before any job has run.
constexpr double kPriorSeconds = 3600;
/// A new class starts from so many imagined jobs: as long as its limit, or else as others its size.
constexpr double kPriorJobs = 0.5;
/// Teams submit in bursts of like jobs, so a class follows its latest.
constexpr double kClassMemory = 200;
constexpr double kSizeMemory = 1000;
constexpr double kClusterMemory = 100'000;

/// A long wait is the typical run time and the mean wait of so many recent starts.
constexpr double kWaitMemory = 100;
/// Those waits add at most so many typical run times, or overload could put a drain off for ever.
constexpr double kMostForWaits = 6;
/// For a job that needs this part of the cluster or more, it is longer again by so many times.
constexpr double kBulky = 0.2;
constexpr double kBulkWeight = 3;

/// Run times have heavy tails: the longer a job has run, the longer it will.
constexpr double kLeftPerAge = 2;
/// A job this many times older than any that has ended is not counted on to end.
constexpr double kBeyondExperience = 2;
/// A queue's limits are believed while at most this part of its jobs' time is run past them.
constexpr double kOverrunTolerated = 0.05;
/// What a service is expected to run, for the order of its queue: a month.
constexpr double kServiceSeconds = 30 * 86400;

/// A job under this part of the mean counts as only part of a job, in proportion to its length. A
/// flood of tiny jobs then teaches no more than the time that it took.
constexpr double kTiny = 0.02;

double substance(double seconds, double mean) {
  return seconds >= kTiny * mean ? 1 : seconds / (kTiny * mean);
}

/// Jobs without a GPU count for something.
double weight_of(Share gpus) { return std::max(in_gpus(gpus), 0.125); }

}  // namespace

int size_of(Share gpus) {
  if (gpus == Share{}) return 0;
  const auto whole = static_cast<std::uint64_t>(gpus / kWholeGpu);
  return std::min(1 + static_cast<int>(std::bit_width(whole)), kSizes - 1);
}

double RunTimes::Tally::seconds(Time now) const {
  return running_ > 0 ? seconds_ + running_ * in_seconds(now - since_) : seconds_;
}

void RunTimes::Tally::run(Time now, double jobs) {
  seconds_ = seconds(now);
  since_ = now;
  running_ += jobs;
}

void RunTimes::Tally::end(Time now, Time ran, double weight, double memory) {
  run(now, 0);
  const double part = ended_ > 0 ? substance(in_seconds(ran), seconds_ / ended_) : 1;
  seconds_ *= 1 - part / memory;
  ended_ = ended_ * (1 - part / memory) + part * weight;
}

RunTimes::RunTimes(const Books& books)
    : books_(books),
      recent_waits_(books.accounts.queues().size()),
      conduct_(books.accounts.queues().size()) {}

ClassId RunTimes::class_for(QueueId queue, Share gpus, std::optional<Time> limit, bool service) {
  int octave = service ? -2 : -1;
  if (limit && !service && is_trusted(queue)) {
    octave = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(limit->count())));
  }
  return class_for(queue, size_of(gpus), octave);
}

ClassId RunTimes::class_for(QueueId queue, int size, int octave) {
  const auto [entry, is_new] = class_ids_.try_emplace({queue, size, octave});
  if (is_new) entry->second = classes_.add({size});
  return entry->second;
}

void RunTimes::classify(JobId id) {
  const Job& job = books_.jobs[id];
  jobs_.reach(id) = {class_for(job.queue, books_.size(id).gpus, job.time_limit, job.service)};
}

void RunTimes::started(JobId id) {
  const Job& job = books_.jobs[id];
  jobs_[id].started = job.settled;
  // An elastic member's life is its gang's, and a service's says nothing of other jobs.
  if (job.service || job.ticket.elastic) return;
  Class& its_class = classes_[class_of(id)];
  // A replacement counts as submitted when its gang was, but has not waited since.
  if (!job.is_replacement) {
    double& recent_wait = recent_waits_[job.queue];
    const double waited = std::max(0.0, in_seconds(job.settled - job.submitted));
    recent_wait += (waited - recent_wait) * substance(expected(id), typical()) / kWaitMemory;
  }
  its_class.tally.run(books_.now, 1);
  by_size_.at(its_class.size).run(books_.now, 1);
  by_gpu_.run(books_.now, weight_of(books_.size(id).gpus));
  if (!job.time_limit) return;
  conduct_[job.queue].in_all.run(books_.now, 1);
  deadlines_.emplace(job.settled + *job.time_limit, id);
}

void RunTimes::stopped(JobId id, bool finished) {
  catch_up();
  const Job& job = books_.jobs[id];
  const Time started = std::exchange(jobs_[id].started, std::nullopt).value_or(books_.now);
  if (job.service || job.ticket.elastic) return;
  const double weight = weight_of(books_.size(id).gpus);
  Class& its_class = classes_[class_of(id)];
  its_class.tally.run(books_.now, -1);
  by_size_.at(its_class.size).run(books_.now, -1);
  by_gpu_.run(books_.now, -weight);
  if (finished) count_end(class_of(id), weight, books_.now - started);
  if (!job.time_limit) return;
  conduct_[job.queue].in_all.run(books_.now, -1);
  if (deadlines_.erase({started + *job.time_limit, id}) == 0) {
    conduct_[job.queue].past_limits.run(books_.now, -1);
  }
}

void RunTimes::recall(const PastJob& job) {
  const ClassId id = class_for(job.queue, job.gpus, job.time_limit, false);
  const double seconds = in_seconds(job.ran);
  classes_[id].tally.add(seconds);
  by_size_.at(classes_[id].size).add(seconds);
  by_gpu_.add(weight_of(job.gpus) * seconds);
  count_end(id, weight_of(job.gpus), job.ran);
  if (!job.time_limit) return;
  conduct_[job.queue].in_all.add(seconds);
  conduct_[job.queue].past_limits.add(std::max(0.0, seconds - in_seconds(*job.time_limit)));
}

OrderLessons RunTimes::save() const {
  const Time now = books_.now;
  OrderLessons lessons{.by_gpu = by_gpu_.save(now), .longest = longest_};
  for (const Tally& tally : by_size_) lessons.by_size.push_back(tally.save(now));
  for (const QueueId id : conduct_.ids()) {
    lessons.queues.push_back({.name = books_.accounts.queues()[id].name,
                              .recent_wait_seconds = recent_waits_[id],
                              .limited_seconds = conduct_[id].in_all.seconds(now),
                              .overrun_seconds = conduct_[id].past_limits.seconds(now)});
  }
  std::vector<std::pair<std::tuple<QueueId, int, int>, ClassId>> sorted(class_ids_.begin(),
                                                                        class_ids_.end());
  std::ranges::sort(sorted);
  for (const auto& [key, id] : sorted) {
    const auto [queue, size, octave] = key;
    lessons.queues[index_of(queue)].classes.push_back({size, octave, classes_[id].tally.save(now)});
  }
  return lessons;
}

void RunTimes::restore(const OrderLessons& lessons) {
  // The lessons already count what adopted jobs have run past their limits.
  catch_up();
  for (std::size_t size = 0; size < std::min(by_size_.size(), lessons.by_size.size()); ++size) {
    by_size_.at(size).restore(books_.now, lessons.by_size[size]);
  }
  by_gpu_.restore(books_.now, lessons.by_gpu);
  longest_ = lessons.longest;
}

void RunTimes::restore(QueueId queue, const OrderLessons::OfQueue& lessons) {
  recent_waits_[queue] = lessons.recent_wait_seconds;
  conduct_[queue].in_all.restore(books_.now, {lessons.limited_seconds});
  conduct_[queue].past_limits.restore(books_.now, {lessons.overrun_seconds});
  for (const auto& [size, octave, runs] : lessons.classes) {
    const ClassId id = class_for(queue, size, octave);
    classes_[id].tally.restore(books_.now, runs);
  }
}

void RunTimes::count_end(ClassId id, double weight, Time ran) {
  classes_[id].tally.end(books_.now, ran, 1, kClassMemory);
  by_size_.at(classes_[id].size).end(books_.now, ran, 1, kSizeMemory);
  by_gpu_.end(books_.now, ran, weight, kClusterMemory);
  longest_ = std::max(longest_, ran);
}

void RunTimes::catch_up() {
  while (!deadlines_.empty() && deadlines_.begin()->first < books_.now) {
    const auto [deadline, job] = *deadlines_.begin();
    deadlines_.erase(deadlines_.begin());
    Tally& past_limits = conduct_[books_.jobs[job].queue].past_limits;
    past_limits.run(books_.now, 1);
    past_limits.add(in_seconds(books_.now - deadline));
  }
}

/// By time and not by jobs, so that a flood of short, honest jobs buys no trust.
bool RunTimes::is_trusted(QueueId queue) const {
  const auto& [in_all, past_limits] = conduct_[queue];
  return past_limits.seconds(books_.now) <= kOverrunTolerated * in_all.seconds(books_.now);
}

double RunTimes::age(JobId job) const {
  return in_seconds(books_.now - jobs_[job].started.value_or(books_.now));
}

std::optional<double> RunTimes::limit_left(JobId id) const {
  const Job& job = books_.jobs[id];
  if (!job.time_limit || job.service || !is_trusted(job.queue)) return std::nullopt;
  const double left = in_seconds(*job.time_limit) - age(id);
  return left >= 0 ? std::optional(left) : std::nullopt;
}

double RunTimes::expected(JobId id) const {
  const Job& job = books_.jobs[id];
  if (job.service) return kServiceSeconds;
  if (job.gang) id = *job.gang;
  const Class& its_class = classes_[class_of(id)];
  const double prior = job.time_limit && is_trusted(job.queue)
                           ? in_seconds(*job.time_limit)
                           : by_size_.at(its_class.size).mean(books_.now, typical(), 1);
  return its_class.tally.mean(books_.now, prior, kPriorJobs);
}

double RunTimes::outlook(JobId id) const {
  id = books_.jobs[id].gang.value_or(id);
  const double guess = expected(id) + kLeftPerAge * age(id);
  return std::min(guess, limit_left(id).value_or(guess));
}

bool RunTimes::may_not_end(JobId id) const {
  id = books_.jobs[id].gang.value_or(id);
  return books_.jobs[id].service ||
         (age(id) >= kBeyondExperience * in_seconds(longest_) && !limit_left(id));
}

double RunTimes::long_wait(JobId job) const {
  const double waits = std::min(recent_waits_[books_.jobs[job].queue], kMostForWaits * typical());
  const double part = books_.share(job);
  return (typical() + waits) * (1 + kBulkWeight * std::min(1.0, std::pow(part / kBulky, 2)));
}

double RunTimes::typical() const { return by_gpu_.mean(books_.now, kPriorSeconds, 0.125); }

}  // namespace berth::fair
