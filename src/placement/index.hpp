#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "berth/placement/node_state.hpp"

namespace berth {

enum class CohortId : std::uint32_t {};

/// Grows with every change to the index, and never repeats.
using Stamp = std::uint64_t;

/// All the nodes that are in one state. The first of them speaks for the rest.
struct Cohort {
  CohortId id{};
  /// When `id`, which is reused, came to mean this state.
  Stamp born = 0;
  NodeState state{};
  std::set<NodeId> nodes{};

  NodeId first() const { return *nodes.begin(); }
  std::int64_t size() const { return static_cast<std::int64_t>(nodes.size()); }
};

/// Groups nodes by state, and answers "which cohorts that fit this worker are new since I last
/// asked?" in time that follows the answer's size.
///
/// Each cohort has one live listing, renewed whenever its first node changes. Listings stand in
/// order of age on shelves, by how much GPU is free, so a search reads only the recent end of the
/// shelves that could serve it.
class Index {
 public:
  explicit Index(std::size_t nodes);
  ~Index();

  /// Files `node` under `state`, in place of wherever it was.
  void update(NodeId node, const NodeState& state);

  const Cohort& cohort_of(NodeId node) const { return cohorts_[cohort_of_[node]]; }
  std::size_t cohort_count() const { return cohorts_.size() - unused_.size(); }
  Stamp now() const { return now_; }
  /// Whether `node` is still the first of a cohort under the listing made at `stamp`.
  bool is_listed(NodeId node, Stamp stamp) const { return listed_at_[node] == stamp; }

  /// Calls `visit(cohort)` for all cohorts.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const Cohort& cohort : cohorts_) {
      if (!cohort.nodes.empty()) visit(cohort);
    }
  }

  /// Calls `visit(cohort, first node, stamp)` for those that fit `ask`, listed after `since`.
  template <class Visit>
  void for_each_fit(const Ask& ask, Stamp since, Visit visit) const {
    const int whole = ask.gpus() > 1 ? ask.gpus() : 0;
    const Millicores cpu = ask.resources.cpu;
    const Bytes memory = ask.resources.memory;
    const bool has_named = !ask.resources.named.empty();
    for (std::size_t shelf = shelf_for(whole, ask.need->least_share); shelf < kShelves; ++shelf) {
      const std::vector<Listing>& listings = shelves_[shelf].listings;
      for (auto it = listings.rbegin(); it != listings.rend() && it->stamp > since; ++it) {
        if (it->whole < whole || it->cpu < cpu || it->memory < memory ||
            it->largest_hole < ask.share(it->pool)) {
          continue;
        }
        const Cohort& cohort = cohorts_[it->cohort];
        if (has_named && cohort.state.obstacle_to(ask) != Obstacle::kNone) continue;
        visit(cohort, it->node, it->stamp);
      }
    }
  }

  /// Calls `visit(cohort)` for those that are not fenced, roughly the emptiest first, while it
  /// returns true.
  template <class Visit>
  void for_each_emptiest(Visit visit) const {
    for (std::size_t shelf = kShelves; shelf-- > 0;) {
      for (const Listing& listing : shelves_[shelf].listings) {
        if (listing.whole != Listing::kWithdrawn && !visit(cohorts_[listing.cohort])) return;
      }
    }
  }

 private:
  /// Enough of a state to rule most cohorts out without touching them.
  struct Listing {
    static constexpr int kWithdrawn = -1;

    Stamp stamp;
    Millicores cpu;
    Bytes memory;
    Share largest_hole;
    int whole;
    PoolId pool;
    CohortId cohort;
    NodeId node;
  };
  struct Shelf {
    std::vector<Listing> listings;
    std::size_t withdrawn = 0;
  };
  struct Lookup;

  /// Four for the quarters of a GPU, then one each for 1, 2 to 3, 4 to 7, and more whole GPUs.
  static constexpr std::size_t kShelves = 8;
  static constexpr CohortId kUnfiled{~0U};

  static std::size_t shelf_for(int whole, Share largest_hole);
  Shelf& shelf_of(const Cohort& cohort);
  Cohort& cohort_for(const NodeState& state);
  std::set<NodeId>::node_type leave(NodeId node);
  void list(const Cohort& cohort);
  void withdraw(const Cohort& cohort);

  Stamp now_ = 0;
  IdVector<CohortId, Cohort> cohorts_;
  std::vector<CohortId> unused_;
  IdVector<NodeId, CohortId> cohort_of_;
  IdVector<NodeId, Stamp> listed_at_;
  IdVector<NodeId, std::uint32_t> listed_in_;
  /// The one more is for fenced cohorts.
  std::array<Shelf, kShelves + 1> shelves_;
  std::unique_ptr<Lookup> lookup_;
};

}  // namespace berth
