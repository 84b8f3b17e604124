#pragma once

#include <algorithm>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/model/ids.hpp"

namespace berth {

struct Terms;

/// The nodes, parted into domains by their values for one label.
struct Partition {
  static constexpr int kOutside = -1;

  IdVector<NodeId, int> domain_of{};
  /// How many have any node.
  int domains = 0;
};

/// How many workers each domain holds. It is sparse, as there may be thousands of selectors, each
/// of a few workers on thousands of nodes.
class Counts {
 public:
  int operator[](int domain) const {
    const auto found = counts_.find(domain);
    return found == counts_.end() ? 0 : found->second;
  }
  bool empty() const { return counts_.empty(); }
  /// In the emptiest of so many domains.
  int least(int domains) const {
    const auto is_full = [domains](int reached) { return reached == domains; };
    return static_cast<int>(std::ranges::partition_point(reached_, is_full) - reached_.begin());
  }
  /// In the fullest.
  int most() const {
    const auto is_reached = [](int domains) { return domains > 0; };
    return static_cast<int>(std::ranges::partition_point(reached_, is_reached) - reached_.begin());
  }

  void add(int domain) {
    const auto before = static_cast<std::size_t>(counts_[domain]++);
    if (before == reached_.size()) reached_.push_back(0);
    ++reached_[before];
  }
  void remove(int domain) {
    const auto entry = counts_.find(domain);
    --reached_[--entry->second];
    if (entry->second == 0) counts_.erase(entry);
  }

 private:
  absl::flat_hash_map<int, int> counts_;
  /// How many domains hold more than each number.
  std::vector<int> reached_;
};

/// Counts one sort of worker by domain. Every rule is a test on tallies.
struct Tally {
  const Partition* partition = nullptr;
  /// The same, less the nodes whose workers do not count.
  const Partition* counted = nullptr;
  /// One more such worker can make a rule come true.
  bool attracts = false;
  Counts all{};
  /// Without the seats that are only promised.
  Counts firm{};
  /// The workers that count.
  std::vector<const Terms*> members{};

  int domain_of(NodeId node) const { return partition->domain_of[node]; }
};

}  // namespace berth
