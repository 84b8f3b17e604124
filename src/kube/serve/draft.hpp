#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "berth/kube/serve/muster.hpp"

namespace berth::kube {

/// Parts a gang's pods into those that make up its minimum, and those beyond it. Earlier pods are
/// taken first, and a sub-group is taken only whole.
class Draft {
 public:
  /// `members` and the gang's pods that have succeeded count already. All that it is given must
  /// outlive it.
  Draft(const Muster& muster, std::span<Tracked* const> members,
        std::span<Tracked* const> candidates);

  /// The fewest that complete the minimum or, if it cannot be completed, all that help.
  const Pods& minimum() const { return minimum_; }

  struct Rest {
    /// Each may start on its own once the minimum runs: one pod, or a whole sub-group.
    std::vector<Pods> batches{};
    /// Their sub-group is not whole, or is one of the batches.
    Pods others{};
  };
  Rest rest() &&;

 private:
  struct Part {
    int size = 0;
    /// Of its pods, those that count and those that are yet to be taken.
    int has = 0;
    int spare = 0;
    std::vector<std::size_t> candidates{};
    bool is_batch = false;
  };

  Part* part_for(const PodGroup& group, const Pod& pod);
  void complete_sub_groups(const PodGroup& group);
  bool take(std::size_t candidate, Pods& into);
  void add(std::size_t candidate, Pods& into);

  std::span<Tracked* const> candidates_;
  std::vector<bool> is_taken_;
  /// Null for a candidate that is in no sub-group.
  std::vector<Part*> part_of_;
  std::map<SubGroup, Part> parts_;
  std::map<std::string_view, int> by_task_;
  int count_ = 0;
  Pods minimum_;
};

}  // namespace berth::kube
