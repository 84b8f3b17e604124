#include "berth/live/vitals.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace berth::live {

struct Vitals::Figures {
  using Clock = std::chrono::steady_clock;

  explicit Figures(Time longest_silence) : patience(longest_silence) {}

  /// The registry gives back the one that it has, so a gauge appears when it is first set.
  void set(const char* name, const char* help, auto value, const prometheus::Labels& labels = {}) {
    prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add(labels).Set(
        static_cast<double>(value));
  }
  prometheus::Counter* counter(const char* name, const char* help) {
    return &prometheus::BuildCounter().Name(name).Help(help).Register(registry).Add({});
  }
  prometheus::Histogram* histogram(const char* name, const char* help,
                                   const std::vector<double>& bounds) {
    return &prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add({}, bounds);
  }

  Time patience;
  std::atomic<Clock::time_point> last_beat = Clock::now();
  std::mutex guards_unready;
  std::string unready = "starting";
  /// A reason stays, at zero, once no pod has it.
  std::map<std::string, std::int64_t> waiting;

  prometheus::Registry registry;
  /// By `Count`.
  std::array<prometheus::Counter*, 6> counts{
      counter("berth_failed_binds_total", "Binds that did not take effect."),
      counter("berth_preempted_pods_total", "Pods evicted to make room for others."),
      counter("berth_moved_pods_total", "Pods evicted to start again on another node."),
      counter("berth_undone_starts_total", "Gangs whose start could not be finished."),
      counter("berth_rebuilds_total", "Times that the engine was made anew."),
      counter("berth_api_errors_total", "Failed watches, lease requests and writes, but binds.")};
  prometheus::Counter* bound = counter("berth_pods_bound_total", "Pods bound to a node.");
  /// From a pod that finds room at once to one that waits for days.
  prometheus::Histogram* waits =
      histogram("berth_pod_wait_seconds", "The time from a pod's creation to its bind.",
                {1, 2, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600, 7 * 24 * 3600});
  /// From one pod's decision to the rebuilding of a large cluster.
  prometheus::Histogram* passes =
      histogram("berth_pass_seconds", "The time to take in what has changed, and to decide.",
                {1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10});
};

Vitals::Vitals(Time patience) : figures_(std::make_unique<Figures>(patience)) {
  set_leading(false);
}

Vitals::~Vitals() = default;

void Vitals::beat() { figures_->last_beat = Figures::Clock::now(); }

void Vitals::set_unready(std::string_view why) {
  const std::scoped_lock lock(figures_->guards_unready);
  figures_->unready = why;
}

void Vitals::set_leading(bool leads) {
  figures_->set("berth_leader", "1 if this replica schedules, and 0 if it stands by.", leads);
}

void Vitals::set_census(const Census& census) {
  Figures& figures = *figures_;
  figures.set("berth_nodes", "Nodes in the pool.", census.nodes);
  figures.set("berth_free_nodes", "Nodes with GPUs, none of them taken.", census.free_nodes);
  figures.set("berth_gpus", "GPUs in the pool.", census.gpus);
  figures.set("berth_free_gpus", "GPUs in the pool that are not taken.", census.free_gpus);
  for (auto& [reason, pods] : figures.waiting) pods = 0;
  for (const auto& [reason, pods] : census.waiting) figures.waiting[reason] = pods;
  for (const auto& [reason, pods] : figures.waiting) {
    figures.set("berth_waiting_pods", "Pods that wait, by the reason that they are given.", pods,
                {{"reason", reason}});
  }
}

void Vitals::set_trial(const Trial& trial) {
  for (const auto& [scheduler, side] :
       {std::pair("actual", trial.actual), {"berth", trial.berth}}) {
    const prometheus::Labels labels{{"scheduler", scheduler}};
    const auto set = [&](const char* name, const char* help, auto value) {
      figures_->set(name, help, value, labels);
    };
    set("berth_dry_run_free_nodes", "Nodes with GPUs, none of them taken.", side.free_nodes);
    set("berth_dry_run_mean_free_nodes", "Free nodes, on average over the run.",
        side.mean_free_nodes);
    set("berth_dry_run_placed_pods", "Followed pods that have been given a node.", side.placed);
    set("berth_dry_run_waiting_pods", "Followed pods that still want a node.", side.waiting);
    set("berth_dry_run_mean_wait_seconds", "The mean wait of the followed pods.",
        in_seconds(side.mean_wait));
    set("berth_dry_run_longest_wait_seconds", "The longest wait of a followed pod.",
        in_seconds(side.longest_wait));
  }
}

void Vitals::count(Count what) { figures_->counts.at(static_cast<std::size_t>(what))->Increment(); }

void Vitals::bound(Time waited) {
  figures_->bound->Increment();
  // The API server's clock may be ahead of ours, and a histogram's sum must never fall.
  figures_->waits->Observe(in_seconds(std::max(waited, Time::zero())));
}

void Vitals::passed(std::chrono::nanoseconds took) {
  figures_->passes->Observe(std::chrono::duration<double>(took).count());
}

bool Vitals::is_alive() const {
  const Figures::Clock::time_point last_beat = figures_->last_beat;
  return Figures::Clock::now() - last_beat < figures_->patience;
}

std::string Vitals::unready() const {
  const std::scoped_lock lock(figures_->guards_unready);
  return figures_->unready;
}

std::string Vitals::metrics() const {
  return prometheus::TextSerializer().Serialize(figures_->registry.Collect());
}

}  // namespace berth::live
