#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>

#include "berth/formats/recording/recorded.hpp"

namespace berth {

/// Every node that a recording has seen, when each could be used, and by which jobs.
struct NodeLog {
  /// From and until. The last of a node's may be open, until `Time::max()`.
  using Spans = std::vector<std::pair<Time, Time>>;

  struct Entry {
    std::string name{};
    /// The most that it has offered.
    int gpus = 0;
    std::string gpu_model{};
    std::int64_t gpu_memory = 0;
    std::int64_t cpu = 0;
    std::int64_t memory = 0;
    NamedAmounts named{};
    std::map<std::string, std::string> domains{};
    /// A built-in machine, a key of `topologies`, or empty.
    std::string topology{};
    Time joined{};
    Spans absent{};
    Spans cordoned{};

    bool is_present() const { return absent.empty() || absent.back().second != Time::max(); }
    bool operator==(const Entry&) const = default;
  };

  /// Some nodes that jobs may use. None ever leaves it.
  struct Set {
    /// What those jobs ask of a node, in words.
    std::string key{};
    /// Places in `nodes`, rising.
    std::vector<std::size_t> members{};
    /// So many nodes were known when it was last used. Later ones may still join it.
    std::size_t judged = 0;
  };

  /// Takes these for all the nodes that there are now. They were last known to be as they were at
  /// `since`, which is nothing at the beginning.
  void see(std::span<const RecordedNode> present, std::span<const Tier> present_tiers,
           std::optional<Time> since, Time now);
  /// The place in `sets` of one that has just the present nodes that pass. Jobs with the same `key`
  /// are taken to agree on nodes that come later.
  std::size_t set_of(const std::string& key, absl::FunctionRef<bool(const std::string&)> pass,
                     Time now);

  /// As a cluster file, with a column for each of `resources`. Throws `InputError` if a node is in
  /// more sets than a row can hold.
  std::string csv(std::span<const std::string> resources) const;

  std::vector<Entry> nodes{};
  /// By name.
  std::map<std::string, std::size_t> places{};
  std::vector<Set> sets{};
  /// The narrowest first.
  std::vector<std::string> tiers{};
  /// The text of each file of links, by its name.
  std::map<std::string, std::string> topologies{};
  /// Since its owner last cleared this.
  bool has_changed = false;
};

}  // namespace berth
