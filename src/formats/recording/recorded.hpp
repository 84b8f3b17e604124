#pragma once

// What a recorder says of a cluster and its jobs, whichever scheduler runs there. All times are
// since 1970. Text may be any; the files escape it.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "berth/model/cluster.hpp"

namespace berth {

/// Of every file of a recording.
inline constexpr int kRecordingVersion = 1;
/// The most kinds of worker that a recorded job may have, which is less than a jobs file may.
inline constexpr std::size_t kMostRecordedRoles = 64;

/// Beside GPUs, CPUs and memory.
using NamedAmounts = std::map<std::string, std::int64_t>;

/// By the names of tiers. Empty for anywhere.
struct NamedCloseness {
  std::string require{};
  std::string prefer{};

  auto operator<=>(const NamedCloseness&) const = default;
};

struct RecordedWorker {
  /// Whole GPUs, or a share of one.
  Share gpu{};
  Millicores cpu{};
  Bytes memory{};
  NamedAmounts named{};
  /// As `Recording::node_set` gave it.
  std::size_t node_set = 0;
  bool tolerates_cordon = false;

  auto operator<=>(const RecordedWorker&) const = default;
};

struct RecordedRole {
  RecordedWorker worker{};
  int workers = 1;
  /// Of those, so many are beyond the job's minimum.
  int elastic = 0;
  int group_size = 1;
  NamedCloseness group{};
  /// Where each really ran, or none. A share may add ":" and its GPU's number.
  std::vector<std::string> nodes{};

  bool operator==(const RecordedRole&) const = default;
};

struct RecordedJob {
  enum class State : std::uint8_t {
    kWaiting,
    kRunning,
    kFinished,
    kFailed,
    /// It was deleted while it ran.
    kStopped,
    /// It was deleted before it started.
    kCancelled,
    /// It went while nobody watched, and `ended` is when it was last seen.
    kVanished,
    /// It started outside the recorded nodes, and so is no part of the recording after all.
    kOutside,
  };

  /// For ever unique.
  std::string name{};
  State state = State::kWaiting;
  Time submitted{};
  std::optional<Time> started{};
  std::optional<Time> ended{};
  std::vector<RecordedRole> roles{};
  NamedCloseness closeness{};
  std::int32_t priority = 0;
  std::string queue{};
  std::optional<Time> time_limit{};
  bool movable = false;
  bool preemptible = true;
  bool service = false;
  /// The scheduler's own names for its parts, by which a recorder knows them again.
  std::vector<std::string> ids{};

  /// Nothing more may be said of a job that is not.
  bool is_open() const { return state <= State::kRunning; }
  int workers() const {
    int all = 0;
    for (const RecordedRole& role : roles) all += role.workers;
    return all;
  }
  bool operator==(const RecordedJob&) const = default;
};

struct RecordedNode {
  /// With what is left for jobs. Its labels are its domains; named resources and devices are not
  /// read.
  Node node{};
  NamedAmounts named{};
  /// Only workers that tolerate a cordon may start there now.
  bool is_cordoned = false;
  Time created{};
};

}  // namespace berth
