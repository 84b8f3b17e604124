#pragma once

// How the GPUs of a node are linked, so far as the node tells.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "berth/kube/objects/node.hpp"
#include "berth/model/links.hpp"

namespace berth::kube {

/// One GPU, as its driver or HAMi lists it. Any of these may be unknown.
struct ListedGpu {
  std::string_view uuid{};
  std::string_view model{};
  std::string_view bus_id{};
  /// nvidia-smi's.
  std::optional<int> index{};
  bool is_usable = true;
};

/// Takes a node's links from its annotation `berth/links`, or else from HAMi's scores, or else from
/// the built-in machine that it is. docs/links.md has the rules. Nodes that are alike share one
/// graph.
class NodeLinks {
 public:
  NodeLinks();
  NodeLinks(NodeLinks&&) noexcept;
  ~NodeLinks();

  /// `gpus` are all that the node lists; on a node of HAMi's, in its order. The graph is of the
  /// usable ones, in that order. Null if the links are unknown, or it cannot be told which GPU is
  /// which where that matters.
  std::shared_ptr<const LinkGraph> of(const Node& node, std::span<const ListedGpu> gpus);

  /// A few lines on what was stated and could not be used, for the log.
  const std::vector<std::string>& notes() const;

 private:
  struct Memory;

  std::unique_ptr<Memory> memory_;
};

}  // namespace berth::kube
