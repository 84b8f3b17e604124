#include "berth/sim/generate.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <random>
#include <string_view>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "berth/model/input_error.hpp"

namespace berth {
namespace {

constexpr double kHour = 3600;
constexpr double kDay = 24 * kHour;
constexpr double kSpan = 7 * kDay;
/// On a very large cluster the week is cut short.
constexpr std::size_t kMostJobs = 500'000;
/// The afternoon peak is a third above the mean load.
constexpr double kDailySwing = 0.35;
/// Run times are log-normal: one job in a hundred runs ten times the median.
constexpr double kRunTimeSigma = 1.0;
/// The part of single-GPU jobs that insist on one GPU model.
constexpr double kChoosy = 0.2;

/// Turns job types into demands that suit one cluster.
class Tailor {
 public:
  Tailor(const Cluster& cluster, std::mt19937_64& random) : cluster_(cluster), random_(random) {
    std::vector<double> gpus;
    for (const Node& node : cluster.nodes) {
      gpus.push_back(node.gpus);
      largest_ = std::max(largest_, node.gpus);
    }
    if (largest_ == 0) throw InputError("the cluster has no GPU to generate jobs for; give --jobs");
    any_gpu_ = {gpus.begin(), gpus.end()};
    for (const Node& node : cluster.nodes) {
      if (node.gpus == 0) continue;
      largest_nodes_ += node.gpus == largest_ ? 1 : 0;
      cpu_per_gpu_ = std::min(cpu_per_gpu_, node.capacity.cpu.real() / node.gpus);
      memory_per_gpu_ = std::min(memory_per_gpu_, node.capacity.memory.real() / node.gpus);
    }
  }

  /// Large jobs are as rare as the nodes that can take them.
  double frequency(const JobType& type) const {
    Share served;
    for (const Node& node : cluster_.nodes) {
      if (node.gpus >= gpus(type)) served += node.gpus * kWholeGpu;
    }
    return type.frequency * served.real() / cluster_.gpu_capacity().real();
  }
  double gpus(const JobType& type) const { return std::min<double>(type.gpus, largest_); }
  int workers(const JobType& type) const { return std::min(type.workers, largest_nodes_); }

  Demand demand(const JobType& type) {
    const double size = gpus(type);
    Request request{.gpus = static_cast<int>(std::ceil(size)),
                    .share = {std::llround(std::min(size, 1.0) * kWholeGpu.real())}};
    // Multiples of the poorest node's CPU and memory a GPU. Only small jobs go above it.
    constexpr std::array kAppetites{0.5, 0.75, 1.0, 1.5};
    const auto appetite = [&] {
      const std::size_t choices = size < 1 ? kAppetites.size() : kAppetites.size() - 1;
      return (size > 0 ? size : 1) * kAppetites.at(random_() % choices);
    };
    request.resources.cpu = {static_cast<std::int64_t>(appetite() * cpu_per_gpu_)};
    request.resources.memory = {static_cast<std::int64_t>(appetite() * memory_per_gpu_)};
    if (request.gpus == 1 && std::bernoulli_distribution(kChoosy)(random_)) {
      const std::string& model = cluster_.nodes[any_gpu_(random_)].gpu_model;
      if (!model.empty()) request.constraint.gpu_models = {model};
    }
    return Demand::of(workers(type), std::move(request));
  }

 private:
  const Cluster& cluster_;
  std::mt19937_64& random_;
  std::discrete_distribution<std::size_t> any_gpu_;
  int largest_ = 0;
  int largest_nodes_ = 0;
  double cpu_per_gpu_ = (16 * kCore).real();
  double memory_per_gpu_ = (128 * kGibibyte).real();
};

Time whole_seconds(double seconds) { return std::chrono::seconds(std::llround(seconds)); }

/// People ask for up to three times what they need, and in round numbers: 1, 2, 4, ... hours.
Time time_limit_for(Time duration, std::mt19937_64& random) {
  const double hours =
      in_seconds(duration) / kHour * std::uniform_real_distribution(1.0, 3.0)(random);
  return std::chrono::hours(std::bit_ceil(static_cast<std::uint64_t>(std::ceil(hours))));
}

QueueId queue_named(std::string_view name, Queues& queues) {
  for (const QueueId id : queues.ids()) {
    if (queues[id].name == name) return id;
  }
  return queues.add({std::string(name)});
}

void add_nodes(Cluster& cluster, std::string_view name, int nodes, int gpus, std::string_view model,
               int cores, int gibibytes) {
  for (int i = 0; i < nodes; ++i) {
    cluster.nodes.push_back({.name = fmt::format("{}-{}", name, i),
                             .gpus = gpus,
                             .gpu_model = std::string(model),
                             .capacity = {cores * kCore, gibibytes * kGibibyte}});
  }
}

}  // namespace

Cluster demo_cluster() {
  Cluster cluster;
  add_nodes(cluster, "h100", 32, 8, "H100", 112, 2048);
  add_nodes(cluster, "a100", 56, 8, "A100", 96, 1024);
  add_nodes(cluster, "l40s", 56, 4, "L40S", 48, 384);
  add_nodes(cluster, "t4", 48, 2, "T4", 32, 192);
  add_nodes(cluster, "cpu", 4, 0, "", 64, 512);
  return cluster;
}

Cluster l40s_cluster() {
  Cluster cluster;
  add_nodes(cluster, "l40s", 512, 4, "L40S", 48, 384);
  return cluster;
}

Workload generate_workload(const Cluster& cluster, std::uint64_t seed, const Mix& mix) {
  std::mt19937_64 random(seed);
  Tailor tailor(cluster, random);
  std::vector<double> frequencies;
  double jobs = 0;
  double gpu_seconds = 0;
  for (const JobType& type : mix.types) {
    const double frequency = frequencies.emplace_back(tailor.frequency(type));
    jobs += frequency;
    gpu_seconds += frequency * tailor.workers(type) * tailor.gpus(type) * type.mean_hours * kHour;
  }
  const double rate = mix.load * in_gpus(cluster.gpu_capacity()) * jobs / gpu_seconds;
  std::exponential_distribution<> gap(rate * (1 + kDailySwing));
  std::discrete_distribution<std::size_t> any_type(frequencies.begin(), frequencies.end());
  std::lognormal_distribution<> luck(-kRunTimeSigma * kRunTimeSigma / 2, kRunTimeSigma);

  Workload workload{.queues = {}};
  for (const JobType& type : mix.types) queue_named(type.queue, workload.queues);
  absl::flat_hash_map<Demand, std::uint32_t> known;
  for (double now = 0; now < kSpan && workload.jobs.size() < kMostJobs; now += gap(random)) {
    // Arrivals are drawn at the peak rate, and thinned to the hour's.
    const double busyness = 1 - kDailySwing * std::cos(2 * std::numbers::pi * now / kDay);
    if (!std::bernoulli_distribution(busyness / (1 + kDailySwing))(random)) continue;
    const JobType& type = mix.types[any_type(random)];
    const auto [entry, is_new] = known.try_emplace(tailor.demand(type), workload.demands.size());
    if (is_new) workload.demands.push_back(entry->first);
    const Time duration = whole_seconds(1 + type.mean_hours * kHour * luck(random));
    const bool is_limited = type.limited > 0 && std::bernoulli_distribution(type.limited)(random);
    workload.jobs.push_back(
        {.name = fmt::format("{}-{}", type.name, workload.jobs.size()),
         .demand = entry->second,
         .submit = whole_seconds(now),
         .duration = duration,
         .time_limit = is_limited ? std::optional(time_limit_for(duration, random)) : std::nullopt,
         .queue = queue_named(type.queue, workload.queues),
         .movable = !type.is_interactive,
         .service = type.is_interactive});
  }
  return workload;
}

}  // namespace berth
