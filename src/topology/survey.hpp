#pragma once

#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "berth/topology/proximity.hpp"
#include "berth/topology/ring.hpp"
#include "berth/topology/walks.hpp"

namespace berth {

/// Proposes sets of GPUs on a machine that is too large for an `Atlas`. It works on groups of
/// twins, since only the number taken from each changes a set's links.
class Survey {
 public:
  /// `lost` is the bandwidth of all links between free GPUs that have an end in `gpus`.
  using Propose = absl::FunctionRef<void(GpuSpan gpus, double lost)>;

  explicit Survey(const LinkGraph& graph);

  /// The same for all sets that differ only by twins.
  GpuList canonical(GpuSpan gpus);

  /// Returns whether it proposed every way to take `count`, and not just those that it grew from a
  /// few seeds. `proximity` picks among twins.
  bool propose(GpuSpan free, int count, Proximity& proximity, Propose propose);

 private:
  struct Part {
    std::size_t group;
    int count;

    auto operator<=>(const Part&) const = default;
  };
  using Parts = absl::InlinedVector<Part, 8>;
  struct Seed {
    std::size_t group;
    /// Of its link to the last of the nearest GPUs that would make up the count.
    float reach;
  };

  std::span<const float> row(std::size_t group) const {
    return std::span(bandwidths_).subspan(group * members_.size(), members_.size());
  }
  int free_in(std::size_t group) const { return static_cast<int>(free_[group].size()); }
  void set_free(GpuSpan free);
  bool list_all(Parts& parts, std::size_t first_group, int count, int free);
  Seed seed_at(std::size_t group, int count) const;
  void grow_some(int count);
  void grow(Seed seed, int count, bool thrifty);
  void walk_some(GpuSpan free, int count);
  void add(Parts parts);
  double within(const Parts& parts) const;
  double lost(const Parts& parts) const;

  Walks walks_;
  GpuList group_of_;
  std::vector<GpuList> members_;
  /// Between groups, row by row. The diagonal is between two members of one.
  std::vector<float> bandwidths_;
  /// For each group, all groups by falling bandwidth.
  std::vector<GpuList> nearest_;

  // The rest are of the question in hand.

  /// By group.
  std::vector<GpuList> free_;
  /// From one member to all other free GPUs.
  std::vector<float> degrees_;
  std::vector<Parts> sets_;
  std::size_t most_sets_ = 0;
};

}  // namespace berth
