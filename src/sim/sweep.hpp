#pragma once

// How many nodes keep waits short enough.

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "berth/sim/experiment.hpp"

namespace berth {

struct WaitFigure {
  std::string_view name;
  std::optional<double> Outcome::* seconds;
};

std::span<const WaitFigure> wait_figures();

/// A size is enough if it drops no job and the figure is at most `limit`.
struct WaitGoal {
  const WaitFigure* figure = nullptr;
  Time limit{};
};

/// What one size came to, as means over the runs.
struct Trial {
  Share gpus{};
  /// Nothing if no job started.
  std::optional<double> wait_seconds{};
  double dropped = 0;
  double never_fit = 0;
  bool is_enough = false;

  bool operator==(const Trial&) const = default;
};

/// A wait can grow when a node is added, so this many sizes on each side of an answer are tried.
inline constexpr std::size_t kNeighbours = 3;

struct Search {
  /// By number of nodes.
  std::map<std::size_t, Trial> trials{};
  /// The size after the largest that was not enough, unless the search gave up there.
  std::optional<std::size_t> answer{};
};

/// Starts at `first` nodes, and gives up if `most` are not enough. `judge` is called from many
/// threads, but for the same sizes however many there are.
Search search_sizes(std::size_t first, std::size_t most,
                    const std::function<Trial(std::size_t nodes)>& judge);

/// A search for each of the experiment's policies, over clusters with the mix of nodes of
/// `cluster`. The experiment must let jobs wait, and have no observer.
std::vector<Search> sweep(const Cluster& cluster, const Workload& workload,
                          const Experiment& experiment, const WaitGoal& goal);

}  // namespace berth
