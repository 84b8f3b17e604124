#include "berth/sim/hindsight.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "berth/sim/backlog.hpp"
#include "berth/sim/experiment.hpp"
#include "berth/sim/job_times.hpp"
#include "berth/sim/reshape.hpp"

namespace berth {
namespace {

struct RealEvent {
  /// In the order that one job's come in.
  enum class Kind : std::uint8_t { kArrives, kStarts, kGivesUp, kEnds };

  Time time;
  Kind kind;
  const TraceJob* job;

  auto operator<=>(const RealEvent&) const = default;
};

/// Goes through what really happened, in order.
class Retelling {
 public:
  Retelling(const Cluster& cluster, const Workload& workload)
      : cluster_(cluster),
        workload_(workload),
        least_(gpu_volumes(cluster, workload)),
        most_(full_volumes(cluster, workload.demands)),
        places_(places_in(cluster, workload.past)),
        tenants_(cluster.nodes.size()),
        times_(workload.queues.size()) {
    state_.free_nodes = static_cast<double>(
        std::ranges::count_if(cluster.nodes, [](const Node& node) { return node.gpus > 0; }));
    for (const Misfit& misfit : find_misfits(cluster, workload)) {
      if (!misfit.is_over_quota) misfits_.insert(misfit.first->demand);
    }
  }

  Outcome tell(const Timeline* like) && {
    std::vector<RealEvent> events;
    for (const TraceJob& job : workload_.jobs) list_events(job, events);
    std::ranges::sort(events);
    if (like) outcome_.timeline.emplace();
    const Time first = events.empty() ? Time{} : events.front().time;
    // The figures cover the time until the last arrival or start, or else are of that one moment.
    Sums sums;
    Sums kept;
    Time now = first;
    for (auto event = events.begin(); event != events.end();) {
      const Time time = event->time;
      if (like) draw(*like, in_seconds(time - first));
      add(in_seconds(time - std::exchange(now, time)), sums);
      for (; event != events.end() && event->time == time; ++event) {
        if (event->kind <= RealEvent::Kind::kStarts) kept = sums;
        apply(*event);
      }
      if (time == first) add(1, at_first_);
    }
    if (like) draw(*like, in_seconds(workload_.past.ends.value_or(now) - first + Time(1)));
    summarise(kept.seconds > 0 ? kept : at_first_, kept);
    return std::move(outcome_);
  }

 private:
  struct Sums {
    double seconds = 0;
    double allocated = 0;
    double free_nodes = 0;
    double seconds_waiting = 0;
    double allocated_waiting = 0;
    double stranded = 0;
  };

  void list_events(const TraceJob& job, std::vector<RealEvent>& events) {
    using enum RealEvent::Kind;
    const Fate* const fate = workload_.fate_of(job);
    if (fate && fate->started) {
      const Time start = std::max(*fate->started, job.submit);
      events.push_back({job.submit, kArrives, &job});
      events.push_back({start, kStarts, &job});
      if (fate->ended) events.push_back({std::max(*fate->ended, start), kEnds, &job});
      arrived_gpus_ += in_gpus(least_[job.demand]);
      return;
    }
    ++outcome_.dropped;
    if (misfits_.contains(job.demand)) {
      ++outcome_.never_fit;
      return;
    }
    if (least_[job.demand] > kWholeGpu) ++outcome_.multi_gpu_dropped;
    arrived_gpus_ += in_gpus(least_[job.demand]);
    dropped_gpus_ += in_gpus(least_[job.demand]);
    if (!fate || !fate->until) {
      knows_backlog_ = false;
      return;
    }
    events.push_back({job.submit, kArrives, &job});
    // Those that wait as the record ends are still waiting at its last moment.
    if (!workload_.past.ends || fate->until <= workload_.past.ends) {
      events.push_back({std::max(*fate->until, job.submit), kGivesUp, &job});
    }
  }

  void apply(const RealEvent& event) {
    using enum RealEvent::Kind;
    const TraceJob& job = *event.job;
    const auto demand = static_cast<DemandId>(job.demand);
    const Share volume = least_[job.demand];
    if (event.kind == kArrives) backlog_.join(demand, volume);
    if (event.kind == kStarts || event.kind == kGivesUp) backlog_.leave(demand);
    if (event.kind != kStarts && event.kind != kEnds) return;
    seat(job, event.kind == kStarts ? +1 : -1);
    if (event.kind == kStarts) ++started_;
    if (workload_.is_resident(job)) return;
    event.kind == kStarts ? times_.started(job, volume, event.time)
                          : times_.finished(job, volume, event.time);
  }

  void seat(const TraceJob& job, int sign) {
    state_.allocated += sign * most_[job.demand];
    if (most_[job.demand] == Share{}) return;
    const std::vector<Snapshot::Worker>& workers = workload_.fate_of(job)->workers;
    knows_nodes_ = knows_nodes_ && !workers.empty();
    auto worker = workers.begin();
    for (const Role& role : workload_.demands[job.demand].roles) {
      for (int i = 0; knows_nodes_ && i < role.workers + role.elastic; ++i, ++worker) {
        if (role.request.gpus > 0) count_tenant(places_[worker->node], sign);
      }
    }
  }

  void count_tenant(std::optional<NodeId> node, int sign) {
    knows_nodes_ = node && cluster_[*node].gpus > 0;
    if (!node) return;
    const bool was_free = tenants_[*node] == 0;
    tenants_[*node] += sign;
    if (was_free != (tenants_[*node] == 0)) state_.free_nodes -= sign;
  }

  void add(double seconds, Sums& sums) {
    if (seconds == 0) return;
    // The jobs ran on some other cluster then, and say nothing of how full this one was.
    is_this_cluster_ = is_this_cluster_ && (knows_nodes_ || state_.allocated <= capacity_);
    sums.seconds += seconds;
    sums.allocated += seconds * percent();
    sums.free_nodes += seconds * state_.free_nodes;
    if (backlog_.jobs() == 0) return;
    sums.seconds_waiting += seconds;
    sums.allocated_waiting += seconds * percent();
    sums.stranded +=
        seconds * backlog_.stranded_gpus(std::max(capacity_ - state_.allocated, Share{}));
  }

  double percent() const {
    return capacity_ > Share{} ? 100 * state_.allocated.real() / capacity_.real() : 0;
  }

  /// The cluster has stood as it is at every step before `at`.
  void draw(const Timeline& like, double at) {
    if (!outcome_.timeline || like.counts_jobs) return;
    std::vector<Timeline::Point>& points = outcome_.timeline->points;
    while (points.size() < like.points.size() && like.points[points.size()].at < at) {
      points.push_back({like.points[points.size()].at, percent(), backlog_.jobs()});
    }
  }

  void summarise(const Sums& sums, const Sums& over_time) {
    times_.summarise(outcome_);
    outcome_.started = started_;
    outcome_.dropped_percent = arrived_gpus_ > 0 ? 100 * dropped_gpus_ / arrived_gpus_ : 0;
    outcome_.moves = outcome_.gpu_hours_lost_to_moves = kUntold;
    outcome_.preemptions = outcome_.gpu_hours_lost_to_preemption = kUntold;
    outcome_.idle = {kUntold, kUntold, kUntold, kUntold, kUntold, kUntold};
    outcome_.allocated_percent = outcome_.free_nodes = kUntold;
    if (!is_this_cluster_ || sums.seconds == 0) {
      if (outcome_.timeline) outcome_.timeline->points.clear();
      return;
    }
    outcome_.allocated_percent = sums.allocated / sums.seconds;
    if (knows_nodes_) outcome_.free_nodes = sums.free_nodes / sums.seconds;
    if (!knows_backlog_) return;
    outcome_.stranded_gpu_hours = over_time.stranded / in_seconds(std::chrono::hours(1));
    if (over_time.seconds_waiting > 0) {
      outcome_.allocated_percent_while_waiting =
          over_time.allocated_waiting / over_time.seconds_waiting;
    }
  }

  const Cluster& cluster_;
  const Workload& workload_;
  const Share capacity_ = cluster_.gpu_capacity();
  /// By demand: the GPU that a job waits for, and that it holds with its elastic workers.
  std::vector<Share> least_;
  std::vector<Share> most_;
  std::set<std::uint32_t> misfits_;
  IdVector<NodeId, std::optional<NodeId>> places_;

  struct {
    Share allocated{};
    double free_nodes = 0;
  } state_;
  /// The workers with a GPU on each node.
  IdVector<NodeId, int> tenants_;
  Backlog backlog_;
  JobTimes times_;
  Sums at_first_;
  double started_ = 0;
  double arrived_gpus_ = 0;
  double dropped_gpus_ = 0;
  bool knows_nodes_ = true;
  /// It is known for how long each job that never started was waiting.
  bool knows_backlog_ = true;
  bool is_this_cluster_ = true;
  Outcome outcome_;
};

}  // namespace

IdVector<NodeId, std::optional<NodeId>> places_in(const Cluster& cluster, const Past& past) {
  IdVector<NodeId, std::optional<NodeId>> places(past.nodes.size());
  if (past.nodes.empty()) return places;
  std::map<std::string_view, NodeId> by_name;
  for (const NodeId id : past.nodes.ids()) by_name.emplace(past.nodes[id], id);
  for (std::size_t place = 0; place < cluster.nodes.size(); ++place) {
    const auto named = by_name.find(cluster.nodes[place].name);
    if (named != by_name.end()) places[named->second] = static_cast<NodeId>(place);
  }
  return places;
}

Outcome outcome_in_hindsight(const Cluster& cluster, const Workload& workload,
                             const Timeline* like) {
  return Retelling(cluster, workload).tell(like);
}

}  // namespace berth
