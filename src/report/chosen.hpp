#pragma once

#include <span>
#include <string>
#include <vector>

#include "berth/topology/chooser.hpp"

namespace berth {

/// The GPUs that `berth place` chose, and what it chose among.
struct Chosen {
  const LinkGraph& links;
  Objective objective = Objective::kRing;
  Choice choice{};
  std::vector<std::string> reasons{};
  /// By GPU: why it was not free, or empty if it was.
  std::vector<std::string> obstacles{};
  /// In ring order. Empty if they are not known.
  std::vector<std::string> uuids{};
};

/// The choice, the reasons and a picture, for a terminal.
std::string format_text(const Chosen& chosen);

/// One JSON document; docs/place.md lists its keys.
std::string format_json(const Chosen& chosen);

/// At most 16 lines of 80 columns, however many GPUs there are.
std::string draw_links(const Chosen& chosen);

/// A few lines such as "  GPUs 0,3: named by --busy", each after a line break.
std::string list_obstacles(std::span<const std::string> obstacles);

}  // namespace berth
