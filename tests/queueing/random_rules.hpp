#pragma once

// Random queue trees, gangs and settings, and what the queues' limits mean, said the obvious way.

#include <ranges>
#include <string>
#include <vector>

#include "berth/queueing/scheduler.hpp"
#include "support/random_world.hpp"

namespace berth {

/// Up to three levels, as a queue file would allow them.
inline Queues random_queues(RandomWorld& world, Share capacity) {
  Queues queues;
  for (int i = 0, count = 1 + world.below(6); i < count; ++i) {
    Queue queue{.name = "q" + std::to_string(i),
                .weight = world.pick({1.0, 1.0, 3.0}),
                .priority = world.pick({0, 0, 0, 1}),
                .reclaimable = world.below(8) > 0};
    if (i > 0 && world.below(2) == 0) queue.parent = static_cast<QueueId>(world.below(i));
    queues.add(queue);
  }
  const auto some = [&](int parts) { return world.below(1 + capacity / kWholeGpu / parts); };
  for (const QueueId id : queues.ids() | std::views::reverse) {
    Queue& queue = queues[id];
    if (world.below(5) == 0) queue.keep.gpus += some(6) * kWholeGpu;
    if (world.below(2) == 0) queue.guarantee.gpus += some(2) * kWholeGpu;
    queue.guarantee.gpus = std::max(queue.guarantee.gpus, queue.keep.gpus);
    if (world.below(4) == 0) queue.cap.gpus = queue.guarantee.gpus + some(1) * kWholeGpu;
    if (world.below(8) == 0) queue.cap.cpu = 20 * kCore;
    if (!queue.parent) continue;
    queues[*queue.parent].keep.gpus += queue.keep.gpus;
    queues[*queue.parent].guarantee.gpus += queue.guarantee.gpus;
  }
  return queues;
}

inline Scheduler::Options random_rules(RandomWorld& world, const Cluster& cluster) {
  using std::chrono::minutes;
  return {&orders()[world.below(orders().size())],
          random_queues(world, cluster.gpu_capacity()),
          {world.below(2) == 0, world.below(2) == 0, minutes(world.pick({0, 0, 2, 10}))},
          {world.below(2) == 0, world.pick({0.1, 0.25, 2.0}), world.pick({0, 0, 3})},
          // The model expects every job to wait again at once, and every plan to be seen through.
          {.first_rest = {}, .plan_timeout = {}}};
}

/// Mostly of whole GPUs, so that jobs get in each other's way.
inline Demand random_demand(RandomWorld& world) {
  Demand demand{std::vector<Role>(world.pick({1, 1, 1, 1, 2}))};
  for (Role& role : demand.roles) {
    const Request plain{.gpus = world.pick({1, 1, 2, 2, 4, 8}), .share = kWholeGpu};
    role = {world.pick({1, 1, 1, 2, 3}), world.below(3) == 0 ? world.request() : plain,
            world.pick({0, 0, 0, 0, 2})};
  }
  return demand;
}

inline QueueId random_leaf(RandomWorld& world, const Queues& queues) {
  for (;;) {
    const auto id = static_cast<QueueId>(world.below(queues.size()));
    if (std::ranges::count(queues, std::optional(id), &Queue::parent) == 0) return id;
  }
}

/// From the top level down to the queue itself.
inline std::vector<QueueId> line_of(const Queues& queues, QueueId leaf) {
  std::vector<QueueId> line;
  for (std::optional id = leaf; id; id = queues[*id].parent) line.push_back(*id);
  std::ranges::reverse(line);
  return line;
}

/// Whether every cap holds, and all that is kept is still there, if the leaves use so much.
inline bool limits_hold(const Queues& queues, IdVector<QueueId, Quota> used, Share capacity) {
  Share total;
  bool any_keeps = false;
  for (const QueueId id : queues.ids() | std::views::reverse) {
    const Queue& queue = queues[id];
    if (!used[id].within(queue.cap)) return false;
    used[id].gpus = std::max(used[id].gpus, queue.keep.gpus);
    any_keeps |= queue.keep != Quota{};
    if (queue.parent) used[*queue.parent] = used[*queue.parent] + used[id];
    if (!queue.parent) total += used[id].gpus;
  }
  return !any_keeps || total <= capacity;
}

}  // namespace berth
