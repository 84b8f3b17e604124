#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <simdjson.h>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

using Value = simdjson::dom::element;

/// Ours are seven. Each of another program's must be checked for being a slip.
constexpr std::size_t kMaxKeys = 1024;

/// simdjson reads a large matrix several times as fast, but does not say where a fault is.
[[noreturn]] void refuse_syntax(std::string_view file, std::string_view text,
                                simdjson::error_code code) {
  using Json = nlohmann::json;
  const auto keep_nothing = [&](int depth, Json::parse_event_t, const Json&) {
    if (std::cmp_less(depth, simdjson::DEFAULT_MAX_DEPTH)) return false;
    refuse({file}, fmt::format("nested over {} deep; flatten it", depth));
  };
  try {
    std::ignore = Json::parse(text, keep_nothing);
  } catch (const Json::parse_error& error) {
    const std::string_view read = text.substr(0, error.byte - 1);
    const auto line = static_cast<std::size_t>(std::ranges::count(read, '\n')) + 1;
    if (read.size() == text.size()) refuse({file, line}, "the JSON is truncated; copy all of it");
    std::string_view rest = text.substr(read.size());
    refuse({file, line}, fmt::format("not valid JSON at {}; mend it there", echo(take_line(rest))));
  } catch (const Json::out_of_range&) {
    code = simdjson::NUMBER_ERROR;
  }
  if (code == simdjson::NUMBER_ERROR)
    refuse({file}, "a number is too large; give bandwidths in GB/s");
  refuse({file}, fmt::format("not valid JSON: {}; mend it", simdjson::error_message(code)));
}

/// Empty for anything else.
std::string_view text_of(Value value) { return value.is_string() ? std::string_view(value) : ""; }

/// Negative for anything else.
double number_of(Value value) { return value.is_number() ? static_cast<double>(value) : -1; }

/// In any letter case and punctuation. Nothing if it is absent or null.
std::optional<Value> find(Value object, std::string_view key) {
  if (!object.is_object()) return std::nullopt;
  for (const auto [name, value] : simdjson::dom::object(object)) {
    if (squashed(name) == squashed(key) && !value.is_null()) return value;
  }
  return std::nullopt;
}

void read_link(Value cell, Link& link) {
  std::string_view text = trimmed(text_of(cell));
  const std::optional<Link> named = take_word(text, "N/A") ? Link{} : take_link(text);
  if (!named || !text.empty()) {
    throw BadValue(
        R"(is no link; give "NV#", "XGMI#", "PIX", "PXB", "PHB", "NODE", "SYS" or "N/A")");
  }
  link = *named;
}

void read_bandwidth(Value cell, Link& link) {
  link.bandwidth = number_of(cell);
  if (link.bandwidth < 0 || link.bandwidth > kMaxBandwidth) {
    throw BadValue(fmt::format("is not a number from 0 to {}; give GB/s, unquoted", kMaxBandwidth));
  }
}

/// The parser keeps no lines, so messages give a value's path: "bandwidth[2][3]".
class Reader {
 public:
  Reader(std::string_view file, Value root) : file_(file), root_(root) {}

  LinkGraph graph() && {
    if (root_.is_object()) check_keys();
    const std::optional<Value> links = find(root_, "links");
    const std::optional<Value> bandwidth = root_.is_array() ? root_ : find(root_, "bandwidth");
    const std::optional<Value> rows = links ? links : bandwidth;
    if (!rows) fail("bandwidth", "is missing; give a row of GB/s for each GPU");
    if (!rows->is_array()) fail(links ? "links" : "bandwidth", "is not a list; give a row a GPU");
    graph_ = blank_graph({file_}, simdjson::dom::array(*rows).size());
    if (links) read_matrix<read_link>("links", *links);
    if (bandwidth) read_matrix<read_bandwidth>("bandwidth", *bandwidth);
    check_symmetry(graph_, [&](std::size_t) { return Location{file_}; });
    read_details();
    return std::move(graph_);
  }

 private:
  [[noreturn]] void fail(std::string_view path, std::string_view problem) const {
    throw InputError(fmt::format("{}: {}: {}", file_, path, problem));
  }

  /// A file without a version may be another program's, with keys of its own.
  void check_keys() const {
    if (simdjson::dom::object(root_).size() > kMaxKeys) {
      refuse({file_}, fmt::format("has over {} keys; keep only those of the topology", kMaxKeys));
    }
    const std::optional<Value> version = find(root_, "version");
    if (version && number_of(*version) != kTopologyVersion) {
      fail("version", "is not one that this berth reads; write the number 1, or upgrade");
    }
    const std::vector<std::string_view> keys{"version",   "name",       "switched", "links",
                                             "bandwidth", "numa_nodes", "nics"};
    std::vector<bool> seen(keys.size());
    for (const auto [key, value] : simdjson::dom::object(root_)) {
      const auto known = std::ranges::find(keys, squashed(key), squashed);
      if (known != keys.end()) {
        if (seen[known - keys.begin()]) fail(*known, "is given twice; keep one");
        seen[known - keys.begin()] = true;
      } else if (version || near_miss(key, keys)) {
        fail(echo(key), "unknown key; " + suggest(key, keys));
      }
    }
  }

  /// Calls `read`, which may throw `BadValue`, with each GPU and its value.
  template <class Read>
  void read_each(std::string_view path, Value list, Read read) {
    if (!list.is_array() || std::cmp_not_equal(simdjson::dom::array(list).size(), graph_.gpus)) {
      fail(path, fmt::format("is not a list of {}; give one entry for each GPU", graph_.gpus));
    }
    std::size_t gpu = 0;
    try {
      for (const Value value : simdjson::dom::array(list)) {
        read(gpu, value);
        ++gpu;
      }
    } catch (const BadValue& problem) {
      fail(fmt::format("{}[{}]", path, gpu), problem.what());
    }
  }

  /// The diagonal is not read: measured matrices have each GPU's memory bandwidth there.
  template <void (*Read)(Value, Link&)>
  void read_matrix(std::string_view key, Value rows) {
    read_each(key, rows, [&](std::size_t a, Value row) {
      read_each(fmt::format("{}[{}]", key, a), row, [&](std::size_t b, Value cell) {
        if (a != b) Read(cell, graph_.links[a * graph_.gpus + b]);
      });
    });
  }

  std::string name_in(Value value, std::string_view path) const {
    if (!value.is_string()) fail(path, "is not text; put it in quotes");
    if (!is_plain_name(text_of(value))) fail(path, kNotAPlainName);
    return std::string(text_of(value));
  }

  void read_details() {
    if (const auto name = find(root_, "name")) graph_.name = name_in(*name, "name");
    const std::optional<Value> switched = find(root_, "switched");
    if (switched && !switched->is_bool()) fail("switched", "is not yes or no; write true or false");
    graph_.switched = switched ? static_cast<bool>(*switched) : needs_switches(graph_);
    if (const auto nodes = find(root_, "numa_nodes")) {
      read_each("numa_nodes", *nodes, [&](std::size_t gpu, Value node) {
        const double number = number_of(node);
        // Linux has -1 for none.
        if (node.is_null() || (node.is_number() && number == -1)) return;
        if (number < 0 || number > kMaxIndex || number != std::floor(number)) {
          throw BadValue("is no NUMA node; give its number, or null");
        }
        graph_.numa_nodes[gpu] = static_cast<int>(number);
      });
    }
    if (const auto nics = find(root_, "nics")) read_nics(*nics);
  }

  void read_nics(Value nics) {
    if (!nics.is_array() || simdjson::dom::array(nics).size() > kMaxNics) {
      fail("nics", fmt::format("is not a list of up to {}; give one entry for each NIC", kMaxNics));
    }
    for (const Value entry : simdjson::dom::array(nics)) {
      const std::string path = fmt::format("nics[{}]", graph_.nics.size());
      const bool has_two = entry.is_object() && simdjson::dom::object(entry).size() == 2;
      const std::optional<Value> name = has_two ? find(entry, "name") : std::nullopt;
      const std::optional<Value> paths = has_two ? find(entry, "paths") : std::nullopt;
      if (!name || !paths) {
        fail(path, R"(is no NIC; write {"name": "mlx5_0", "paths": ["PIX", "SYS"]})");
      }
      Nic& nic = graph_.nics.emplace_back(Nic{name_in(*name, path + ".name")});
      read_each(path + ".paths", *paths, [&](std::size_t, Value cell) {
        Link link;
        read_link(cell, link);
        nic.paths.push_back(link.path);
      });
    }
  }

  std::string_view file_;
  Value root_;
  LinkGraph graph_;
};

}  // namespace

LinkGraph parse_topology_json(std::string_view file, std::string_view text) {
  simdjson::dom::parser parser;
  Value root;
  const simdjson::error_code code = parser.parse(text.data(), text.size()).get(root);
  if (code != simdjson::SUCCESS) refuse_syntax(file, text, code);
  return Reader(file, root).graph();
}

}  // namespace berth
