// A row of a matrix to a line, which nlohmann-json's own layouts do not give.

#include <iterator>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/topology.hpp"
#include "berth/model/text.hpp"

namespace berth {
namespace {

/// A file's name need not be UTF-8.
std::string quoted(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// "[a, b, c]", of what `append` adds to `text` for each number below `count`.
template <class Append>
void append_list(std::string& text, std::size_t count, Append append, bool one_a_line = false) {
  text += '[';
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0) text += one_a_line ? "," : ", ";
    if (one_a_line) text += "\n    ";
    append(i);
  }
  text += one_a_line && count > 0 ? "\n  ]" : "]";
}

}  // namespace

std::string topology_json(const LinkGraph& graph) {
  std::string text = fmt::format("{{\n  \"version\": {},\n  \"name\": {},\n  \"switched\": {}",
                                 kTopologyVersion, quoted(graph.name), graph.switched);
  const auto out = std::back_inserter(text);
  const auto append_matrix = [&](std::string_view key, auto append) {
    fmt::format_to(out, ",\n  \"{}\": ", key);
    const auto append_row = [&](std::size_t a) {
      append_list(text, graph.gpus, [&](std::size_t b) { append(graph.link(a, b), a == b); });
    };
    append_list(text, graph.gpus, append_row, /*one_a_line=*/true);
  };
  append_matrix("links", [&](const Link& link, bool is_self) {
    fmt::format_to(out, "\"{}\"", is_self ? "X" : name_of(link));
  });
  append_matrix("bandwidth",
                [&](const Link& link, bool) { text += fmt::to_string(link.bandwidth); });

  text += ",\n  \"numa_nodes\": ";
  append_list(text, graph.gpus, [&](std::size_t gpu) {
    const auto node = gpu < graph.numa_nodes.size() ? graph.numa_nodes[gpu] : std::nullopt;
    text += node ? fmt::to_string(*node) : "null";
  });
  text += ",\n  \"nics\": ";
  const auto append_nic = [&](std::size_t i) {
    const Nic& nic = graph.nics[i];
    fmt::format_to(out, R"({{"name": {}, "paths": )", quoted(nic.name));
    append_list(text, nic.paths.size(), [&](std::size_t gpu) {
      fmt::format_to(out, "\"{}\"", name_of(nominal_link(nic.paths[gpu])));
    });
    text += '}';
  };
  append_list(text, graph.nics.size(), append_nic, /*one_a_line=*/true);
  return text + "\n}\n";
}

}  // namespace berth
