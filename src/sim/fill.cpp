#include "berth/sim/fill.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "berth/model/input_error.hpp"

namespace berth {

Workload fill_arrivals(const Workload& workload, std::span<const Share> volumes, Share target,
                       std::uint64_t seed) {
  const std::vector<TraceJob>& jobs = workload.jobs;
  double total = 0;
  for (const TraceJob& job : jobs) total += volumes[job.demand].real();
  if (total == 0) throw InputError("--fill: no job that fits this cluster asks for a GPU");
  const double expected = static_cast<double>(jobs.size()) * target.real() / total;
  if (expected > kMaxJobs) {
    throw InputError(
        fmt::format("--fill: that load takes about {:.0f} jobs, and the limit is {}; "
                    "use a lower load or a smaller cluster",
                    expected, kMaxJobs));
  }

  std::mt19937_64 random(seed);
  std::vector<std::size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::uniform_int_distribution<std::size_t> any_job(0, jobs.size() - 1);

  Workload arrivals{.demands = workload.demands};
  arrivals.jobs.reserve(static_cast<std::size_t>(1.05 * expected));
  for (Share volume;;) {
    const std::size_t position = arrivals.jobs.size();
    const bool is_copy = position >= jobs.size();
    const TraceJob& job = jobs[is_copy ? any_job(random) : order[position]];
    volume += volumes[job.demand];
    if (volume > target) return arrivals;
    arrivals.jobs.push_back(
        {is_copy ? fmt::format("{}#{}", job.name, position) : job.name, job.demand});
  }
}

}  // namespace berth
