#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/formats/recording/node_log.hpp"
#include "berth/kube/serve/translator.hpp"

namespace berth::kube {

/// A pod as a recording has it.
struct Likeness {
  RecordedWorker worker{};
  /// As in `RecordedRole::nodes`. Empty until it is bound.
  std::string place{};
  /// It runs on a recorded node, or might.
  bool is_in_pool = false;
  /// False while its devices cannot be told, as before its claim is made or after that is gone.
  bool is_sure = true;
};

/// It is a part of its node, and takes from what the node has for jobs.
bool is_daemon(const Pod& pod, const Settings& settings);

/// Draws nodes and pods for a recording, on the terrain of one moment. Which nodes a pod may use is
/// judged as if none were cordoned or unwell, since the recording has those times apart.
class Portraitist {
 public:
  /// All that it is given must outlive it. `mirror` is left as it was.
  Portraitist(Mirror& mirror, const Tracker& tracker, const Settings& settings, NodeLog& log);

  const Terrain& terrain() const { return terrain_; }
  /// Whether another must take its place before these are drawn.
  bool is_stale_for(std::span<Unit* const> units);

  /// Those of the pool.
  std::vector<RecordedNode> nodes() const;
  /// The log must have seen the nodes.
  Likeness draw(const Tracked& tracked, Time now);

 private:
  Shape shape_of(const Tracked& tracked, Likeness& likeness);
  void draw_gpus(const Tracked& tracked, const berth::Request& shape, Likeness& likeness);
  std::size_t node_set_of(const Pod& pod, const berth::Request& shape, Time now);

  const Mirror& mirror_;
  const Tracker& tracker_;
  const Settings& settings_;
  NodeLog& log_;
  const std::uint64_t revision_;
  Vocabulary words_;
  const Terrain terrain_;
  Translator translator_;
  /// The string is a node that is in the set whether or not it may be used.
  absl::flat_hash_map<std::tuple<Shared<NodeFilter>, berth::Shared<NodeSet>,
                                 berth::Shared<DeviceOrder>, std::string>,
                      std::size_t>
      sets_;
};

}  // namespace berth::kube
