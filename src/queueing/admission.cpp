// Admission, for jobs whose workers are made only once they have been let in.

#include <fmt/format.h>

#include "berth/queueing/scheduler.hpp"

namespace berth {
namespace {

/// A resource that is not asked for is never short.
bool has_room_for(const Quota& amount, const Quota& free) {
  const auto covers = [](auto asked, auto left) { return asked.count <= 0 || asked <= left; };
  return covers(amount.gpus, free.gpus) && covers(amount.cpu, free.cpu) &&
         covers(amount.memory, free.memory);
}

}  // namespace

Blocker Scheduler::describe(const Accounts::Limit& limit, bool never) const {
  const std::string reason = limit.queue ? fmt::format("it would take queue {} over its cap",
                                                       books_.accounts.queues()[*limit.queue].name)
                                         : std::string("it would take what other queues keep");
  return {never, never ? reason + " even alone" : reason, Blocker::Cause::kQuota};
}

std::optional<Blocker> Scheduler::admission_blocker(QueueId queue, const Quota& amount) {
  Accounts& accounts = books_.accounts;
  for (const auto& [job, entry] : admitted_) accounts.charge(entry.first, entry.second);
  const std::optional<Accounts::Limit> limit = accounts.limit_on(queue, amount);
  const Quota capacity = books_.placer.capacity();
  const Quota free = capacity - hosted_ - accounts.total_used();
  for (const auto& [job, entry] : admitted_) accounts.charge(entry.first, Quota{} - entry.second);

  const std::optional<Accounts::Limit> alone = idle_accounts_.limit_on(queue, amount);
  if (limit && limit->queue) return alone ? describe(*alone, true) : describe(*limit, false);
  if (!has_room_for(amount, capacity)) return Blocker{true, "it needs more than the cluster has"};
  if (alone) return describe(*alone, true);
  if (!has_room_for(amount, free)) {
    return Blocker{false, "too little is free, beside what has been admitted"};
  }
  return limit ? std::optional(describe(*limit, false)) : std::nullopt;
}

void Scheduler::admit(JobId id, QueueId queue, const Quota& amount) {
  admitted_[id] = {queue, amount};
}

void Scheduler::lapse_admission(JobId id) {
  if (!admitted_.empty()) admitted_.erase(id);
}

}  // namespace berth
