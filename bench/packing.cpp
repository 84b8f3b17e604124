// berth beside FGD on each Alibaba pod list, when the cluster only fills and when jobs come and go.

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "berth/formats/inputs.hpp"
#include "berth/sim/experiment.hpp"
#include "support/churn.hpp"
#include "support/data.hpp"

namespace berth {
namespace {

constexpr int kFillRuns = 10;
constexpr int kChurnRuns = 5;
constexpr double kLifetimes = 7;
constexpr double kWarmUpLifetimes = 3;

/// Counts what is dropped once the cluster has warmed up.
class Refusals final : public Observer {
 public:
  Refusals(const Cluster& cluster, const Workload& jobs)
      : volumes_(gpu_volumes(cluster, jobs)),
        warm_(std::chrono::duration_cast<Time>(jobs.jobs.back().submit *
                                               (kWarmUpLifetimes / kLifetimes))) {}

  void on_start(Time time, const TraceJob& job, const Placement& /*placement*/,
                const Cluster& /*cluster*/) override {
    count(time, job, 0);
  }
  void on_stop(Time /*time*/, const TraceJob& /*job*/, StopReason /*reason*/) override {}
  void on_drop(Time time, const TraceJob& job, std::string_view /*reason*/) override {
    count(time, job, 1);
  }

  double volume_percent() const { return 100 * gpus_[1] / (gpus_[0] + gpus_[1]); }
  double multi_gpu_percent() const {
    return 100 * multi_gpu_[1] / std::max(multi_gpu_[0] + multi_gpu_[1], 1.0);
  }

 private:
  void count(Time time, const TraceJob& job, std::size_t dropped) {
    if (time < warm_) return;
    gpus_.at(dropped) += in_gpus(volumes_[job.demand]);
    if (volumes_[job.demand] > kWholeGpu) ++multi_gpu_.at(dropped);
  }

  std::vector<Share> volumes_;
  Time warm_;
  std::array<double, 2> gpus_{};
  std::array<double, 2> multi_gpu_{};
};

/// Idle GPU at 100% load, multi-GPU jobs dropped by then, and the two refusals under churn.
using Scores = std::array<double, 4>;

Scores score(const Inputs& inputs, const PolicyInfo* policy) {
  Scores scores{};
  const auto results = run_experiment(inputs.cluster, inputs.jobs,
                                      {.policies = {policy}, .fill = 1.005, .runs = kFillRuns});
  for (const Outcome& run : results.front().runs) {
    scores[0] += (100 - run.allocated_percent_at_full_load.value_or(0)) / kFillRuns;
    scores[1] += run.multi_gpu_dropped / kFillRuns;
  }
  for (int seed = 1; seed <= kChurnRuns; ++seed) {
    const Workload jobs = churn(inputs.cluster, inputs.jobs, 1, kLifetimes, seed);
    Refusals refusals(inputs.cluster, jobs);
    simulate(inputs.cluster, jobs,
             {.policy = policy,
              .wait = false,
              .history = policy->needs_history ? &inputs.jobs : nullptr,
              .observer = &refusals});
    scores[2] += refusals.volume_percent() / kChurnRuns;
    scores[3] += refusals.multi_gpu_percent() / kChurnRuns;
  }
  return scores;
}

void compare(const std::filesystem::path& folder) {
  constexpr std::string_view kPrefix = "openb_pod_list_";
  std::vector<std::filesystem::path> lists;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().stem().string().starts_with(kPrefix)) lists.push_back(entry.path());
  }
  std::ranges::sort(lists);
  fmt::print(
      "FGD / berth: | fill, idle % | fill, multi-GPU jobs dropped | churn, volume refused % | "
      "churn, multi-GPU jobs refused %\n");
  for (const auto& list : lists) {
    const Inputs inputs = read_inputs({folder / "openb_node_list_gpu_node.csv", list});
    const Scores fgd = score(inputs, find_policy("fgd"));
    const Scores berth = score(inputs, find_policy("berth"));
    fmt::print("| {} | {:.2f} / {:.2f} | {:.1f} / {:.1f} | {:.2f} / {:.2f} | {:.1f} / {:.1f} |\n",
               list.stem().string().substr(kPrefix.size()), fgd[0], berth[0], fgd[1], berth[1],
               fgd[2], berth[2], fgd[3], berth[3]);
  }
}

}  // namespace
}  // namespace berth

int main() try {
  berth::compare(berth::shared_data("alibaba-v2023").value_or("alibaba-v2023"));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nSet BERTH_DATA to the folder that holds alibaba-v2023.\n",
               error.what());
  return 1;
}
