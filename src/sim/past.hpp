#pragma once

// What is known of how a workload really went, whichever scheduler ran it.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/model/snapshot.hpp"

namespace berth {

/// What became of one job.
struct Fate {
  /// `TraceJob::submit` is later, if the job was there before the workload begins.
  Time submitted{};
  std::optional<Time> started{};
  /// Of a job that started, and is known to have ended.
  std::optional<Time> ended{};
  /// Its true duration is not known: it was withdrawn before it started, or the record ends first.
  /// One that really started lasts until this moment, and at least for its `duration`. Any other is
  /// gone by then, whether it waits or has yet to finish its `duration`.
  std::optional<Time> until{};
  /// All of them, in the order of its roles, or none. `node` is a place in `Past::nodes`, and
  /// `gpus` may be left out.
  std::vector<Snapshot::Worker> workers{};
  /// It runs as the workload begins. No policy had a say in that, so its times count for nothing.
  bool is_resident = false;
};

/// For a while, a node takes no new worker that needs this named resource.
struct Closure {
  /// Places in `Past::nodes` and in `Cluster::resource_names`.
  NodeId node{};
  std::size_t resource = 0;
  Time from{};
  /// `Time::max()` if it never opens again.
  Time until{};
};

struct Past {
  /// See `TraceJob::fate`.
  std::vector<Fate> fates{};
  /// By name, since a run may have them in another order, or lack some.
  IdVector<NodeId, std::string> nodes{};
  std::vector<Closure> closures{};
  /// The moment from which all is known. Without one, the cluster is empty before the first job.
  std::optional<Time> begins{};
  /// The last moment that is known, where jobs still ran or waited then.
  std::optional<Time> ends{};
  /// What had to be assumed to make a workload of it, in words for the results. Or empty.
  std::string presumed{};
  /// The fates tell how a real scheduler did with just these arrivals.
  bool is_comparable = false;
  /// The demands have node sets or devices, which mean nothing on any other cluster.
  bool is_of_one_cluster = false;
};

}  // namespace berth
