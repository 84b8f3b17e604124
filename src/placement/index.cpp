#include "berth/placement/index.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

namespace berth {

/// Finds a cohort by its state, without keeping a second copy of the state.
struct Index::Lookup {
  struct Entry {
    std::size_t hash;
    CohortId id;
  };
  struct Probe {
    std::size_t hash;
    const NodeState* state;
  };
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(const auto& key) const { return key.hash; }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(Entry a, Entry b) const { return a.id == b.id; }
    bool operator()(Entry a, Probe b) const { return (*cohorts)[a.id].state == *b.state; }

    const IdVector<CohortId, Cohort>* cohorts;
  };

  explicit Lookup(const IdVector<CohortId, Cohort>& cohorts) : entries(0, {}, {&cohorts}) {}

  absl::flat_hash_set<Entry, Hash, Equal> entries;
  IdVector<CohortId, std::size_t> hash_of;
};

Index::Index(std::size_t nodes)
    : cohort_of_(nodes, kUnfiled),
      listed_at_(nodes),
      listed_in_(nodes),
      lookup_(std::make_unique<Lookup>(cohorts_)) {}

Index::~Index() = default;

void Index::update(NodeId node, const NodeState& state) {
  // The set's own element moves from one cohort to the next, so nothing is allocated.
  auto member = cohort_of_[node] == kUnfiled ? std::set{node}.extract(node) : leave(node);
  Cohort& cohort = cohort_for(state);
  const bool leads = cohort.nodes.empty() || node < cohort.first();
  if (leads && !cohort.nodes.empty()) withdraw(cohort);
  cohort.nodes.insert(std::move(member));
  cohort_of_[node] = cohort.id;
  if (leads) list(cohort);
}

std::set<NodeId>::node_type Index::leave(NodeId node) {
  Cohort& cohort = cohorts_[cohort_of_[node]];
  if (node != cohort.first()) return cohort.nodes.extract(node);
  withdraw(cohort);
  auto member = cohort.nodes.extract(cohort.nodes.begin());
  if (cohort.nodes.empty()) {
    lookup_->entries.erase(Lookup::Entry{lookup_->hash_of[cohort.id], cohort.id});
    unused_.push_back(cohort.id);
  } else {
    list(cohort);
  }
  return member;
}

Cohort& Index::cohort_for(const NodeState& state) {
  const std::size_t hash = absl::HashOf(state);
  const auto entry = lookup_->entries.lazy_emplace(Lookup::Probe{hash, &state}, [&](auto make) {
    if (unused_.empty()) unused_.push_back(cohorts_.add({}));
    const CohortId id = unused_.back();
    unused_.pop_back();
    cohorts_[id].id = id;
    cohorts_[id].born = ++now_;
    cohorts_[id].state = state;
    lookup_->hash_of.reach(id) = hash;
    make(Lookup::Entry{hash, id});
  });
  return cohorts_[entry->id];
}

std::size_t Index::shelf_for(int whole, Share largest_hole) {
  if (largest_hole < kWholeGpu) return static_cast<std::size_t>((4 * largest_hole) / kWholeGpu);
  return 3 + std::clamp<std::size_t>(std::bit_width(static_cast<unsigned>(whole)), 1, 4);
}

Index::Shelf& Index::shelf_of(const Cohort& cohort) {
  if (cohort.state.fenced) return shelves_.back();
  return shelves_[shelf_for(cohort.state.whole, cohort.state.largest_hole())];
}

void Index::list(const Cohort& cohort) {
  const NodeState& state = cohort.state;
  std::vector<Listing>& listings = shelf_of(cohort).listings;
  listed_at_[cohort.first()] = ++now_;
  listed_in_[cohort.first()] = static_cast<std::uint32_t>(listings.size());
  listings.push_back({now_, std::max(state.free.cpu, {}), std::max(state.free.memory, {}),
                      state.largest_hole(), state.whole, state.pool, cohort.id, cohort.first()});
}

void Index::withdraw(const Cohort& cohort) {
  auto& [listings, withdrawn] = shelf_of(cohort);
  listings[listed_in_[cohort.first()]].whole = Listing::kWithdrawn;
  listed_at_[cohort.first()] = 0;
  // Sweeping when a fifth is dead costs five steps a withdrawal, and keeps searches short.
  if (5 * ++withdrawn < listings.size()) return;
  std::erase_if(listings, [](const Listing& l) { return l.whole == Listing::kWithdrawn; });
  withdrawn = 0;
  for (std::uint32_t i = 0; i < listings.size(); ++i) listed_in_[listings[i].node] = i;
}

}  // namespace berth
