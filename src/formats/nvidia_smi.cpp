// `nvidia-smi topo -m`, as it is printed and as it is pasted. Tabs get lost or doubled, so cells
// are told apart by what they hold. The GPUs' block must be whole; NICs and affinities may be
// missing, but not garbled.

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/paste.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/text.hpp"

namespace berth {
namespace {

constexpr std::string_view kCopyItAll = "copy the whole output of nvidia-smi topo -m";
/// After a row's links. There are three, and people add a column or two of their own.
constexpr std::size_t kMostLastCells = 64;

/// Removes `line` through its first name such as "GPU3", so that a prompt or a log's prefix is
/// passed over. Those often hold a host's name, such as "gpu01" or "gpu3:".
std::optional<int> take_gpu(std::string_view& line) {
  while (!line.empty()) {
    if (!take_word(line, "GPU")) {
      line.remove_prefix(1);
      continue;
    }
    const bool is_padded = line.size() > 1 && line[0] == '0' && is_digit(line[1]);
    const std::optional<int> number = take_index(line);
    if (number && !is_padded && line.substr(0, 1).find_first_of(":.-_]") != 0) return number;
  }
  return std::nullopt;
}

/// Whether what follows a GPU's name is links, and not words or a row of AMD's or of `topo -p2p`.
bool starts_with_links(std::string_view cells) {
  skip_gap(cells);
  if (!take_word(cells, "X") && !take_link(cells)) return false;
  std::string_view next = cells;
  if (is_one_of(take_cell(next), "ok ns cns gns tns")) return false;
  return cells.empty() || !is_letter(cells[0]) || take_word(cells, "X") || take_link(cells);
}

/// Removes `cell` if `cells` starts with it, and its number does not run on.
bool take_again(std::string_view& cells, std::string_view cell) {
  if (cell.empty() || cells.size() <= cell.size() || is_digit(cells[cell.size()])) return false;
  // So few bytes are not worth the call to memcmp that `take` would make.
  if (std::ranges::mismatch(cell, cells).in1 != cell.end()) return false;
  cells.remove_prefix(cell.size());
  return true;
}

struct Header {
  std::size_t gpus = 0;
  std::vector<std::string> nics{};
  /// Of "CPU Affinity", "NUMA Affinity" and "GPU NUMA ID", which drivers gained in that order.
  std::size_t affinities = 0;
  /// Other headings follow those.
  bool has_extras = false;
  /// A spreadsheet has been at it, and a comma may end a list of CPUs.
  bool has_commas = false;
};

Header to_header(const Location& where, std::string_view line) {
  Header header{.has_commas = line.find(',') != std::string_view::npos};
  for (std::string_view rest = line; const std::optional<int> number = take_gpu(rest);
       line = rest) {
    if (std::cmp_not_equal(*number, header.gpus)) {
      refuse(where, fmt::format("the header has GPU{} where GPU{} should be; {}", *number,
                                header.gpus, kCopyItAll));
    }
    ++header.gpus;
  }
  const std::string parted =
      absl::StrReplaceAll(to_absl(line), {{"NIC", " NIC"}, {"mlx", " mlx"}, {"CPU", " CPU"}});
  std::string_view rest = parted;
  for (std::string_view cell; !(cell = take_cell(rest)).empty();) {
    if (std::string_view word = cell; take_word(word, "CPU")) {
      header.affinities = 1;
    } else if (header.affinities == 0 && is_letter(cell[0]) && is_plain_name(cell)) {
      if (header.nics.size() == kMaxNics)
        refuse(where, fmt::format("over {} NICs; remove some", kMaxNics));
      header.nics.emplace_back(cell);
    } else if (header.affinities > 0 && is_letter(cell[0])) {
      header.has_extras |= !take_word(word, "AFFINITY") && !is_one_of(cell, "numa gpu id");
    }
    for (std::string_view word = cell; header.affinities > 0 && !word.empty();
         word.remove_prefix(word.empty() ? 0 : 1)) {
      if (take_word(word, "NUMA")) ++header.affinities;
    }
  }
  return header;
}

bool is_absent(std::string_view cell) { return is_one_of(cell, "n/a [n/a] - -1"); }

struct Affinity {
  std::optional<int> first{};
  bool is_range = false;
};

/// Of a list such as "0-19,40-59".
Affinity to_affinity(const Location& where, std::string_view heading, std::string_view cell) {
  if (is_absent(cell)) return {};
  std::string_view rest = cell;
  const Affinity affinity{take_index(rest), take(rest, "-")};
  if (!affinity.first || (affinity.is_range && !take_index(rest)) ||
      (!rest.empty() && is_letter(rest[0]))) {
    refuse(where, fmt::format("has {} under {}, where numbers or N/A should be; {}", echo(cell),
                              heading, kCopyItAll));
  }
  return affinity;
}

/// Refuses the text if the first line with words in `below`, which follows line `above`, passes
/// `continues`.
void check_unwrapped(Location above, std::string_view below, bool (*continues)(std::string_view)) {
  std::string_view line;
  for (; !below.empty() && !has_words(line); ++above.line) line = take_line(below);
  if (continues(line)) refuse(above, kWrapped);
}

class Matrix {
 public:
  Matrix(const Location& where, std::string_view header)
      : where_(where),
        header_(to_header(where, header)),
        graph_(blank_graph(where, header_.gpus)),
        lines_(header_.gpus),
        first_cpus_(header_.gpus) {
    for (const std::string& name : header_.nics) {
      graph_.nics.push_back({name, std::vector<Path>(header_.gpus)});
    }
  }

  std::size_t gpus() const { return header_.gpus; }

  void add_row(std::size_t line, std::size_t gpu, std::string_view cells) {
    const std::string name = fmt::format("GPU{}", gpu);
    const Location where{where_.file, line, name};
    if (gpu >= header_.gpus) {
      refuse(where, fmt::format("the header on line {} ends at GPU{}; {}", where_.line,
                                header_.gpus - 1, kCopyItAll));
    }
    if (lines_[gpu] != 0) {
      refuse(where,
             fmt::format("also has a row on line {}; give one machine's matrix", lines_[gpu]));
    }
    lines_[gpu] = line;
    take_links(where, gpu, cells);
    take_nics(gpu, cells);
    read_affinities(where, gpu, cells);
  }

  /// "NIC0: mlx5_0".
  void read_legend(std::string_view line) {
    skip_gap(line);
    const std::optional<int> nic = take_word(line, "NIC") ? take_index(line) : std::nullopt;
    if (!nic || !take(line, ":") || std::cmp_greater_equal(*nic, graph_.nics.size())) return;
    const std::string_view name = take_cell(line);
    if (!name.empty() && is_plain_name(name)) graph_.nics[*nic].name = name;
  }

  LinkGraph graph() && {
    if (const auto missing = std::ranges::find(lines_, 0); missing != lines_.end()) {
      refuse(where_,
             fmt::format("the matrix is truncated: the header has {}, but GPU{} has no "
                         "row; {}",
                         counted(graph_.gpus, "GPU"), missing - lines_.begin(), kCopyItAll));
    }
    check_symmetry(graph_, [&](std::size_t gpu) { return Location{where_.file, lines_[gpu]}; });
    graph_.switched = needs_switches(graph_);
    if (header_.affinities == 1) number_numa_nodes();
    return std::move(graph_);
  }

 private:
  void take_links(const Location& where, std::size_t gpu, std::string_view& cells) {
    Link* const row = &graph_.links[gpu * header_.gpus];
    // Most cells repeat the one before, with its gap, and need only be compared with it.
    std::string_view last;
    for (std::size_t peer = 0; peer < header_.gpus; ++peer) {
      if (peer != gpu && take_again(cells, last)) {
        row[peer] = row[peer - 1];
        continue;
      }
      const std::string_view before = cells;
      last = {};
      skip_gap(cells);
      if (cells.empty()) {
        refuse(where, fmt::format("the row is truncated: it ends before GPU{}; {}, with its lines "
                                  "unwrapped",
                                  peer, kCopyItAll));
      }
      if (peer == gpu && take_word(cells, "X")) continue;
      const std::optional<Link> link = peer == gpu ? std::nullopt : take_link(cells);
      if (!link) {
        refuse(where, fmt::format(
                          "has {} under GPU{}, where {} should be; {}", echo(take_cell(cells)),
                          peer, peer == gpu ? "X" : "NV#, PIX, PXB, PHB, NODE or SYS", kCopyItAll));
      }
      row[peer] = *link;
      last = before.substr(0, before.size() - cells.size());
    }
  }

  /// Paths that are too few or many could be any NICs', and are dropped.
  void take_nics(std::size_t gpu, std::string_view& cells) {
    std::vector<Path> paths;
    while (true) {
      std::string_view rest = cells;
      skip_gap(rest);
      const std::optional<Link> link = take_link(rest);
      if (!link && (paths.size() >= graph_.nics.size() || !take_word(rest, "N/A"))) break;
      paths.push_back(link.value_or(Link{}).path);
      cells = rest;
    }
    if (paths.size() == graph_.nics.size()) {
      for (std::size_t i = 0; i < paths.size(); ++i) graph_.nics[i].paths[gpu] = paths[i];
    }
  }

  void read_affinities(const Location& where, std::size_t gpu, std::string_view rest) {
    if (header_.affinities == 0) return;
    std::vector<std::string_view> cells;
    for (std::string_view cell;
         cells.size() < kMostLastCells && !(cell = take_cell(rest, !header_.has_commas)).empty();) {
      cells.push_back(cell);
    }
    // An empty cell leaves no trace, so fewer cells could stand under any of the headings.
    if (cells.size() < header_.affinities) return;
    // A remark may follow. A value with no heading means that some cell has come apart.
    if (cells.size() > header_.affinities && !header_.has_extras) {
      const std::string_view extra = cells[header_.affinities];
      if (is_digit(extra[0]) || is_absent(extra)) {
        refuse(where, fmt::format("from {} on, the row has more cells than the header; mend the "
                                  "cell that is broken, or give the last column a heading",
                                  echo(cells[0])));
      }
    }
    if (header_.affinities == 1) {
      first_cpus_[gpu] = to_affinity(where, "CPU Affinity", cells[0]).first;
      return;
    }
    // Grace lists its own node before those of GPU memory. A leading range is no one node.
    const Affinity nodes = to_affinity(where, "NUMA Affinity", cells[1]);
    if (!nodes.is_range) graph_.numa_nodes[gpu] = nodes.first;
  }

  /// Old drivers give only CPUs. Linux numbers NUMA nodes in the order of theirs.
  void number_numa_nodes() {
    std::vector<std::optional<int>> order = first_cpus_;
    std::erase(order, std::nullopt);
    std::ranges::sort(order);
    order.erase(std::ranges::unique(order).begin(), order.end());
    for (std::size_t gpu = 0; gpu < header_.gpus; ++gpu) {
      const auto place = std::ranges::find(order, first_cpus_[gpu]);
      if (place != order.end()) graph_.numa_nodes[gpu] = static_cast<int>(place - order.begin());
    }
  }

  Location where_;
  Header header_;
  LinkGraph graph_;
  /// By GPU; zero until its row is seen.
  std::vector<std::size_t> lines_;
  std::vector<std::optional<int>> first_cpus_;
};

}  // namespace

std::optional<LinkGraph> parse_nvidia_smi(std::string_view file, std::string_view text) {
  std::optional<Matrix> matrix;
  // The header is the last line to name a GPU before the first row, unless it continues another.
  std::string_view header;
  std::string_view below_header;
  std::size_t header_line = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    std::string_view cells = line;
    const std::optional<int> gpu = take_gpu(cells);
    if (gpu && starts_with_links(cells)) {
      if (header.empty()) {
        refuse({file, number},
               fmt::format("the matrix is truncated: it has no header; {}", kCopyItAll));
      }
      if (!matrix) {
        const Location where{file, header_line};
        check_unwrapped(where, below_header.substr(0, line.begin() - below_header.begin()),
                        continues_header);
        matrix.emplace(where, header);
      }
      // Anything may follow the last row.
      if (std::cmp_less(*gpu + 1, matrix->gpus()))
        check_unwrapped({file, number}, text, continues_row);
      matrix->add_row(number, *gpu, cells);
    } else if (matrix) {
      matrix->read_legend(line);
    } else if (gpu && (*gpu == 0 || header.empty() || !continues_header(line))) {
      header = line;
      below_header = text;
      header_line = number;
    }
  }
  if (!matrix) return std::nullopt;
  return std::move(*matrix).graph();
}

}  // namespace berth
