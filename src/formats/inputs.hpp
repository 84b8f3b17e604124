#pragma once

// Clusters, jobs and queues from users' files. docs/inputs.md describes the formats.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/model/cluster.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

struct InputPaths {
  /// A file, or a short form such as "128x8".
  std::string cluster{};
  /// Either may be empty, which gives an empty workload.
  std::string jobs{};
  std::string history{};
  /// Without a queue file, jobs may name any queue.
  std::string queues{};
  /// Of the jobs and the history, each as `parse_column_names` takes it.
  std::vector<std::string> columns{};
};

struct Inputs {
  Cluster cluster{};
  /// With a queue file it has that file's queues, even if it has no jobs.
  Workload jobs{};
  /// Its queues are its own, since teams come and go.
  Workload history{};
  Preemption preemption{};
  /// One-line remarks for the user, such as that a column was ignored.
  std::vector<std::string> notes{};
};

/// The files are read together because each bears on the others: they share named resources, and
/// large jobs are split to suit the nodes. A `cluster` takes the place of that of `paths`. Throws
/// `InputError`.
Inputs read_inputs(const InputPaths& paths, std::optional<Cluster> cluster = {});

/// The same from text, which messages call "cluster", "jobs" and "queues". `cluster_text` is a
/// short form, CSV or YAML; `jobs_text` is CSV, YAML or empty; `queues_text` is YAML or empty.
Inputs parse_inputs(std::string_view cluster_text, std::string_view jobs_text,
                    std::string_view queues_text = "");

/// Moves jobs that came from no file into those of `queues` that have their queues' names. Throws
/// `InputError` if there is none.
void adopt_queues(Workload& generated, Queues queues);

}  // namespace berth
