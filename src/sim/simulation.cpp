#include "berth/sim/simulation.hpp"

#include <algorithm>
#include <optional>
#include <queue>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/queueing/scheduler.hpp"
#include "berth/sim/meter.hpp"

namespace berth {
namespace {

constexpr std::size_t kJobsPerProgressReport = 4096;

std::vector<PastDemand> past_demands(const Workload* history) {
  if (!history) return {};
  std::vector<PastDemand> past;
  past.reserve(history->demands.size());
  for (const Demand& demand : history->demands) past.push_back({&demand});
  for (const TraceJob& job : history->jobs) ++past[job.demand].jobs;
  return past;
}

/// The driver that owns the future: it tells the engine of each arrival and departure as it falls
/// due, and of nothing sooner.
class Simulation {
 public:
  Simulation(const Cluster& cluster, const Workload& workload, const RunOptions& options)
      : cluster_(cluster),
        workload_(workload),
        options_(options),
        volumes_(gpu_volumes(cluster, workload)),
        enrolled_(workload.demands.size()),
        placer_(cluster, {options.policy, past_demands(options.history), options.seed}),
        scheduler_(placer_, *options.order),
        meter_(placer_, workload, options.records_timeline) {}

  Outcome run() {
    const std::vector<TraceJob>& jobs = workload_.jobs;
    auto next = jobs.begin();
    while (next != jobs.end() || !departures_.empty()) {
      now_ = next != jobs.end() ? next->submit : Time::max();
      if (!departures_.empty()) now_ = std::min(now_, departures_.top().first);
      meter_.advance(now_);
      while (!departures_.empty() && departures_.top().first == now_) finish();
      // Jobs that may wait arrive together, so that priority can tell. The others get their
      // answer one by one.
      std::optional<JobId> arrival;
      while (next != jobs.end() && next->submit == now_ && (options_.wait || !arrival)) {
        arrival = arrive(*next++);
      }
      for (const JobId id : scheduler_.decide()) start(id);
      if (!options_.wait && arrival && slots_[*arrival].is_waiting) drop(*arrival, "no room for");
      if (explained_ && story_.size() == 1) tell("waits: " + obstacle(slots_[*explained_].demand));
      meter_.settled();
    }
    drop_the_stuck();
    report_progress();
    Outcome outcome = meter_.outcome(options_.wait);
    if (story_.empty() && !options_.explain.empty()) story_ = {"it was not among the jobs drawn"};
    outcome.explanation = std::move(story_);
    return outcome;
  }

 private:
  struct Slot {
    const TraceJob* job = nullptr;
    DemandId demand{};
    bool is_waiting = false;
  };
  using Departure = std::pair<Time, JobId>;

  std::optional<JobId> arrive(const TraceJob& job) {
    std::optional<DemandId>& demand = enrolled_[job.demand];
    if (!demand) demand = placer_.enrol(workload_.demands[job.demand]);
    if (unused_.empty()) unused_.push_back(slots_.add({}));
    const JobId id = unused_.back();
    const bool is_explained = job.name == options_.explain;
    if (is_explained) tell("arrives, asking for " + asked_by(job));

    if (!scheduler_.submit(id, *demand, job.priority)) {
      if (is_explained || options_.observer) {
        const std::string reason = "can never fit: " + placer_.blocker(*demand).reason;
        if (is_explained) tell(reason);
        if (options_.observer) options_.observer->on_drop(now_, job, reason);
      }
      meter_.never_fits();
      count_decided();
      return std::nullopt;
    }
    unused_.pop_back();
    slots_[id] = {&job, *demand, true};
    meter_.arrived(job, *demand, volumes_[job.demand]);
    if (is_explained) {
      explained_ = id;
      placer_.watch(id);
    }
    return id;
  }

  void start(JobId id) {
    auto& [job, demand, is_waiting] = slots_[id];
    scheduler_.confirm(id);
    is_waiting = false;
    if (job->duration) departures_.emplace(now_ + *job->duration, id);
    meter_.started(*job, demand, true);
    meter_.holds(*job, held_by(id));
    if (options_.observer) options_.observer->on_start(now_, *job, placer_.placement(id), cluster_);
    if (explained_ == id) {
      for (const std::string& line : placer_.rationale()) tell("starts on " + line);
      explained_.reset();
    }
    count_decided();
  }

  void finish() {
    const JobId id = departures_.top().second;
    departures_.pop();
    meter_.finishing(*slots_[id].job);
    meter_.holds(*slots_[id].job, Share{} - held_by(id));
    scheduler_.end(id);
    unused_.push_back(id);
    if (options_.observer) options_.observer->on_stop(now_, *slots_[id].job, StopReason::kFinished);
  }

  void drop(JobId id, std::string_view why) {
    auto& [job, demand, is_waiting] = slots_[id];
    if (explained_ == id) {
      tell("is dropped: " + obstacle(demand));
      explained_.reset();
    }
    scheduler_.end(id);
    is_waiting = false;
    unused_.push_back(id);
    meter_.dropped(*job, demand);
    if (options_.observer) {
      options_.observer->on_drop(now_, *job, fmt::format("{} {}", why, asked_by(*job)));
    }
    count_decided();
  }

  void drop_the_stuck() {
    std::vector<std::pair<const TraceJob*, JobId>> stuck;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const auto id = static_cast<JobId>(i);
      if (slots_[id].is_waiting) stuck.emplace_back(slots_[id].job, id);
    }
    std::ranges::sort(stuck);
    for (const auto& [job, id] : stuck) drop(id, "nothing is left to end, and it still waits for");
  }

  Share held_by(JobId id) const {
    Share held;
    for (const Seat& seat : placer_.placement(id)) held += seat.gpu_volume();
    return held;
  }

  std::string obstacle(DemandId demand) {
    const std::string reason = placer_.blocker(demand).reason;
    return reason.empty() ? "there is room, but the queue's order holds it back" : reason;
  }

  std::string asked_by(const TraceJob& job) const {
    return describe(workload_.demands[job.demand], cluster_);
  }

  void tell(std::string_view step) {
    story_.push_back(fmt::format("at {} s it {}", in_seconds(now_), step));
  }

  void count_decided() {
    if (++unreported_ == kJobsPerProgressReport) report_progress();
  }

  void report_progress() {
    const auto decided = static_cast<double>(std::exchange(unreported_, 0));
    if (options_.progress && decided > 0) {
      options_.progress(decided / static_cast<double>(workload_.jobs.size()));
    }
  }

  const Cluster& cluster_;
  const Workload& workload_;
  const RunOptions& options_;
  std::vector<Share> volumes_;
  /// A demand is shown to the engine when its first job arrives.
  std::vector<std::optional<DemandId>> enrolled_;
  NodePlacer placer_;
  Scheduler scheduler_;
  Time now_{};
  Meter meter_;

  IdVector<JobId, Slot> slots_;
  std::vector<JobId> unused_;
  std::priority_queue<Departure, std::vector<Departure>, std::greater<>> departures_;
  std::optional<JobId> explained_;
  std::vector<std::string> story_;
  std::size_t unreported_ = 0;
};

}  // namespace

Outcome simulate(const Cluster& cluster, const Workload& workload, const RunOptions& options) {
  return Simulation(cluster, workload, options).run();
}

std::vector<Share> gpu_volumes(const Cluster& cluster, const Workload& workload) {
  absl::flat_hash_map<Constraint, Bytes> largest;
  const auto largest_allowed = [&](const Request& request) {
    if (request.gpu_memory == Bytes{}) return Bytes{};
    const auto [entry, is_new] = largest.try_emplace(request.constraint);
    for (const Node& node : is_new ? cluster.nodes : std::span<const Node>()) {
      if (request.constraint.allows(node)) entry->second = std::max(entry->second, node.gpu_memory);
    }
    return entry->second;
  };
  std::vector<Share> volumes;
  volumes.reserve(workload.demands.size());
  for (const Demand& demand : workload.demands) {
    volumes.push_back(gpu_volume(demand, largest_allowed(demand.front().request)));
  }
  return volumes;
}

}  // namespace berth
