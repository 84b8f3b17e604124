#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>

#include "berth/sim/likeness.hpp"

namespace berth {

/// Exact answers on how one role's workers could sit in a domain of the empty cluster, each of its
/// groups as close as it requires.
class LikeWorkers {
 public:
  /// Whether a node may have just so many of the workers.
  using Allows = absl::FunctionRef<bool(NodeId node, int workers)>;

  /// All must outlive this. `ask` is the role's request in `empty`.
  LikeWorkers(const Network& network, Likeness& likeness, const Ledger& empty, const Role& role,
              const Ask& ask);

  /// How many of them the domain takes.
  std::int64_t room(DomainId domain);
  /// The fewest domains of `level` in `scope` that take them all, if any do.
  std::optional<int> fewest(DomainId scope, int level);
  bool fit(DomainId scope, Allows allows);

 private:
  struct Counts;

  /// At `k`, the most that `k` domains of `level` take. It ends where they take all.
  std::vector<std::int64_t> most_in(DomainId domain, int level);
  Counts possible_in(DomainId domain, Allows allows);
  /// Less those of a group that would be cut in two.
  std::int64_t in_whole_groups(DomainId domain, std::int64_t workers) const;

  const Network& network_;
  Likeness& likeness_;
  const Ledger& empty_;
  const Ask& ask_;
  std::int64_t workers_;
  int group_size_;
  /// Below zero if groups require nothing.
  int group_level_;
};

}  // namespace berth
