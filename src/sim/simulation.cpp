// The loop, and jobs until they start.

#include "berth/sim/simulation.hpp"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "berth/model/named.hpp"
#include "berth/model/text.hpp"
#include "berth/sim/preparation.hpp"
#include "berth/sim/simulation_state.hpp"

namespace berth {
namespace {

constexpr std::size_t kJobsPerProgressReport = 4096;

}  // namespace

Simulation::Simulation(const Cluster& cluster, const Workload& workload, const RunOptions& options)
    : cluster_(cluster),
      workload_(workload),
      options_(options),
      volumes_(gpu_volumes(cluster, workload)),
      enrolled_(workload.demands.size()),
      placer_(cluster, {options.policy, past_demands(options.history), options.seed}),
      // Where nothing waits there is nothing to order.
      scheduler_(placer_, {options.wait ? options.order : find_named(orders(), "skip"),
                           workload.queues, options.preemption, options.defrag}),
      links_(cluster.has_links_or_tiers()
                 ? std::make_unique<LinkMeter>(cluster, placer_.network(), workload)
                 : nullptr),
      meter_(placer_, workload, options.records_timeline),
      story_(options.explain) {
  // A policy that is defined on the jobs themselves may study their sizes, but never their ends.
  if (options.history && options.history != &workload) {
    recall_history(scheduler_, cluster, *options.history, workload.queues);
  }
  if (options.defrag.free_nodes > 0) {
    scheduler_.keep_room_for(placer_.enrol_whole_nodes(options.defrag.free_nodes), new_slot());
  }
  plan_closures();
}

Outcome Simulation::run() {
  auto next = workload_.jobs.begin();
  const auto last = workload_.jobs.end();
  while (advance(next != last ? next->submit : Time::max())) {
    if (now_ >= next_call_) answer_calls();
    for (auto due = departures_.next(); due && due->first == now_; due = departures_.next()) {
      finish(due->second);
    }
    // Jobs that may wait arrive together, so that priority can tell. The others get their
    // answer one by one.
    std::optional<JobId> arrival;
    while (next != last && next->submit == now_ && (options_.wait || !arrival)) {
      arrival = arrive(*next++);
    }
    while (carry_out(scheduler_.decide())) {
    }
    if (!options_.wait && arrival && slots_[*arrival].is_waiting) drop(*arrival, "no room for");
    if (const auto job = story_.waiting(); job && story_.wants_obstacles()) {
      story_.tell_obstacle(now_, obstacle(*job));
    }
    if (links_) meter_links();
    meter_.settled();
  }
  drop_the_stuck();
  report_progress();
  Outcome outcome = meter_.outcome(options_.wait);
  if (links_) links_->summarise(outcome);
  if (links_ && options_.comm_share > 0) {
    outcome.gpu_hours_lost_to_links =
        departures_.gpu_seconds_lost() / in_seconds(std::chrono::hours(1));
  }
  outcome.explanation = std::move(story_).lines();
  return outcome;
}

bool Simulation::advance(Time arrival) {
  Time next = std::min({arrival, scheduler_.alarm().value_or(arrival), next_call_});
  if (const auto due = departures_.next()) next = std::min(next, due->first);
  if (next == Time::max()) return false;
  now_ = next;
  scheduler_.advance(now_);
  meter_.advance(now_);
  return true;
}

JobId Simulation::new_slot() {
  if (unused_.empty()) return slots_.add({});
  const JobId id = unused_.back();
  unused_.pop_back();
  return id;
}

void Simulation::retire(JobId id) {
  // A job that the record cuts short says nothing of how long others run.
  const bool is_whole = workload_.runs_its_course(*slots_[id].job);
  scheduler_.end(id, is_whole ? Ending::kFinished : Ending::kWithdrawn);
  for (const JobId member : slots_[id].members) scheduler_.end(unused_.emplace_back(member));
  if (links_) links_->ended(id);
  slots_[id].is_waiting = false;
  unused_.push_back(id);
}

Submission Simulation::submission(const Slot& slot) {
  const TraceJob& job = *slot.job;
  return {slot.demand, job.priority, job.queue,   job.time_limit,
          slot.gang,   job.service,  job.movable, job.preemptible};
}

std::optional<JobId> Simulation::arrive(const TraceJob& job) {
  std::optional<DemandId>& demand = enrolled_[job.demand];
  if (!demand) demand = placer_.enrol(workload_.demands[job.demand]);
  const JobId id = new_slot();
  slots_[id] = {.job = &job, .demand = *demand, .is_waiting = true};
  const bool is_explained = story_.is_about(job.name);
  if (is_explained) story_.tell(now_, "arrives, asking for " + asked_by(job));

  Submission asked = submission(slots_[id]);
  if (const Fate* const fate = workload_.fate_of(job)) {
    if (fate->is_resident && seat_resident(id, *fate)) return std::nullopt;
    if (fate->submitted < now_) asked.since = fate->submitted;
    if (fate->until && !fate->started) call_at({*fate->until, Call::Kind::kWithdraw, id, &job});
  }
  if (!scheduler_.submit(id, asked)) {
    if (is_explained || options_.observer) {
      const std::string reason = "can never fit: " + scheduler_.blocker(id).reason;
      if (is_explained) story_.tell(now_, reason);
      if (options_.observer) options_.observer->on_drop(now_, job, reason);
    }
    retire(id);
    meter_.never_fits();
    count_decided();
    return std::nullopt;
  }
  departures_.add(id, job.duration);
  meter_.arrived(job, *demand, volumes_[job.demand]);
  if (is_explained) {
    story_.set_waiting(id);
    placer_.watch(id);
  }
  return id;
}

bool Simulation::carry_out(std::span<const Decision> decisions) {
  using enum Decision::Kind;
  for (const auto [kind, id] : decisions) {
    if (slots_[id].gang) continue;
    if (kind == kStart) {
      scheduler_.confirm(id);
      start(id);
    } else {
      stop(id, kind == kMove ? StopReason::kMoved : StopReason::kPreempted);
    }
  }
  bool allows_more = options_.preemption.any() || options_.defrag.enabled;
  for (const auto [kind, id] : decisions) {
    allows_more |= !slots_[id].members.empty();
    if (const std::optional<JobId> gang = slots_[id].gang) resize(*gang, id, kind == kStart);
  }
  announce_resize();
  return allows_more && !decisions.empty();
}

void Simulation::drop(JobId id, std::string_view why) {
  const Slot& slot = slots_[id];
  if (story_.waiting() == id) {
    story_.tell(now_, "is dropped: " + obstacle(id));
    story_.set_waiting(std::nullopt);
  }
  retire(id);
  meter_.dropped(*slot.job, slot.demand);
  if (options_.observer) {
    options_.observer->on_drop(now_, *slot.job, fmt::format("{} {}", why, asked_by(*slot.job)));
  }
  if (!slot.has_started) count_decided();
}

void Simulation::drop_the_stuck() {
  std::vector<std::pair<const TraceJob*, JobId>> stuck;
  for (const JobId id : slots_.ids()) {
    if (slots_[id].is_waiting) stuck.emplace_back(slots_[id].job, id);
  }
  std::ranges::sort(stuck);
  for (const auto& [job, id] : stuck) drop(id, "nothing is left to end, and it still waits for");
}

std::string Simulation::obstacle(JobId id) {
  const std::string reason = scheduler_.blocker(id).reason;
  return reason.empty() ? "there is room, but the queue's order holds it back" : reason;
}

std::string Simulation::asked_by(const TraceJob& job) const {
  return describe(workload_.demands[job.demand], cluster_);
}

void Simulation::count_decided() {
  if (++unreported_ == kJobsPerProgressReport) report_progress();
}

void Simulation::report_progress() {
  const auto decided = static_cast<double>(std::exchange(unreported_, 0));
  if (options_.progress && decided > 0) {
    options_.progress(decided / static_cast<double>(workload_.jobs.size()));
  }
}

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
    volumes.push_back(gpu_volume(demand, largest_allowed(demand.roles.front().request)));
  }
  return volumes;
}

}  // namespace berth
