#pragma once

// Makes another workload of a trace: a part of it, or a busier one.

#include <optional>

#include "berth/sim/workload.hpp"

namespace berth {

/// Keeps the jobs submitted at `from` or later, and before `until`. Their times stay as they are.
void cut_window(Workload& workload, Time from, Time until);

/// Divides every gap between arrivals by `factor`. The first arrival and the durations stay.
void scale_load(Workload& workload, double factor);

/// The GPU time that the jobs ask for, over what `cluster` has from the first arrival to the last.
/// A job that never ends counts until then. Nothing if the cluster has none in that span.
std::optional<double> offered_load(const Cluster& cluster, const Workload& workload);

}  // namespace berth
