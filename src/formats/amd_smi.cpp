// `rocm-smi --showtopo` and `amd-smi topology`, which print the same square tables under other
// titles. Only that of link types is needed; the rest refine it.

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/paste.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"

namespace berth {
namespace {

constexpr std::string_view kCopyAllOfAmd =
    "copy the whole output of rocm-smi --showtopo or amd-smi topology, unwrapped";

/// The driver's weight for each XGMI link on a route, and for PCIe to a CPU and down again.
constexpr int kXgmiWeight = 15;
constexpr int kOneCpuWeight = 40;
/// "Hops" is 1 for any XGMI route, however long, 2 through one NUMA node and 3 through two.
constexpr int kOneCpuHops = 2;

enum Quantity : std::uint8_t { kType, kWeight, kHops, kBandwidth };

/// Squashed, in the order of `Quantity`.
constexpr std::array kTitles{"linktypebetweentwogpus linktypetable",
                             "weightbetweentwogpus weighttable", "hopsbetweentwogpus hopstable",
                             "bandwidth numabwtable"};

/// Of a squashed line.
std::optional<std::size_t> title_of(std::string_view key) {
  const auto* const title =
      std::ranges::find_if(kTitles, [&](const char* titles) { return is_one_of(key, titles); });
  return title == kTitles.end() ? std::nullopt
                                : std::optional<std::size_t>(title - kTitles.begin());
}

class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  /// The next that is more than a rule; empty at the end.
  std::string_view next() {
    while (!rest_.empty()) {
      const std::string_view line = take_line(rest_);
      ++number_;
      if (has_words(line)) return line;
    }
    return {};
  }
  std::size_t number() const { return number_; }

 private:
  std::string_view rest_;
  std::size_t number_ = 0;
};

struct Square {
  /// "GPU0", or a PCI address. Empty if the table is absent.
  std::vector<std::string_view> labels{};
  std::vector<std::string_view> cells{};
  std::vector<std::size_t> lines{};
};

/// Refuses the text if the row of `label` is not the next line, but comes before the next table.
void check_unwrapped(std::string_view file, Lines lines, std::string_view label,
                     std::span<const std::string_view> labels) {
  std::optional<std::size_t> stray;
  for (std::string_view line; !(line = lines.next()).empty();) {
    std::string_view cells = line;
    const std::string_view first = take_cell(cells);
    if (first == label && stray) refuse({file, *stray}, kWrapped);
    if (std::ranges::count(labels, first) > 0 || title_of(squashed(line))) return;
    if (!stray) stray = lines.number();
  }
}

Square read_square(std::string_view file, Lines& lines) {
  Square square;
  std::string_view line = lines.next();
  for (std::string_view cell; !(cell = take_cell(line)).empty();) {
    if (!is_digit(cell.back())) continue;
    square.labels.push_back(cell);
    check_gpus({file, lines.number()}, square.labels.size());
  }
  if (square.labels.empty()) {
    refuse({file, lines.number()},
           fmt::format("the table is truncated: it has no header; {}", kCopyAllOfAmd));
  }
  check_unwrapped(file, lines, square.labels.front(), square.labels);
  for (std::size_t row = 0; row < square.labels.size(); ++row) {
    const std::string_view label = square.labels[row];
    line = lines.next();
    const Location where{file, lines.number(), label};
    if (take_cell(line) != label) {
      refuse(where, fmt::format("the table is truncated: this GPU has no row; {}", kCopyAllOfAmd));
    }
    if (row + 1 < square.labels.size())
      check_unwrapped(file, lines, square.labels[row + 1], square.labels);
    square.lines.push_back(where.line);
    for (const std::string_view peer : square.labels) {
      if (!square.cells.emplace_back(take_cell(line)).empty()) continue;
      refuse(where,
             fmt::format("the row is truncated: it ends before {}; {}", echo(peer), kCopyAllOfAmd));
    }
    if (!take_cell(line).empty()) {
      refuse(where, fmt::format("the row is longer than the header; {}", kCopyAllOfAmd));
    }
  }
  return square;
}

/// "50000-200000": of one link and of all between a pair, in MB/s each way. "0-0" if there is none.
std::optional<Link> stated_link(std::string_view cell) {
  const std::optional<double> one = plain_integer(take_until(cell, '-'));
  const std::optional<double> all = plain_integer(cell);
  if (!one || !all || *one == 0 || *all < *one) return std::nullopt;
  const double lanes = *all / *one;
  const double bandwidth = 2 * *all / 1000;
  if (lanes > kMaxLanes || bandwidth > kMaxBandwidth) return std::nullopt;
  return Link{Path::kXgmi, static_cast<int>(lanes), bandwidth};
}

class Tables {
 public:
  explicit Tables(std::string_view file) : file_(file) {}

  void read(Lines& lines) {
    for (std::string_view line; !(line = lines.next()).empty();) {
      const std::string key = squashed(line);
      const std::optional<std::size_t> title = title_of(key);
      if (!title) {
        read_numa_node(line, key);
        continue;
      }
      const Location where{file_, lines.number()};
      Square& square = squares_.at(*title);
      if (!square.labels.empty()) refuse(where, "this table is given twice; give one machine's");
      square = read_square(file_, lines);
      if (labels_.empty()) labels_ = square.labels;
      if (labels_ != square.labels) {
        refuse(where, "this table has other GPUs than the first; give one machine's tables");
      }
    }
  }

  std::optional<LinkGraph> graph() const {
    if (labels_.empty()) return std::nullopt;
    const Square& types = squares_[kType];
    if (types.labels.empty()) {
      refuse({file_}, fmt::format("there is no table of link types; {}", kCopyAllOfAmd));
    }
    LinkGraph graph = blank_graph({file_}, labels_.size());
    // Some drivers have 0-0 throughout, which then says nothing.
    const bool has_bandwidths =
        std::ranges::any_of(squares_[kBandwidth].cells,
                            [](std::string_view cell) { return stated_link(cell).has_value(); });
    for (std::size_t pair = 0; pair < graph.links.size(); ++pair) {
      const std::size_t row = pair / labels_.size();
      const std::string_view type = types.cells[pair];
      if (row == pair % labels_.size()) continue;
      if (!is_one_of(type, "xgmi pcie")) {
        refuse({file_, types.lines[row], labels_[row]},
               fmt::format("has {} where XGMI or PCIE should be; {}", echo(type), kCopyAllOfAmd));
      }
      graph.links[pair] =
          is_one_of(type, "pcie") ? pcie_link(pair) : xgmi_link(pair, has_bandwidths);
    }
    check_symmetry(graph, [&](std::size_t gpu) { return Location{file_, types.lines[gpu]}; });
    for (const auto& [gpu, node] : numa_nodes_) {
      if (gpu < graph.gpus) graph.numa_nodes[gpu] = node;
    }
    return graph;
  }

 private:
  /// "GPU[3] : (Topology) Numa Node: 1". The key has lost the sign of the -1 that means none.
  void read_numa_node(std::string_view line, std::string_view key) {
    const std::optional<int> gpu = take(key, "gpu") ? take_index(key) : std::nullopt;
    if (!gpu || !take(key, "topologynumanode") || line.find('-') != std::string_view::npos) return;
    if (const std::optional<int> node = take_index(key)) numa_nodes_.emplace_back(*gpu, *node);
  }

  std::optional<int> number(Quantity quantity, std::size_t pair) const {
    const std::vector<std::string_view>& cells = squares_.at(quantity).cells;
    std::string_view cell = cells.empty() ? "" : cells[pair];
    return take_index(cell);
  }

  /// The tools do not show PCIe switches, so no path is known to be better than NODE.
  Link pcie_link(std::size_t pair) const {
    const std::optional<int> hops = number(kHops, pair);
    const std::optional<int> weight = number(kWeight, pair);
    const bool is_near = hops ? *hops <= kOneCpuHops : weight && *weight <= kOneCpuWeight;
    return nominal_link(is_near ? Path::kNode : Path::kSys);
  }

  Link xgmi_link(std::size_t pair, bool has_bandwidths) const {
    const int weight = number(kWeight, pair).value_or(0);
    if (has_bandwidths) {
      if (const std::optional<Link> link = stated_link(squares_[kBandwidth].cells[pair]))
        return *link;
    } else if (weight <= kXgmiWeight) {
      return nominal_link(Path::kXgmi);
    }
    // A route through other GPUs has no wires of its own, and loads each link on its way.
    return {.bandwidth = kXgmiLane / std::max(weight / kXgmiWeight, 2)};
  }

  std::string_view file_;
  std::array<Square, kTitles.size()> squares_{};
  std::vector<std::string_view> labels_;
  std::vector<std::pair<int, int>> numa_nodes_;
};

}  // namespace

std::optional<LinkGraph> parse_amd_smi(std::string_view file, std::string_view text) {
  Lines lines(text);
  Tables tables(file);
  tables.read(lines);
  return tables.graph();
}

}  // namespace berth
