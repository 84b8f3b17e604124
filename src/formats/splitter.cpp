#include "berth/formats/splitter.hpp"

#include <algorithm>
#include <tuple>

#include "berth/sim/workload.hpp"

namespace berth {
namespace {

/// Real nodes often differ by a few MiB. Beyond this many kinds, similar ones count as the least
/// of them, so that a split's cost does not follow the cluster's size.
constexpr std::int64_t kMaxGroups = 128;

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The part of `whole` that goes with `gpus` of its GPUs, rounded up.
Request part_of(const Request& whole, std::int64_t gpus) {
  Request part = whole;
  part.gpus = static_cast<int>(gpus);
  const auto scale = [&](auto& amount) {
    amount.count = divide_up(amount.count * gpus, whole.gpus);
  };
  scale(part.resources.cpu);
  scale(part.resources.memory);
  std::ranges::for_each(part.resources.named, scale);
  return part;
}

Demand even_split(const Request& whole, std::int64_t workers) {
  const std::int64_t size = whole.gpus / workers;
  const auto larger = static_cast<int>(whole.gpus % workers);
  Demand demand;
  if (larger > 0) demand.roles.push_back({larger, part_of(whole, size + 1)});
  demand.roles.push_back({static_cast<int>(workers) - larger, part_of(whole, size)});
  return demand;
}

/// How many of `worker` an empty node of a group holds.
std::int64_t copies(const Request& worker, const auto& node) {
  std::int64_t fit = worker.share_of(node.gpu_memory) ? node.gpus / worker.gpus : 0;
  const auto limit = [&](auto need, auto capacity) {
    if (need.count > 0) fit = std::min(fit, capacity / need);
  };
  limit(worker.resources.cpu, node.capacity.cpu);
  limit(worker.resources.memory, node.capacity.memory);
  for (std::size_t i = 0; i < worker.resources.named.size(); ++i) {
    limit(worker.resources.named[i], node.capacity.named[i]);
  }
  return fit;
}

struct Room {
  std::int64_t nodes = 0;
  std::int64_t workers = 0;
};

/// For workers of `size` GPUs. Counting stops once no split could need more.
Room room_for(const Request& whole, std::int64_t size, const auto& groups) {
  const Request worker = part_of(whole, size);
  Room room;
  for (const auto& group : groups) {
    if (group.gpus < size || room.nodes * size >= whole.gpus) break;
    const std::int64_t each = copies(worker, group);
    room.nodes += each > 0 ? group.count : 0;
    room.workers += each * group.count;
  }
  return room;
}

/// The fewest workers, the largest of which has `size` GPUs, that surely fit; or zero.
std::int64_t workers_of_size(const Request& whole, std::int64_t size, const auto& groups) {
  const Room room = room_for(whole, size, groups);
  const std::int64_t fewest = divide_up(whole.gpus, size);
  // Whether unequal workers can share nodes depends on the order of placing, so they get one each.
  if (whole.gpus % size == 0 && room.workers >= fewest) return fewest;
  if (size == 1 || room.nodes == 0) return 0;
  const std::int64_t workers = std::max(fewest, divide_up(whole.gpus - room.nodes, size - 1));
  const bool has_that_size = workers * (size - 1) < whole.gpus;
  return has_that_size && room_for(whole, size - 1, groups).nodes >= workers ? workers : 0;
}

void keep_least(Resources& least, const Resources& other) {
  least.cpu = std::min(least.cpu, other.cpu);
  least.memory = std::min(least.memory, other.memory);
  for (std::size_t i = 0; i < least.named.size(); ++i) {
    least.named[i] = std::min(least.named[i], other.named[i]);
  }
}

auto traits(const Node* node) {
  const auto& [cpu, memory, named] = node->capacity;
  return std::tie(node->gpus, node->gpu_memory, cpu, memory, named);
}

}  // namespace

Splitter::Splitter(const Cluster& cluster) : cluster_(cluster) {
  for (const Node& node : cluster.nodes) {
    if (node.gpus == 0) continue;
    gpu_nodes_.push_back(&node);
    fewest_gpus_ = std::min(fewest_gpus_, node.gpus);
  }
}

Demand Splitter::split(Request whole) {
  const auto unsplit = [&] { return Demand::of(1, std::move(whole)); };
  if (whole.gpus <= fewest_gpus_) return unsplit();
  const std::vector<Group>& allowed = groups(whole.constraint);
  const auto largest = std::ranges::find_if(
      allowed, [&](const Group& group) { return whole.share_of(group.gpu_memory).has_value(); });
  if (largest == allowed.end() || whole.gpus <= largest->gpus) return unsplit();

  for (int size = largest->gpus; size > 0; --size) {
    const std::int64_t workers = workers_of_size(whole, size, allowed);
    if (workers > 0 && workers <= kMaxWorkersPerJob) return even_split(whole, workers);
  }
  // The plain split lets the engine say that nodes are too few, not that they are too small.
  const std::int64_t workers = divide_up(whole.gpus, largest->gpus);
  return workers <= kMaxWorkersPerJob ? even_split(whole, workers) : unsplit();
}

const std::vector<Splitter::Group>& Splitter::groups(const Constraint& constraint) {
  const auto [found, is_new] = groups_.try_emplace(constraint);
  std::vector<Group>& groups = found->second;
  if (!is_new) return groups;

  std::vector<const Node*> nodes = candidates(constraint.selector);
  std::erase_if(nodes, [&](const Node* node) { return !constraint.allows(*node); });
  std::ranges::sort(nodes, std::greater(), traits);
  const auto differs = [&](std::size_t i) {
    return i == 0 || traits(nodes[i]) != traits(nodes[i - 1]);
  };
  std::int64_t kinds = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) kinds += differs(i) ? 1 : 0;
  const std::int64_t kinds_per_group = std::max<std::int64_t>(divide_up(kinds, kMaxGroups), 1);
  std::int64_t kind = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = *nodes[i];
    if (differs(i) && (kind++ % kinds_per_group == 0 || node.gpus != groups.back().gpus ||
                       node.gpu_memory != groups.back().gpu_memory)) {
      groups.push_back({node.gpus, node.gpu_memory, node.capacity, 0});
    }
    keep_least(groups.back().capacity, node.capacity);
    ++groups.back().count;
  }
  return groups;
}

const std::vector<const Node*>& Splitter::candidates(const Labels& selector) {
  if (selector.empty()) return gpu_nodes_;
  if (by_label_.empty()) {
    for (const Node* node : gpu_nodes_) {
      for (const auto& label : node->labels) by_label_[label].push_back(node);
    }
  }
  const auto rarity = [&](const auto& label) { return by_label_[label].size(); };
  return by_label_[*std::ranges::min_element(selector, {}, rarity)];
}

}  // namespace berth
