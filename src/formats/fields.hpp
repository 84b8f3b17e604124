#pragma once

// What columns can mean, and the names that they go by.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "berth/formats/quantity.hpp"

namespace berth {

/// What a file lists.
enum class Subject : std::uint8_t { kNodes, kJobs };

enum class Field : std::uint8_t {
  kName,
  kGpus,
  kGpuModel,
  kGpuMemory,
  kCpus,
  kMemory,
  kLabels,
  kCount,
  kTopology,
  kSubmit,
  kDuration,
  kGang,
  kWorkers,
  kMinWorkers,
  kPriority,
  kQueue,
  kTimeLimit,
  kMovable,
  kPreemptible,
  kService,
  kNodeSelector,
  kRequire,
  kPrefer,
  kGroupSize,
  kGroupRequire,
  kGroupPrefer,
  kShape,
  // Of Alibaba's pod lists.
  kGpuMilli,
  kScheduledTime,
  kDeletionTime,
  // Of recordings, which also have the two above under other names.
  kToleratesCordon,
  kRealState,
  kRealNodes,
  kRealIds,
  kRecordedFrom,
  kAsOf,
  kRevision,
  kRevisionRows,
  kAbsentDuring,
  kCordonedDuring,
  kRecordVersion,
};
inline constexpr std::size_t kFieldCount = static_cast<std::size_t>(Field::kRecordVersion) + 1;

std::string_view name_of(Field field);
Measure measure_of(Field field);

/// The fields of berth's own formats, to offer in messages.
std::vector<Field> native_fields(Subject subject);

struct Meaning {
  Field field;
  /// Of bare numbers, when the heading names one: "memory_gib", "Duration (hours)".
  std::optional<double> unit;
};

std::optional<Meaning> meaning_of(std::string_view heading, Subject subject);

}  // namespace berth
