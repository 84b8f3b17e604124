#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "berth/formats/demands.hpp"
#include "berth/sim/workload.hpp"

namespace berth {

/// Reads what a sheet of jobs says of how they really went. All of this throws `InputError`.
class FateReader {
 public:
  /// Reads a moment of a row, on the file's one scale.
  using Clock = absl::FunctionRef<std::optional<Time>(Field)>;

  FateReader(const Sheet& sheet, DemandReader& demands);

  /// `record` has the cells of the whole job, which has been read but for this.
  void read(const Record& record, Clock moment, TraceJob& job);
  /// `workload` has all the jobs that were read, in any order.
  void finish(Workload& workload) &&;

 private:
  /// One row's workers, and where they ran.
  using Seated = std::pair<Role, std::vector<Snapshot::Worker>>;

  std::vector<Snapshot::Worker> workers_in(const Record& record);
  std::vector<Snapshot::Worker> workers_of(const Record& record, const Demand& demand);

  const bool has_fates_;
  const DemandReader& demands_;
  Past past_;
  absl::flat_hash_map<std::string, NodeId> nodes_;
  absl::flat_hash_map<std::string, std::vector<Seated>> gangs_;
};

}  // namespace berth
