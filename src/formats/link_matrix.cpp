#include "berth/formats/link_matrix.hpp"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "berth/formats/text.hpp"
#include "berth/model/cluster.hpp"
#include "berth/model/text.hpp"

namespace berth {
namespace {

/// Of the H100 and the B200.
constexpr int kMostLanesOfAGpu = 18;

/// SOC is the SYS of old drivers, and PSB the switch on a card of two GPUs.
constexpr std::array<std::pair<std::string_view, Path>, 9> kPathNames{{{"NV", Path::kNvLink},
                                                                       {"SYS", Path::kSys},
                                                                       {"NODE", Path::kNode},
                                                                       {"PIX", Path::kPix},
                                                                       {"PXB", Path::kPxb},
                                                                       {"PHB", Path::kPhb},
                                                                       {"SOC", Path::kSys},
                                                                       {"PSB", Path::kPix},
                                                                       {"XGMI", Path::kXgmi}}};

constexpr bool is_gap(char c) {
  return c <= ' ' || c > '~' || c == '|' || c == ',' || c == ';' || c == '"' || c == '\'' ||
         c == '`' || c == '*';
}

std::string in_words(const Link& link) {
  if (link.path == Path::kUnstated) return fmt::format("{} GB/s", link.bandwidth);
  if (link == nominal_link(link.path, link.lanes)) return name_of(link);
  return fmt::format("{} at {} GB/s", name_of(link), link.bandwidth);
}

}  // namespace

void skip_gap(std::string_view& line) { take_while(line, is_gap); }

std::string_view take_cell(std::string_view& line, bool keep_commas) {
  keep_commas |= take_while(line, is_gap).ends_with('"');
  return take_while(line, [&](char c) { return !is_gap(c) || (keep_commas && c == ','); });
}

bool take_word(std::string_view& text, std::string_view word) {
  const auto same = [](char a, char b) { return absl::ascii_toupper(a) == b; };
  if (!std::ranges::equal(text.substr(0, word.size()), word, same)) return false;
  text.remove_prefix(word.size());
  return true;
}

std::optional<int> take_index(std::string_view& text) {
  std::string_view rest = text;
  const std::optional<double> number = plain_integer(take_while(rest, is_digit));
  if (!number || *number > kMaxIndex) return std::nullopt;
  text = rest;
  return static_cast<int>(*number);
}

std::optional<Link> take_link(std::string_view& text) {
  const char initial = text.empty() ? ' ' : absl::ascii_toupper(text[0]);
  for (const auto& [name, path] : kPathNames) {
    std::string_view rest = text;
    if (name[0] != initial || !take_word(rest, name)) continue;
    const int lanes = is_fabric(path) ? take_index(rest).value_or(path == Path::kXgmi ? 1 : 0) : 1;
    if (lanes < 1 || lanes > kMaxLanes) return std::nullopt;
    text = rest;
    return nominal_link(path, lanes);
  }
  return std::nullopt;
}

void check_gpus(const Location& where, std::size_t gpus) {
  if (gpus < 1 || gpus > kMaxGpusPerNode) {
    refuse(where, fmt::format("has {} GPUs; give one machine, of 1 to {}", gpus, kMaxGpusPerNode));
  }
}

LinkGraph blank_graph(const Location& where, std::size_t gpus) {
  check_gpus(where, gpus);
  return {.name = std::string(where.file),
          .gpus = static_cast<int>(gpus),
          .links = std::vector<Link>(gpus * gpus),
          .numa_nodes = std::vector<std::optional<int>>(gpus)};
}

void check_symmetry(const LinkGraph& graph, absl::FunctionRef<Location(std::size_t)> row) {
  // A few columns at a time, so that each line of the cache is fetched once.
  constexpr int kBand = 8;
  for (int first = 0; first < graph.gpus; first += kBand) {
    for (int a = first; a < graph.gpus; ++a) {
      for (int b = first; b < std::min(a, first + kBand); ++b) {
        if (graph.link(a, b) == graph.link(b, a)) continue;
        refuse(row(a),
               fmt::format("the matrix is not symmetric: GPU{0} to GPU{1} is {2}, but GPU{1} "
                           "to GPU{0} is {3}; make them the same",
                           a, b, in_words(graph.link(a, b)), in_words(graph.link(b, a))));
      }
    }
  }
}

bool needs_switches(const LinkGraph& graph) {
  for (int a = 0; a < graph.gpus; ++a) {
    int lanes = 0;
    for (int b = 0; b < graph.gpus; ++b) {
      if (graph.link(a, b).path == Path::kNvLink) lanes += graph.link(a, b).lanes;
    }
    if (lanes > kMostLanesOfAGpu) return true;
  }
  return false;
}

}  // namespace berth
