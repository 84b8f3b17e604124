#pragma once

// Runs a simulation written in the product's own input language, and keeps what happened.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "berth/formats/inputs.hpp"
#include "berth/model/named.hpp"
#include "berth/sim/simulation.hpp"

namespace berth {

class Scenario final : private Observer {
 public:
  Scenario(const Cluster& cluster, const Workload& jobs, RunOptions options) {
    options.observer = this;
    outcome = simulate(cluster, jobs, options);
  }
  Scenario(const Inputs& inputs, const RunOptions& options)
      : Scenario(inputs.cluster, inputs.jobs, options) {}
  Scenario(std::string_view cluster, std::string_view jobs, const RunOptions& options = {})
      : Scenario(parse_inputs(cluster, jobs), options) {}

  Outcome outcome;
  /// By job: "n1:0,1 n2:4" and the time in seconds, both of its last start, and the reason for a
  /// drop.
  std::map<std::string, std::string> where;
  std::map<std::string, double> when;
  std::map<std::string, std::string> dropped;
  /// By job: "start@0 grow2@0 preempted@600 start@900 finished@1300".
  std::map<std::string, std::string> life;
  /// The jobs that were moved or preempted, in order.
  std::vector<std::string> disturbed;

 private:
  void on_start(Time time, const TraceJob& job, const Placement& placement,
                const Cluster& cluster) override {
    when[job.name] = in_seconds(time);
    note(job, "start", time);
    std::string& text = where[job.name] = "";
    for (const Seat& seat : placement) {
      text += (text.empty() ? "" : " ") + cluster[seat.node].name;
      char separator = ':';
      for (const auto gpu : seat.gpus) text += std::exchange(separator, ',') + std::to_string(gpu);
    }
  }
  void on_stop(Time time, const TraceJob& job, StopReason reason) override {
    if (reason == StopReason::kFinished) {
      note(job, "finished", time);
      return;
    }
    note(job, reason == StopReason::kMoved ? "moved" : "preempted", time);
    disturbed.push_back(job.name);
  }
  void on_resize(Time time, const TraceJob& job, bool grows, const Placement& workers,
                 const Cluster& /*cluster*/) override {
    note(job, (grows ? "grow" : "shrink") + std::to_string(workers.size()), time);
  }
  void on_drop(Time /*time*/, const TraceJob& job, std::string_view reason) override {
    dropped[job.name] = reason;
  }

  void note(const TraceJob& job, std::string_view event, Time time) {
    std::string& text = life[job.name];
    text += fmt::format("{}{}@{}", text.empty() ? "" : " ", event, in_seconds(time));
  }
};

inline RunOptions without_waiting(std::string_view policy) {
  return {.policy = find_policy(policy), .wait = false};
}

inline RunOptions in_order(std::string_view order) {
  return {.order = find_named(orders(), order)};
}

}  // namespace berth
