#include "berth/topology/survey.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "berth/topology/atlas.hpp"
#include "berth/topology/twins.hpp"

namespace berth {
namespace {

/// How many sets may be tried one by one. One board is worth some milliseconds; on anything larger
/// the budget is that of growing the seeds.
constexpr std::size_t kMostSetsOnBoard = 2048;
constexpr std::size_t kMostSets = 16;
/// Past that budget: seeds that leave the most, seeds that reach the best, and rings found by
/// walking.
constexpr std::size_t kThriftySeeds = 2;
constexpr std::size_t kWideSeeds = 2;
constexpr std::size_t kWalkedSets = 6;

void add_times(std::vector<float>& sums, std::span<const float> row, int times) {
  for (std::size_t i = 0; i < row.size(); ++i) sums[i] += static_cast<float>(times) * row[i];
}

}  // namespace

Survey::Survey(const LinkGraph& graph) : walks_(graph) {
  GpuList all(graph.gpus);
  std::iota(all.begin(), all.end(), 0);
  const GpuList twins = first_twins(graph, all);
  for (const auto gpu : all) {
    group_of_.push_back(twins[gpu] == gpu ? members_.size() : group_of_[twins[gpu]]);
    if (twins[gpu] == gpu) members_.emplace_back();
    members_[group_of_[gpu]].push_back(gpu);
  }
  for (const GpuList& from : members_) {
    for (const GpuList& to : members_) {
      bandwidths_.push_back(static_cast<float>(graph.link(from.front(), to.back()).bandwidth));
    }
  }
  all.resize(members_.size());
  for (const auto group : all) {
    std::ranges::stable_sort(nearest_.emplace_back(all), std::greater{},
                             [links = row(group)](auto other) { return links[other]; });
  }
  free_.resize(members_.size());
}

void Survey::set_free(GpuSpan free) {
  for (GpuList& gpus : free_) gpus.resize(0);
  for (const auto gpu : free) free_[group_of_[gpu]].push_back(gpu);
}

GpuList Survey::canonical(GpuSpan gpus) {
  set_free(gpus);
  GpuList firsts;
  for (std::size_t group = 0; group < free_.size(); ++group) {
    firsts.insert(firsts.end(), members_[group].begin(), members_[group].begin() + free_in(group));
  }
  return firsts;
}

bool Survey::propose(GpuSpan free, int count, Proximity& proximity, Propose propose) {
  set_free(free);
  degrees_.assign(free_.size(), 0);
  for (std::size_t group = 0; group < free_.size(); ++group) {
    if (free_in(group) == 0) continue;
    add_times(degrees_, row(group), free_in(group));
    degrees_[group] -= row(group)[group];
  }
  most_sets_ = group_of_.size() <= Atlas::kMostGpus ? kMostSetsOnBoard : kMostSets;
  // A single GPU has no ring to work out.
  if (count == 1) most_sets_ = free.size();
  sets_.clear();
  Parts none;
  const bool is_all = list_all(none, 0, count, static_cast<int>(free.size()));
  if (!is_all) {
    grow_some(count);
    walk_some(free, count);
  }
  for (const Parts& parts : sets_) {
    GpuList gpus;
    for (const Part& part : parts) proximity.pick(free_[part.group], part.count, gpus);
    propose(gpus, lost(parts));
  }
  return is_all;
}

/// Lists each way to add `count` to `parts`, of the `free` in the groups from `first_group` on.
/// Returns false on passing the budget.
// NOLINTNEXTLINE(misc-no-recursion): a level for each group taken from.
bool Survey::list_all(Parts& parts, std::size_t first_group, int count, int free) {
  if (count == 0) {
    sets_.push_back(parts);
    return sets_.size() <= most_sets_;
  }
  for (std::size_t group = first_group; free >= count; ++group) {
    free -= free_in(group);
    for (int taken = std::min(count, free_in(group)); taken >= std::max(count - free, 1); --taken) {
      parts.push_back({group, taken});
      if (!list_all(parts, group + 1, count - taken, free)) return false;
      parts.pop_back();
    }
  }
  return true;
}

Survey::Seed Survey::seed_at(std::size_t group, int count) const {
  const auto* last = std::ranges::find_if(nearest_[group], [&](std::size_t other) {
    count -= free_in(other) - (other == group ? 1 : 0);
    return count <= 1;
  });
  return {group, row(group)[*last]};
}

void Survey::grow_some(int count) {
  std::vector<Seed> seeds;
  seeds.reserve(free_.size());
  for (std::size_t group = 0; group < free_.size(); ++group) {
    if (free_in(group) > 0) seeds.push_back(seed_at(group, count));
  }
  sets_.clear();
  const auto grow_first = [&](std::size_t most, bool thrifty, auto rank) {
    const auto first = std::span(seeds).first(std::min(most, seeds.size()));
    std::ranges::partial_sort(seeds, seeds.begin() + std::ssize(first), {}, rank);
    for (const Seed& seed : first) grow(seed, count, thrifty);
  };
  grow_first(kWideSeeds, false, [&](const Seed& seed) {
    return std::tuple(-seed.reach, degrees_[seed.group], seed.group);
  });
  grow_first(kThriftySeeds, true, [&, enough = kRingTie * seeds.front().reach](const Seed& seed) {
    return std::tuple(seed.reach < enough, degrees_[seed.group], seed.group);
  });
}

/// Adds the group with the most bandwidth to those taken or, if `thrifty`, the one within the
/// seed's reach that loses the least.
void Survey::grow(Seed seed, int count, bool thrifty) {
  std::vector<float> merits(free_.size());
  for (std::size_t group = 0; group < free_.size(); ++group) {
    const bool is_far = thrifty && row(seed.group)[group] < kRingTie * seed.reach;
    if (thrifty) merits[group] = -degrees_[group];
    if (free_in(group) == 0 || is_far) merits[group] = -HUGE_VALF;
  }
  Parts parts;
  for (std::size_t group = seed.group; count > 0;
       group = std::ranges::max_element(merits) - merits.begin()) {
    const int taken = std::min(count, free_in(group));
    parts.push_back({group, taken});
    count -= taken;
    add_times(merits, row(group), taken);
    merits[group] = -HUGE_VALF;
  }
  add(std::move(parts));
}

/// Of the rings that walking finds, adds those with the largest pair sums.
void Survey::walk_some(GpuSpan free, int count) {
  std::vector<std::pair<double, Parts>> found;
  for (const GpuList& gpus : walks_.rings(free, count)) {
    Parts parts;
    for (const auto gpu : gpus) {
      auto* part = std::ranges::find(parts, group_of_[gpu], &Part::group);
      ++(part == parts.end() ? parts.emplace_back(Part{group_of_[gpu], 0}) : *part).count;
    }
    found.emplace_back(-within(parts), parts);
  }
  std::ranges::sort(found);
  found.resize(std::min(found.size(), kWalkedSets));
  for (auto& [rank, parts] : found) add(std::move(parts));
}

void Survey::add(Parts parts) {
  std::ranges::sort(parts);
  if (std::ranges::find(sets_, parts) == sets_.end()) sets_.push_back(std::move(parts));
}

double Survey::within(const Parts& parts) const {
  double twice = 0;
  for (const auto& [group, count] : parts) {
    double of_one = -row(group)[group];
    for (const Part& other : parts) of_one += other.count * double{row(group)[other.group]};
    twice += count * of_one;
  }
  return twice / 2;
}

double Survey::lost(const Parts& parts) const {
  // A link within the set is in the degrees of both its ends.
  double lost = -within(parts);
  for (const auto& [group, count] : parts) lost += count * double{degrees_[group]};
  return lost;
}

}  // namespace berth
