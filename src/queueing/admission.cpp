// Admission, for jobs whose workers are made only once they have been let in.

#include <utility>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/queueing/scheduler.hpp"

namespace berth {
namespace {

std::optional<std::string> describe_excess(const Quota& asked, const Quota& capacity) {
  const auto words = [](std::string_view resource, const auto& needs, const auto& has) {
    return fmt::format("it needs more than the cluster has ({}: {} of {})", resource, needs, has);
  };
  if (asked.gpus > capacity.gpus) return words("GPUs", in_gpus(asked.gpus), in_gpus(capacity.gpus));
  if (asked.cpu > capacity.cpu) {
    return words("CPUs", asked.cpu.real() / kCore.real(), capacity.cpu.real() / kCore.real());
  }
  if (asked.memory <= capacity.memory) return std::nullopt;
  return words("memory", describe(asked.memory), describe(capacity.memory));
}

}  // namespace

Blocker Scheduler::describe(const Accounts::Limit& limit, bool never) const {
  if (!limit.queue) {
    return {never,
            never ? "it would take what other queues keep, even if nothing ran"
                  : "it would take what other queues keep",
            Blocker::Cause::kQuota};
  }
  return {never,
          fmt::format("it would take queue {} over its cap{}",
                      books_.accounts.queues()[*limit.queue].name, never ? " even alone" : ""),
          Blocker::Cause::kQuota};
}

std::optional<Blocker> Scheduler::admission_blocker(QueueId queue, const Quota& amount) {
  Accounts& accounts = books_.accounts;
  for (const auto& [id, sum] : admitted_by_queue_) accounts.charge(id, sum);
  const std::optional<Accounts::Limit> limit = accounts.limit_on(queue, amount);
  for (const auto& [id, sum] : admitted_by_queue_) accounts.charge(id, Quota{} - sum);

  const std::optional<Accounts::Limit> alone = idle_accounts_.limit_on(queue, amount);
  if (alone && alone->queue) return describe(*alone, true);
  if (auto excess = describe_excess(amount, books_.placer.capacity())) {
    return Blocker{true, *std::move(excess)};
  }
  if (alone) return describe(*alone, true);
  // The other limit is met only because the cluster is busy.
  return limit && limit->queue ? std::optional(describe(*limit, false)) : std::nullopt;
}

void Scheduler::admit(JobId id, QueueId queue, const Quota& amount) {
  lapse_admission(id);
  admitted_[id] = {queue, amount};
  Quota& sum = admitted_by_queue_[queue];
  sum = sum + amount;
}

void Scheduler::lapse_admission(JobId id) {
  const auto entry = admitted_.find(id);
  if (entry == admitted_.end()) return;
  const auto [queue, amount] = entry->second;
  admitted_.erase(entry);
  Quota& sum = admitted_by_queue_[queue];
  sum = sum - amount;
  if (sum == Quota{}) admitted_by_queue_.erase(queue);
}

}  // namespace berth
