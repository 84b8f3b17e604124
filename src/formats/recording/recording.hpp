#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "berth/formats/recording/job_log.hpp"
#include "berth/formats/recording/node_log.hpp"

namespace berth {

/// What a recording is of.
struct Origin {
  /// The cluster's own name for itself, which no other has. Empty if it could not be read.
  std::string id{};
  /// Tells clusters apart where either has no id.
  std::string address{};
  /// The flags that decide what is recorded, as they would be typed.
  std::string scope{};
};

/// A folder with a cluster file and a jobs file that a simulation can read at any moment, however
/// the process ends. docs/record.md describes them.
///
/// Each file is replaced whole or appended to, and the jobs come last, so none names what the
/// others lack.
class Recording {
 public:
  /// Makes the folder if need be, and takes on what is in it. Throws `InputError` if another
  /// process records there, or it holds files of these names that cannot be carried on.
  explicit Recording(std::filesystem::path folder);

  /// Must come before all that follows. Says whether the recording is a new one, which then begins
  /// `now`. Throws `InputError` if it is of another origin.
  bool begin(const Origin& origin, Time now);

  Time began() const { return began_; }
  NodeLog& nodes() { return nodes_; }
  JobLog& jobs() { return *jobs_; }

  /// When `write` should next be called, if nothing changes before.
  std::optional<Time> due() const { return nodes_.has_changed ? Time{} : jobs_->due(); }
  /// Both throw `std::system_error`. `finish` leaves each job in the file once.
  void write(Time now);
  void finish(Time now);

 private:
  void load();
  void write_cluster();

  std::filesystem::path folder_;
  GrowingFile lock_;
  Origin origin_;
  Time began_{};
  NodeLog nodes_;
  /// Null until it is known when the recording began.
  std::unique_ptr<JobLog> jobs_;
  std::size_t resources_written_ = 0;
  std::size_t topologies_written_ = 0;
};

}  // namespace berth
