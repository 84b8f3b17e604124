#include "berth/sim/simulation.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "berth/model/named.hpp"
#include "berth/model/text.hpp"
#include "berth/queueing/scheduler.hpp"
#include "berth/sim/departures.hpp"
#include "berth/sim/links/link_meter.hpp"
#include "berth/sim/meter.hpp"
#include "berth/sim/preparation.hpp"
#include "berth/sim/story.hpp"

namespace berth {
namespace {

constexpr std::size_t kJobsPerProgressReport = 4096;
/// Links slow communication by no more than a thousand times, so that a job with none still ends.
constexpr double kLeastPartOfBest = 1e-3;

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
  }

  Outcome run() {
    auto next = workload_.jobs.begin();
    const auto last = workload_.jobs.end();
    while (advance(next != last ? next->submit : Time::max())) {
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

 private:
  /// A job, or one elastic member of a job.
  struct Slot {
    const TraceJob* job = nullptr;
    DemandId demand{};
    std::optional<JobId> gang{};
    /// Of a member.
    std::uint32_t role = 0;
    bool is_waiting = false;
    bool has_started = false;
    /// Those running and all that it could use, members included, and the GPU that they hold.
    int workers = 0;
    int most_workers = 0;
    Share held{};
    double stretch = 1;
    std::vector<JobId> members{};
  };

  /// Goes to the next moment at which anything happens, if there is one.
  bool advance(Time arrival) {
    Time next = std::min(arrival, scheduler_.alarm().value_or(arrival));
    if (const auto due = departures_.next()) next = std::min(next, due->first);
    if (next == Time::max()) return false;
    now_ = next;
    scheduler_.advance(now_);
    meter_.advance(now_);
    return true;
  }

  JobId new_slot() {
    if (unused_.empty()) return slots_.add({});
    const JobId id = unused_.back();
    unused_.pop_back();
    return id;
  }

  void retire(JobId id) {
    scheduler_.end(id);
    for (const JobId member : slots_[id].members) scheduler_.end(unused_.emplace_back(member));
    if (links_) links_->ended(id);
    slots_[id].is_waiting = false;
    unused_.push_back(id);
  }

  static Submission submission(const Slot& slot) {
    const TraceJob& job = *slot.job;
    return {slot.demand, job.priority, job.queue,   job.time_limit,
            slot.gang,   job.service,  job.movable, job.preemptible};
  }

  std::optional<JobId> arrive(const TraceJob& job) {
    std::optional<DemandId>& demand = enrolled_[job.demand];
    if (!demand) demand = placer_.enrol(workload_.demands[job.demand]);
    const JobId id = new_slot();
    slots_[id] = {.job = &job, .demand = *demand, .is_waiting = true};
    const bool is_explained = story_.is_about(job.name);
    if (is_explained) story_.tell(now_, "arrives, asking for " + asked_by(job));

    if (!scheduler_.submit(id, submission(slots_[id]))) {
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

  /// Does all that was decided, at once. Returns whether that may allow more.
  bool carry_out(std::span<const Decision> decisions) {
    using enum Decision::Kind;
    for (const auto [kind, id] : decisions) {
      if (slots_[id].gang) continue;
      kind == kStart ? start(id)
                     : stop(id, kind == kMove ? StopReason::kMoved : StopReason::kPreempted);
    }
    bool allows_more = options_.preemption.any() || options_.defrag.enabled;
    for (const auto [kind, id] : decisions) {
      allows_more |= !slots_[id].members.empty();
      if (const std::optional<JobId> gang = slots_[id].gang) resize(*gang, id, kind == kStart);
    }
    announce_resize();
    return allows_more && !decisions.empty();
  }

  void start(JobId id) {
    scheduler_.confirm(id);
    const TraceJob& job = *slots_[id].job;
    const bool is_first = !std::exchange(slots_[id].has_started, true);
    if (is_first) {
      submit_members(id);
      count_decided();
    }
    Slot& slot = slots_[id];
    if (std::exchange(slot.is_waiting, false)) meter_.started(job, slot.demand, is_first);
    count_workers(id, placer_.placement(id), +1);
    std::span<const Seat> seats = placer_.placement(id);
    for (std::size_t role = 0; links_ && !seats.empty(); ++role) {
      const int workers = workload_.demands[job.demand].roles[role].workers;
      tell_links(id, role, seats.first(workers), +1);
      seats = seats.subspan(workers);
    }
    if (options_.observer) options_.observer->on_start(now_, job, placer_.placement(id), cluster_);
    if (story_.is_about(job.name)) {
      for (const std::string& line : placer_.rationale()) story_.tell(now_, "starts on " + line);
      story_.set_waiting(std::nullopt);
    }
  }

  void submit_members(JobId gang) {
    const TraceJob& job = *slots_[gang].job;
    const std::vector<Role>& roles = workload_.demands[job.demand].roles;
    for (std::uint32_t index = 0; index < roles.size(); ++index) {
      const Role& role = roles[index];
      slots_[gang].most_workers += role.workers + role.elastic;
      if (role.elastic == 0) continue;
      const DemandId group = placer_.enrol_member(role, slots_[gang].demand, gang);
      for (int i = 0; i < role.elastic; i += role.groups.size) {
        const JobId member = new_slot();
        slots_[member] = {.job = &job, .demand = group, .gang = gang, .role = index};
        slots_[gang].members.push_back(member);
        if (!scheduler_.submit(member, submission(slots_[member]))) break;
      }
    }
  }

  /// A job's pace is in proportion to its workers.
  void count_workers(JobId id, const Placement& seats, int sign) {
    Slot& slot = slots_[id];
    Share gpus;
    for (const Seat& seat : seats) gpus += sign * seat.gpu_volume();
    slot.workers += sign * static_cast<int>(seats.size());
    slot.held += gpus;
    meter_.holds(*slot.job, gpus);
    set_pace(id);
  }

  void tell_links(JobId id, std::size_t role, std::span<const Seat> seats, int sign) {
    const Slot& slot = slots_[id];
    if (slot.most_workers == 1 && slot.held <= kWholeGpu) return;
    links_->reseat(id, *slot.job, role, seats, sign);
    reseated_.push_back(id);
  }

  void set_pace(JobId id) {
    const Slot& slot = slots_[id];
    const double workers = static_cast<double>(slot.workers) / slot.most_workers;
    departures_.set_pace(id, now_, {workers, slot.stretch, in_gpus(slot.held)});
  }

  /// Members join one by one, so a job's seats are judged only once nothing more is decided.
  void meter_links() {
    std::ranges::sort(reseated_);
    reseated_.erase(std::ranges::unique(reseated_).begin(), reseated_.end());
    for (const JobId id : reseated_) {
      Slot& slot = slots_[id];
      if (slot.workers == 0) continue;
      const double part = std::max(links_->judge(id), kLeastPartOfBest);
      const double stretch = 1 + options_.comm_share * (1 / part - 1);
      if (std::exchange(slot.stretch, stretch) == stretch) continue;
      set_pace(id);
      if (story_.is_about(slot.job->name)) {
        story_.tell(now_,
                    fmt::format("has {:.1f}% of the best bandwidth, and takes {:.2f} times as long",
                                100 * part, stretch));
      }
    }
    reseated_.clear();
  }

  /// Stops all the job's workers, and returns the GPU that they held.
  Share halt(JobId id, StopReason reason) {
    Slot& slot = slots_[id];
    slot.workers = 0;
    if (links_) links_->stopped(id);
    meter_.holds(*slot.job, Share{} - slot.held);
    departures_.set_pace(id, now_, {});
    if (options_.observer) options_.observer->on_stop(now_, *slot.job, reason);
    return std::exchange(slot.held, {});
  }

  void finish(JobId id) {
    meter_.finishing(*slots_[id].job);
    halt(id, StopReason::kFinished);
    retire(id);
  }

  void stop(JobId id, StopReason reason) {
    Slot& slot = slots_[id];
    const double lost = in_gpus(halt(id, reason)) * in_seconds(options_.restart_cost);
    departures_.lengthen(id, options_.restart_cost);
    scheduler_.stopped(id);
    slot.is_waiting = reason == StopReason::kPreempted;
    slot.is_waiting ? meter_.preempted(*slot.job, slot.demand, lost)
                    : meter_.moved(*slot.job, lost);
    if (!story_.is_about(slot.job->name)) return;
    story_.tell(now_, slot.is_waiting ? "is preempted" : "is moved");
    if (slot.is_waiting) story_.set_waiting(id);
  }

  void resize(JobId gang, JobId member, bool grows) {
    // Members that go with their gang have been counted with it.
    if (slots_[gang].workers > 0) {
      if (resized_.gang != gang || resized_.grows != grows) announce_resize();
      const Placement& seats = placer_.placement(member);
      resized_.gang = gang;
      resized_.grows = grows;
      resized_.seats.insert(resized_.seats.end(), seats.begin(), seats.end());
      count_workers(gang, seats, grows ? +1 : -1);
      if (links_) tell_links(gang, slots_[member].role, seats, grows ? +1 : -1);
    }
    grows ? scheduler_.confirm(member) : scheduler_.stopped(member);
  }

  void announce_resize() {
    auto& [gang, grows, seats] = resized_;
    if (seats.empty()) return;
    const TraceJob& job = *slots_[gang].job;
    if (!grows) meter_.shrunk();
    if (options_.observer) options_.observer->on_resize(now_, job, grows, seats, cluster_);
    if (story_.is_about(job.name)) {
      story_.tell(now_, (grows ? "gains " : "loses ") + counted(std::ssize(seats), "worker"));
    }
    seats.clear();
  }

  void drop(JobId id, std::string_view why) {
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

  void drop_the_stuck() {
    std::vector<std::pair<const TraceJob*, JobId>> stuck;
    for (const JobId id : slots_.ids()) {
      if (slots_[id].is_waiting) stuck.emplace_back(slots_[id].job, id);
    }
    std::ranges::sort(stuck);
    for (const auto& [job, id] : stuck) drop(id, "nothing is left to end, and it still waits for");
  }

  std::string obstacle(JobId id) {
    const std::string reason = scheduler_.blocker(id).reason;
    return reason.empty() ? "there is room, but the queue's order holds it back" : reason;
  }

  std::string asked_by(const TraceJob& job) const {
    return describe(workload_.demands[job.demand], cluster_);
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
  /// Null unless the cluster has links or tiers.
  std::unique_ptr<LinkMeter> links_;
  Meter meter_;
  Story story_;

  IdVector<JobId, Slot> slots_;
  std::vector<JobId> unused_;
  Departures departures_;
  std::vector<JobId> reseated_;
  /// Members that join or leave together are one event.
  struct {
    JobId gang{};
    bool grows = false;
    Placement seats{};
  } resized_;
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
    volumes.push_back(gpu_volume(demand, largest_allowed(demand.roles.front().request)));
  }
  return volumes;
}

}  // namespace berth
