#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/model/demand.hpp"

namespace berth {

/// A live cluster at one moment, whichever scheduler runs it.
struct Snapshot {
  struct Worker {
    NodeId node{};
    /// Made up, where the cluster does not say which they are.
    std::vector<std::uint16_t> gpus{};
    /// Empty unless it has more than whole GPUs.
    Grants grants{};
  };

  struct Job {
    std::string name{};
    /// Its place in `demands`.
    std::size_t demand = 0;
    /// In the order of its roles. Empty while it waits.
    std::vector<Worker> workers{};
    std::string queue{};
    std::int32_t priority = 0;
    /// Both since 1970.
    Time submitted{};
    std::optional<Time> started{};
    std::optional<Time> time_limit{};
    /// It would start again elsewhere if it were stopped, and its demand says where it could.
    bool comes_back = false;
    /// Its owner has also agreed to that.
    bool movable = false;
    /// Its demand says where else it could run, even if someone would have to start it there.
    bool is_portable = false;
    /// Its place in `schedulers`, if that has any.
    std::size_t scheduler = 0;
    /// While it waits: its own scheduler's words, and which nodes it may not use however empty.
    std::string said{};
    std::string ruled_out{};
  };

  /// A waiting job that would not start however much were free.
  struct Held {
    std::string name{};
    std::int64_t gpus = 0;
    std::string why{};
    /// Its own scheduler's words.
    std::string said{};
  };

  /// A node with GPUs on which a new job could not start.
  struct Closed {
    NodeId node{};
    /// Such as "cordoned". It reads the same for all that are closed alike.
    std::string why{};
  };

  struct Scheduler {
    std::string name{};
    /// What would make it pack GPUs, and any configuration that goes with those words.
    std::string advice{};
    std::string configuration{};
  };

  /// Since 1970.
  Time taken{};
  Cluster cluster{};
  std::vector<Demand> demands{};
  std::vector<Job> jobs{};
  std::vector<Held> held{};
  std::vector<Closed> closed{};
  std::vector<Scheduler> schedulers{};
  /// How a job agrees to be moved, as a sentence. It may be empty.
  std::string how_to_opt_in{};
  /// For the user: what could not be read, and what was assumed in its place.
  std::vector<std::string> notes{};
};

}  // namespace berth
