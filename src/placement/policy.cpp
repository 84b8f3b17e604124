#include "berth/placement/policy.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "berth/model/named.hpp"
#include "berth/placement/policies/builtin.hpp"

namespace berth {

std::size_t tightest_gpu(const Cohort& cohort, std::span<const Share> free, const Ask& ask) {
  return gpu_with(free, cohort.state.tightest_hole(ask.share(cohort.state.pool)));
}

std::size_t gpu_with(std::span<const Share> free, Share hole) {
  return static_cast<std::size_t>(std::ranges::find(free, hole) - free.begin());
}

GpuList first_whole_gpus(std::span<const Share> free, int count) {
  GpuList gpus;
  for (std::uint16_t gpu = 0; std::cmp_less(gpus.size(), count); ++gpu) {
    if (free[gpu] == kWholeGpu) gpus.push_back(gpu);
  }
  return gpus;
}

std::string Policy::describe_cost(const Cohort& cohort, const Ask& ask) {
  return fmt::format("score {:.4g}", 0 - cost(cohort, ask));
}

std::span<const PolicyInfo> policies() {
  static constexpr auto kPolicies = std::to_array<PolicyInfo>({
      {"berth", "prices each hole by the demand that it can still serve", make_berth, false,
       "berth", true},
      {"fgd", "fragmentation gradient descent", make_fgd, true},
      {"binpack", "Volcano's bin-packing, weighing GPU 10, CPU 2, memory 1", make_binpack},
      {"spread", "kube-scheduler's least-allocated score", make_spread},
      {"best-fit", "the node with the least CPU and GPU left", make_best_fit},
      {"dot-product", "the smallest product of free and asked resources", make_dot_product},
      {"gpu-packing", "used GPUs first, then used nodes", make_gpu_packing},
      {"gpu-clustering", "keeps workers of one size together", make_gpu_clustering},
      {"gpuallocator", "NVIDIA's best-effort choice of linked GPUs, on binpack's node",
       make_gpuallocator},
      {"gpualloc-spread", "the same, on spread's node", make_gpuallocator_spread},
      {"hami", "HAMi's topology-aware choice of GPUs, on the fullest node", make_hami},
      {"random", "any node that fits", make_random},
  });
  return kPolicies;
}

const PolicyInfo* find_policy(std::string_view name) { return find_named(policies(), name); }

}  // namespace berth
