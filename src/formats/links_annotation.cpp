#include "berth/formats/links_annotation.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/topology.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

constexpr std::string_view kAnnotationVersion = "v1";

}  // namespace

std::string links_annotation(const LinkGraph& graph, std::span<const std::string> ids) {
  nlohmann::json topology = nlohmann::json::parse(topology_json(graph));
  topology.erase("version");
  topology.erase("name");
  const auto is_nominal = [](const Link& link) {
    return link == nominal_link(link.path, link.lanes);
  };
  if (std::ranges::all_of(graph.links, is_nominal)) topology.erase("bandwidth");
  if (graph.nics.empty()) topology.erase("nics");
  if (std::ranges::all_of(ids, &std::string::empty)) ids = {};
  return fmt::format("{};{};{}", kAnnotationVersion, fmt::join(ids, ","), topology.dump());
}

AnnotatedLinks split_links_annotation(std::string_view text) {
  text = trimmed(text);
  // A name alone fits in a label too.
  if (text.find_first_of(";{[\n") == std::string_view::npos) return {.topology = text};
  if (trimmed(take_until(text, ';')) != kAnnotationVersion) {
    throw BadValue(
        fmt::format("does not start with \"{};\"; make it with this version's berth "
                    "place --print-annotation",
                    kAnnotationVersion));
  }
  std::string_view ids = trimmed(take_until(text, ';'));
  AnnotatedLinks parts{.topology = trimmed(text)};
  if (!ids.empty()) parts.ids.resize(std::ranges::count(ids, ',') + 1);
  for (std::string_view& id : parts.ids) id = trimmed(take_until(ids, ','));
  return parts;
}

std::shared_ptr<const LinkGraph> read_annotated_topology(std::string_view topology) {
  if (topology.starts_with('{')) {
    try {
      return std::make_shared<LinkGraph>(parse_topology_json("annotated", topology));
    } catch (const InputError& error) {
      std::string_view fault = error.what();
      take_until(fault, ' ');
      throw BadValue(fmt::format("cannot be read: {}", fault));
    }
  }
  if (const Machine* machine = find_machine(topology)) return machine->links();
  throw BadValue(fmt::format("has {}, which is no built-in machine; {}", echo(topology),
                             suggest(topology, machine_names())));
}

}  // namespace berth
