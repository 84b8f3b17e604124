// GpuClustering, as the FGD artifact scores it: workers of one size share nodes.

#include "berth/placement/policies/builtin.hpp"

namespace berth {
namespace {

int affinity(std::uint64_t hosted, std::uint64_t size) {
  if (hosted == size) return 75;
  if ((hosted & size) != 0) return 50;
  return hosted == 0 ? 25 : 0;
}

class GpuClustering final : public Policy {
 public:
  double cost(const Cohort& cohort, const Ask& ask) override {
    if (ask.gpus() == 0) return 0;
    const NodeState& node = cohort.state;
    const std::int64_t fullness = (25 * (8 * kWholeGpu - node.free_gpu())) / (8 * kWholeGpu);
    return -static_cast<double>(
        affinity(node.tenant_sizes, size_bit(ask.gpus(), ask.share(node.pool))) + fullness);
  }
};

}  // namespace

std::unique_ptr<Policy> make_gpu_clustering(const PolicyContext& /*context*/) {
  return std::make_unique<GpuClustering>();
}

}  // namespace berth
