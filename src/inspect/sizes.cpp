// How many jobs of each size could start, and what strands the rest.

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "berth/inspect/replica.hpp"

namespace berth {
namespace {

/// Beside the powers of two and the largest node, so many of the commonest sizes get a row.
constexpr std::size_t kCommonSizes = 3;
/// Few machines have more GPUs.
constexpr int kLargestPowerOfTwo = 16;

/// What the cluster's own workers ask, by how much GPU they have.
using Samples = std::map<Share, std::vector<const Resources*>>;

Samples samples_of(const Replica& replica) {
  Samples samples;
  replica.for_each_worker([&](std::size_t job, const Request& request, const Seat* seat) {
    // One that can never fit may be a slip.
    if (!seat && !replica.placer.can_fit(replica.demand_of(job))) return;
    const Share gpus = seat ? seat->gpu_volume() : request.gpus * request.share;
    const bool is_a_size = gpus < kWholeGpu || gpus.count % kWholeGpu.count == 0;
    if (gpus > Share{} && is_a_size) samples[gpus].push_back(&request.resources);
  });
  return samples;
}

std::set<Share> sizes_to_show(const Samples& samples, int largest) {
  std::set<Share> sizes{largest * kWholeGpu};
  for (int gpus = 1; gpus <= std::min(largest, kLargestPowerOfTwo); gpus *= 2) {
    sizes.insert(gpus * kWholeGpu);
  }
  std::vector<Share> commonest;
  for (const auto& [size, workers] : samples) commonest.push_back(size);
  std::ranges::stable_sort(commonest, std::greater{},
                           [&](Share size) { return samples.at(size).size(); });
  commonest.resize(std::min(commonest.size(), kCommonSizes));
  sizes.insert(commonest.begin(), commonest.end());
  return sizes;
}

/// Of each resource apart. The lower, where there are two.
Resources median_of(std::vector<const Resources*> workers, std::size_t named) {
  const auto middle = workers.begin() + (std::ssize(workers) - 1) / 2;
  const auto median = [&](auto amount_in) {
    std::ranges::nth_element(workers, middle, {}, amount_in);
    return std::invoke(amount_in, *middle);
  };
  Resources resources{median(&Resources::cpu), median(&Resources::memory)};
  for (std::size_t i = 0; i < named; ++i) {
    resources.named.push_back(median(
        [i](const Resources* its) { return i < its->named.size() ? its->named[i] : Count{}; }));
  }
  return resources;
}

/// A size that the cluster does not have asks as the next smaller one does, since more might fit on
/// no node. Below the smallest, CPU and memory go by the GPUs.
Resources assumed_for(Share size, const Samples& samples, std::size_t named) {
  if (samples.empty()) return {};
  const auto larger = samples.upper_bound(size);
  if (larger != samples.begin()) return median_of(std::prev(larger)->second, named);
  Resources resources = median_of(larger->second, named);
  const double part = size.real() / larger->first.real();
  resources.cpu = {static_cast<std::int64_t>(resources.cpu.real() * part)};
  resources.memory = {static_cast<std::int64_t>(resources.memory.real() * part)};
  return resources;
}

/// Where GPUs are handed out by name, only those with capacities can be shared.
bool offers_shares(const Node& node, const Cluster& cluster) {
  return cluster.devices.empty() || std::ranges::any_of(node.devices, [&](DeviceId id) {
           return cluster.devices[id].gpu && !cluster.devices[id].capacities.empty();
         });
}

/// The entry for the resource that runs out first.
Share& lack_after(std::int64_t workers, const Resources& free, Findings::JobSize& size) {
  Resources all = size.assumed;
  all.cpu = (workers + 1) * all.cpu;
  all.memory = (workers + 1) * all.memory;
  for (Count& count : all.named) count = (workers + 1) * count;
  const Obstacle lack = shortage(free, all);
  if (lack == Obstacle::kCpu) return size.short_of_cpu;
  return lack == Obstacle::kMemory ? size.short_of_memory
                                   : size.short_of.at(first_short(free, all));
}

void count_room(Replica& replica, const Findings& findings, Findings::JobSize& size) {
  const Cluster& cluster = replica.snapshot.cluster;
  const auto ask_for = [&](const Resources& resources) -> const Ask& {
    const Request request{
        .gpus = static_cast<int>(std::max<std::int64_t>(size.gpus / kWholeGpu, 1)),
        .share = std::min(size.gpus, kWholeGpu),
        .resources = resources};
    return *replica.placer.crews(replica.placer.enrol(Demand::of(1, request))).front().ask;
  };
  const Ask& gpus_alone = ask_for({});
  const Ask& ask = ask_for(size.assumed);
  const bool is_share = size.gpus < kWholeGpu;
  size.short_of.resize(cluster.resource_names.size());

  for (const NodeId id : findings.nodes.ids()) {
    const Findings::NodeUse& use = findings.nodes[id];
    if (use.is_closed || (is_share && !offers_shares(cluster[id], cluster))) {
      size.closed += use.free;
      continue;
    }
    const NodeState& state = replica.placer.ledger().index().cohort_of(id).state;
    const std::int64_t by_gpus = state.room_for(gpus_alone, kEndlessRoom);
    const std::int64_t workers = state.room_for(ask, by_gpus);
    size.could_start += workers;
    size.usable += workers * size.gpus;
    if (workers < by_gpus) lack_after(workers, state.free, size) += (by_gpus - workers) * size.gpus;
    const Share pieces = is_share ? Share{} : use.whole * kWholeGpu - by_gpus * size.gpus;
    size.pieces += pieces;
    size.shares += use.free - by_gpus * size.gpus - pieces;
  }
}

}  // namespace

std::vector<Findings::JobSize> size_up(Replica& replica, const Findings& findings) {
  if (findings.all.nodes == 0) return {};
  const Cluster& cluster = replica.snapshot.cluster;
  const Samples samples = samples_of(replica);
  std::vector<Findings::JobSize> sizes;
  const int largest = std::ranges::max_element(cluster.nodes, {}, &Node::gpus)->gpus;
  for (const Share gpus : sizes_to_show(samples, largest)) {
    sizes.push_back({gpus, assumed_for(gpus, samples, cluster.resource_names.size())});
    count_room(replica, findings, sizes.back());
  }
  return sizes;
}

}  // namespace berth
