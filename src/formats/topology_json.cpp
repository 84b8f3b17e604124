#include <algorithm>
#include <iterator>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/topology.hpp"
#include "berth/model/cluster.hpp"
#include "berth/model/input_error.hpp"
#include "berth/model/text.hpp"

namespace berth {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;
/// The largest graph has three lists a GPU and a million values in each of three matrices. The
/// parser has no limits of its own, and takes up to 50 bytes of memory for a byte of text.
constexpr std::ptrdiff_t kMaxContainers = 100'000;
constexpr std::ptrdiff_t kMaxValues = 4'000'000;

Json parse_json(std::string_view file, std::string_view text) {
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > kMaxContainers ||
      std::ranges::count(text, ',') > kMaxValues) {
    refuse({file}, fmt::format("over {} lists or {} values; give one machine, of up to {} GPUs",
                               kMaxContainers, kMaxValues, kMaxGpusPerNode));
  }
  try {
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::parse_error& error) {
    const std::string_view read = text.substr(0, error.byte - 1);
    const auto line = static_cast<std::size_t>(std::ranges::count(read, '\n')) + 1;
    if (read.size() == text.size()) refuse({file, line}, "the JSON is truncated; copy all of it");
    refuse({file, line},
           fmt::format("not valid JSON before {}; mend it there", echo(text.substr(read.size()))));
  } catch (const Json::out_of_range&) {
    refuse({file}, "a number is too large to read; give bandwidths in GB/s");
  }
}

/// The parser keeps no lines, so messages give a value's path: "bandwidth[2][3]".
class Reader {
 public:
  Reader(std::string_view file, const Json& root) : file_(file), root_(root) {}

  LinkGraph graph() && {
    check_keys();
    const Json* links = find("links");
    const Json* bandwidth = root_.is_array() ? &root_ : find("bandwidth");
    if (!links && !bandwidth) fail("bandwidth", "is missing; give a row of GB/s for each GPU");
    const Json& rows = links ? *links : *bandwidth;
    if (!rows.is_array()) fail(links ? "links" : "bandwidth", "is not a list; give a row a GPU");
    graph_ = blank_graph({file_}, rows.size());
    if (links) read_matrix("links", *links, read_link);
    if (bandwidth) read_matrix("bandwidth", *bandwidth, read_bandwidth);
    check_symmetry(graph_, [&](std::size_t) { return Location{file_}; });
    graph_.switched = needs_switches(graph_);
    read_details();
    return std::move(graph_);
  }

 private:
  [[noreturn]] void fail(std::string_view path, std::string_view problem) const {
    throw InputError(fmt::format("{}: {}: {}", file_, path, problem));
  }

  const Json* find(std::string_view key) const {
    const auto found = root_.find(key);
    return found == root_.end() || found->is_null() ? nullptr : &*found;
  }

  /// A file without a version may be another program's, with keys of its own.
  void check_keys() const {
    const Json* version = find("version");
    if (version && *version != kVersion) {
      fail("version", "is not one that this berth reads; write 1, or upgrade");
    }
    if (!root_.is_object()) return;
    const std::vector<std::string_view> keys{"version",   "name",       "switched", "links",
                                             "bandwidth", "numa_nodes", "nics"};
    for (const auto& item : root_.items()) {
      const std::string& key = item.key();
      if (std::ranges::find(keys, key) != keys.end()) continue;
      if (version || near_miss(key, keys)) fail(echo(key), "unknown key; " + suggest(key, keys));
    }
  }

  /// Calls `read`, which may throw `BadValue`, with each GPU and its value.
  template <class Read>
  void read_each(std::string_view path, const Json& list, Read read) {
    if (!list.is_array() || std::cmp_not_equal(list.size(), graph_.gpus)) {
      fail(path, fmt::format("is not a list of {}; give one entry for each GPU", graph_.gpus));
    }
    for (std::size_t gpu = 0; gpu < list.size(); ++gpu) {
      try {
        read(gpu, list[gpu]);
      } catch (const BadValue& problem) {
        fail(fmt::format("{}[{}]", path, gpu), problem.what());
      }
    }
  }

  /// The diagonal is not read: measured matrices have each GPU's memory bandwidth there.
  void read_matrix(std::string_view key, const Json& rows, void (*read)(const Json&, Link&)) {
    read_each(key, rows, [&](std::size_t a, const Json& row) {
      read_each(fmt::format("{}[{}]", key, a), row, [&](std::size_t b, const Json& cell) {
        if (a != b) read(cell, graph_.links[a * graph_.gpus + b]);
      });
    });
  }

  static std::string_view text_of(const Json& value) {
    return value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
  }

  static void read_link(const Json& cell, Link& link) {
    std::string_view text = text_of(cell);
    const std::optional<Link> named = take_word(text, "N/A") ? Link{} : take_link(text);
    if (!named || !text.empty()) {
      throw BadValue(
          R"(is no link; give "NV#", "XGMI#", "PIX", "PXB", "PHB", "NODE", "SYS" or "N/A")");
    }
    link = *named;
  }

  static void read_bandwidth(const Json& cell, Link& link) {
    link.bandwidth = cell.is_number() ? cell.get<double>() : -1;
    if (link.bandwidth < 0 || link.bandwidth > kMaxBandwidth) {
      throw BadValue(fmt::format("is not a number from 0 to {}; give GB/s", kMaxBandwidth));
    }
  }

  std::string name_in(const Json& value, std::string_view path) const {
    if (!value.is_string()) fail(path, "is not text; put it in quotes");
    if (!is_plain_name(text_of(value))) fail(path, kNotAPlainName);
    return std::string(text_of(value));
  }

  void read_details() {
    if (const Json* name = find("name")) graph_.name = name_in(*name, "name");
    if (const Json* switched = find("switched")) {
      if (!switched->is_boolean()) fail("switched", "is not yes or no; write true or false");
      graph_.switched = switched->get<bool>();
    }
    if (const Json* nodes = find("numa_nodes")) {
      read_each("numa_nodes", *nodes, [&](std::size_t gpu, const Json& node) {
        if (node.is_null() || node == -1) return;
        if (!node.is_number_unsigned() || node.get<std::uint64_t>() > kMaxIndex) {
          throw BadValue("is no NUMA node; give its number, or null");
        }
        graph_.numa_nodes[gpu] = node.get<int>();
      });
    }
    if (const Json* nics = find("nics")) read_nics(*nics);
  }

  void read_nics(const Json& nics) {
    if (!nics.is_array() || nics.size() > kMaxNics) {
      fail("nics", fmt::format("is not a list of up to {}; give one entry for each NIC", kMaxNics));
    }
    for (const Json& entry : nics) {
      const std::string path = fmt::format("nics[{}]", graph_.nics.size());
      if (entry.size() != 2 || !entry.contains("name") || !entry.contains("paths")) {
        fail(path, R"(is no NIC; write {"name": "mlx5_0", "paths": ["PIX", "SYS"]})");
      }
      Nic& nic = graph_.nics.emplace_back(Nic{name_in(entry["name"], path + ".name")});
      read_each(path + ".paths", entry["paths"], [&](std::size_t, const Json& cell) {
        Link link;
        read_link(cell, link);
        nic.paths.push_back(link.path);
      });
    }
  }

  std::string_view file_;
  const Json& root_;
  LinkGraph graph_;
};

/// A file's name need not be UTF-8.
std::string quoted(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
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

LinkGraph parse_topology_json(std::string_view file, std::string_view text) {
  const Json root = parse_json(file, text);
  return Reader(file, root).graph();
}

std::string topology_json(const LinkGraph& graph) {
  std::string text = fmt::format("{{\n  \"version\": {},\n  \"name\": {},\n  \"switched\": {}",
                                 kVersion, quoted(graph.name), graph.switched);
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
