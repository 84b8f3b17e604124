#pragma once

// Makes another workload of a trace: a part of it, or a busier one.

#include <optional>
#include <vector>

#include "berth/sim/workload.hpp"

namespace berth {

/// Whether its times are dates, or seconds since 1970.
bool has_dates(const Workload& workload);

/// As `gpu_volumes`, with the elastic workers too, since that is how a duration is measured.
std::vector<Share> full_volumes(const Cluster& cluster, std::vector<Demand> demands);

/// Gives each job that never really started, unless it is a service, the median duration of the
/// jobs of as many GPUs that ran their course, or else of all that did.
void presume_durations(Workload& workload);

/// Has the workload begin at `moment`, which must be no earlier than it did. The jobs that really
/// ran then become residents, those that waited arrive then, and those that had ended are left out.
void begin_at(Workload& workload, Time moment);

/// Keeps the jobs submitted at `from` or later, and before `until`. Their times stay as they are.
/// A workload whose past has a beginning also keeps those that ran or waited at `from`.
void cut_window(Workload& workload, Time from, Time until);

/// Divides every gap between arrivals by `factor`. The first arrival and the durations stay.
/// What really happened no longer compares with it then.
void scale_load(Workload& workload, double factor);

/// The GPU time that the jobs ask for, over what `cluster` has from the first arrival to the last.
/// A job that never ends counts until then. Nothing if the cluster has none in that span.
std::optional<double> offered_load(const Cluster& cluster, const Workload& workload);

}  // namespace berth
