#pragma once

// A recorded job as rows of a jobs file, and back.

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>

#include "berth/formats/recording/recorded.hpp"

namespace berth {

/// What was known of a job at one moment.
struct Revision {
  RecordedJob job{};
  /// From 1. A later one takes the place of all before it.
  std::int64_t number = 0;
  Time as_of{};
};

std::string_view name_of(RecordedJob::State state);

/// The key of the label that the nodes of this set have.
std::string node_set_label(std::size_t set);

/// Both end in a line break. Resources that are not among `resources` are left out.
std::string job_header(std::span<const std::string> resources);
std::string job_rows(const Revision& revision, Time began, std::span<const std::string> resources);

/// Visits each revision in a file of the above, but for a last one that was cut short. Throws
/// `InputError` for anything else that they would not have written.
void scan_job_rows(const std::filesystem::path& file, absl::FunctionRef<void(Revision)> visit);

}  // namespace berth
