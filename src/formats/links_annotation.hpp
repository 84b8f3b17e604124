#pragma once

// A machine's links on one line, as the annotation `berth/links` of a Kubernetes node has them:
// "v1;ID,ID,...;TOPOLOGY". docs/links.md has the form.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "berth/model/links.hpp"

namespace berth {

/// `ids` has a UUID, a bus id or nothing for each GPU, or is empty.
std::string links_annotation(const LinkGraph& graph, std::span<const std::string> ids);

/// Views into an annotation. The names differ from node to node, while few topologies do.
struct AnnotatedLinks {
  std::vector<std::string_view> ids{};
  /// JSON, or the name of a built-in machine.
  std::string_view topology{};
};

/// Both throw `BadValue`.
AnnotatedLinks split_links_annotation(std::string_view text);
std::shared_ptr<const LinkGraph> read_annotated_topology(std::string_view topology);

}  // namespace berth
