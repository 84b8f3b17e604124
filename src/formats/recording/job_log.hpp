#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "berth/formats/recording/job_rows.hpp"
#include "berth/os/growing_file.hpp"

namespace berth {

/// The jobs file of a recording. What is new is appended, and the file is replaced by one without
/// outdated rows whenever it has doubled, so a change costs the same however long the file is. Only
/// the open jobs are held in memory.
class JobLog {
 public:
  /// It touches nothing until `write`. Throws `InputError` if a file is there and cannot be used.
  JobLog(std::filesystem::path file, Time began, std::vector<std::string> resources);

  /// By name.
  const std::map<std::string, Revision>& open() const { return open_; }
  /// Those that some job has asked for.
  const std::vector<std::string>& resources() const { return resources_; }
  /// The last moment of which the file speaks.
  Time last_seen() const { return last_seen_; }
  /// Reads the whole file, and visits each job that has been closed.
  void for_each_closed(absl::FunctionRef<void(const Revision&)> visit) const;

  /// The job must be open or new. Nothing comes of it if it is as it was.
  void put(RecordedJob job);
  /// When `write` should next be called, if nothing is put before.
  std::optional<Time> due() const;
  /// Both throw `std::system_error`.
  void write(Time now);
  /// Leaves each job in the file once.
  void rewrite(Time now);

 private:
  void note_resources(const RecordedJob& job);

  std::filesystem::path file_;
  Time began_;
  std::vector<std::string> resources_;
  std::map<std::string, Revision> open_;
  std::map<std::string, Revision> unwritten_;
  /// Nothing until the file is known to end with a whole revision and to have all the columns.
  std::optional<GrowingFile> tail_;
  Time last_seen_;
  std::size_t rewritten_bytes_ = 0;
  std::size_t appended_bytes_ = 0;
};

}  // namespace berth
