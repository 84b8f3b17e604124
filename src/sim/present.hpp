#pragma once

#include <functional>
#include <optional>

#include "berth/sim/workload.hpp"

namespace berth {

/// What a snapshot does not say of its jobs.
struct Presumptions {
  /// Each job with a GPU runs for so much longer, or until its time limit if that comes first.
  /// Without this none ends.
  std::optional<Time> remaining{};
  /// A job may move only if its owner has agreed, and not just because it would come back.
  bool moves_need_consent = false;
};

/// The snapshot's jobs as they run and wait, and then those of `later`. The result is for the
/// snapshot's cluster alone.
///
/// Time is on the scale of `later`: the snapshot is at its own date if `later` has dates, and
/// otherwise at 0. Jobs of `later` from before then arrive at once. `queue_of` gives each of the
/// snapshot's jobs its place among `later.queues`, which the caller is to complete.
Workload workload_from(const Snapshot& snapshot, const Presumptions& presumed, Workload later,
                       const std::function<QueueId(const Snapshot::Job&)>& queue_of);

}  // namespace berth
