#include "berth/formats/topology_shelf.hpp"

#include <tuple>

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/topology.hpp"

namespace berth {
namespace {

/// Sixteen machines of the largest size, which take 256 MiB.
constexpr std::size_t kMaxLinks = std::size_t{1} << 24;

auto contents(const LinkGraph& graph) {
  return std::tie(graph.links, graph.switched, graph.numa_nodes, graph.nics);
}

std::size_t hash_of(const LinkGraph& graph) {
  std::size_t hash = 0;
  for (const Link& link : graph.links) hash = absl::HashOf(hash, link.bandwidth);
  for (const auto& node : graph.numa_nodes) hash = absl::HashOf(hash, node.value_or(-1));
  for (const Nic& nic : graph.nics) hash = absl::HashOf(hash, nic.name, nic.paths);
  return hash;
}

}  // namespace

const std::shared_ptr<const LinkGraph>& TopologyShelf::find(std::string_view file_or_name) {
  std::shared_ptr<const LinkGraph>& graph = by_text_[to_absl(file_or_name)];
  if (!graph) graph = first_like(load(file_or_name));
  return graph;
}

std::shared_ptr<const LinkGraph> TopologyShelf::load(std::string_view file_or_name) const {
  if (const Machine* machine = find_machine(file_or_name)) return machine->links();
  if (std::optional<LinkGraph> graph = read_topology_file(file_or_name, folder_)) {
    return std::make_shared<const LinkGraph>(std::move(*graph));
  }
  throw BadValue(fmt::format("is no built-in machine, and there is no file {}; {}",
                             (folder_ / file_or_name).native(),
                             suggest(file_or_name, machine_names())));
}

std::shared_ptr<const LinkGraph> TopologyShelf::first_like(std::shared_ptr<const LinkGraph> graph) {
  std::vector<std::shared_ptr<const LinkGraph>>& similar = by_hash_[hash_of(*graph)];
  for (const auto& known : similar) {
    if (contents(*known) == contents(*graph)) return known;
  }
  links_ += graph->links.size();
  if (links_ > kMaxLinks) {
    throw BadValue(
        fmt::format("takes the cluster over {} pairs of GPUs in different topologies; "
                    "let like nodes name one file",
                    kMaxLinks));
  }
  return similar.emplace_back(std::move(graph));
}

}  // namespace berth
