#include "berth/kube/objects/node_links.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/links_annotation.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/topology.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

using SharedGraph = std::shared_ptr<const LinkGraph>;
using ListedGpus = std::span<const ListedGpu>;
/// For each listed GPU, its number in a machine's graph.
using GpuNumbers = std::vector<int>;

constexpr std::size_t kMostLinkNotes = 8;

/// So many GPUs of one model, which are wired as a built-in machine's are. Names are squashed.
struct KnownBoard {
  std::string_view machine;
  /// Part of the GPUs' name.
  std::string_view model;
  /// The start of the name of the product that the built-in machine describes.
  std::string_view product{};
  /// These GPUs come only on NVSwitches, whoever built the rest of the machine.
  bool is_always_switched = true;
};

/// PCIe cards are missing, as bridges are optional, and so are other makers' V100 meshes, which
/// number their GPUs in several ways.
constexpr auto kKnownBoards = std::to_array<KnownBoard>({{"dgx-1", "v100sxm2", "dgx1", false},
                                                         {"dgx-a100", "a100sxm", "dgxa100"},
                                                         {"dgx-h100", "h10080gbhbm3", "dgxh100"},
                                                         {"dgx-h100", "nvidiah200", "dgxh200"},
                                                         {"gb200", "nvidiagb200"}});

/// "00000000:3B:00.0" and "0000:3b:00.0" give the same, and they rise in the order of the bus.
std::optional<std::array<std::uint32_t, 4>> bus_address(std::string_view id) {
  std::array<std::uint32_t, 4> address{};
  for (std::size_t i = 0; i < address.size(); ++i) {
    if (!absl::SimpleHexAtoi(to_absl(take_until(id, i < 2 ? ':' : '.')), &address.at(i))) {
      return std::nullopt;
    }
  }
  return address;
}

bool is_one_to_one(GpuNumbers numbers, int gpus) {
  std::ranges::sort(numbers);
  return numbers.front() >= 0 && numbers.back() < gpus &&
         std::ranges::adjacent_find(numbers) == numbers.end();
}

/// nvidia-smi numbers GPUs in the order of the bus. With one missing, the others' numbers may have
/// moved.
std::optional<GpuNumbers> numbers_as_nvidia_smi(ListedGpus gpus, const LinkGraph& graph) {
  if (std::ssize(gpus) != graph.gpus) return std::nullopt;
  GpuNumbers numbers;
  for (const ListedGpu& gpu : gpus) numbers.push_back(gpu.index.value_or(-1));
  if (is_one_to_one(numbers, graph.gpus)) return numbers;

  std::vector<std::array<std::uint32_t, 4>> addresses;
  for (const ListedGpu& gpu : gpus) {
    const auto address = bus_address(gpu.bus_id);
    if (!address) return std::nullopt;
    addresses.push_back(*address);
  }
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const auto is_before = [&](const auto& other) { return other < addresses[i]; };
    numbers[i] = static_cast<int>(std::ranges::count_if(addresses, is_before));
  }
  return is_one_to_one(numbers, graph.gpus) ? std::optional(numbers) : std::nullopt;
}

/// Nothing if the GPU is not known by the kind of name that `id` is.
std::optional<bool> is_named(const ListedGpu& gpu, std::string_view id) {
  if (id.empty()) return std::nullopt;
  if (id.find(':') == std::string_view::npos) {
    return gpu.uuid.empty() ? std::nullopt : std::optional(gpu.uuid == id);
  }
  const auto address = bus_address(gpu.bus_id);
  return address ? std::optional(address == bus_address(id)) : std::nullopt;
}

/// Nothing if the names cannot be compared. Throws `BadValue` if they are another machine's.
std::optional<GpuNumbers> numbers_by_name(ListedGpus gpus, std::span<const std::string_view> ids) {
  GpuNumbers numbers;
  for (const ListedGpu& gpu : gpus) {
    const auto found =
        std::ranges::find_if(ids, [&](auto id) { return is_named(gpu, id).value_or(false); });
    numbers.push_back(static_cast<int>(found - ids.begin()));
    if (found != ids.end() || !gpu.is_usable) continue;
    if (std::ranges::none_of(ids, [&](auto id) { return is_named(gpu, id).has_value(); })) {
      return std::nullopt;
    }
    throw BadValue(fmt::format("does not list the GPU {}; make it again on this node",
                               echo(gpu.uuid.empty() ? gpu.bus_id : gpu.uuid)));
  }
  return numbers;
}

bool links_all_alike(const LinkGraph& graph) {
  for (int a = 0; a < graph.gpus; ++a) {
    for (int b = 0; b < a; ++b) {
      if (graph.link(a, b) != graph.link(1, 0)) return false;
    }
  }
  return true;
}

/// A score is 100 for each NVLink, plus from 10 for a PCIe path across sockets to 50 for one
/// switch, or 60 within one card.
Link link_scored(int score) {
  if (score >= 100) return nominal_link(Path::kNvLink, std::min(score / 100, kMaxLanes));
  return nominal_link(std::min(static_cast<Path>(score / 10), Path::kPix));
}

/// With `is_exact` false it is not known which GPU is which, so only the links carry over.
LinkGraph part_of_graph(const LinkGraph& whole, const GpuNumbers& numbers, bool is_exact) {
  LinkGraph part{
      .name = whole.name, .gpus = static_cast<int>(numbers.size()), .switched = whole.switched};
  for (const int a : numbers) {
    for (const int b : numbers) part.links.push_back(whole.link(a, b));
    part.numa_nodes.push_back(is_exact ? whole.numa_nodes[a] : std::nullopt);
  }
  if (!is_exact) return part;
  for (const Nic& nic : whole.nics) {
    Nic& kept = part.nics.emplace_back(Nic{nic.name});
    for (const int a : numbers) kept.paths.push_back(nic.paths[a]);
  }
  return part;
}

const KnownBoard* board_of(const Node& node, ListedGpus gpus, bool& is_product) {
  const std::string_view named = gpus.front().model;
  if (std::ranges::count(gpus, named, &ListedGpu::model) != std::ssize(gpus)) return nullptr;
  const std::string model =
      squashed(named.empty() ? node.labels.value("nvidia.com/gpu.product") : named);
  const auto* board = std::ranges::find_if(
      kKnownBoards, [&](const auto& one) { return model.find(one.model) != std::string::npos; });
  // An "H200 NVL" is a PCIe card.
  if (board == kKnownBoards.end() || model.ends_with("nvl")) return nullptr;
  is_product = !board->product.empty() &&
               squashed(node.labels.value("nvidia.com/gpu.machine")).starts_with(board->product);
  return is_product || board->is_always_switched ? board : nullptr;
}

}  // namespace

struct NodeLinks::Memory {
  /// Null if it matters which GPU is which, and `numbers` does not say.
  SharedGraph usable_part(const SharedGraph& whole, ListedGpus gpus,
                          const std::optional<GpuNumbers>& numbers) {
    if (!numbers && (std::ssize(gpus) > whole->gpus || !links_all_alike(*whole))) return nullptr;
    GpuNumbers kept;
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      if (gpus[i].is_usable)
        kept.push_back(numbers ? (*numbers)[i] : static_cast<int>(kept.size()));
    }
    SharedGraph& part = parts[{whole.get(), kept, numbers.has_value()}];
    if (!part) part = std::make_shared<LinkGraph>(part_of_graph(*whole, kept, numbers.has_value()));
    return part;
  }

  /// Throws `BadValue`.
  const SharedGraph& described(std::string_view topology) {
    const auto [place, is_new] = by_text.try_emplace(to_absl(topology));
    auto& [graph, problem] = place->second;
    try {
      if (is_new) graph = read_annotated_topology(topology);
    } catch (const BadValue& error) {
      problem = error.what();
    }
    if (!graph) throw BadValue(problem);
    return graph;
  }

  /// Throws `BadValue`.
  SharedGraph stated(std::string_view text, ListedGpus gpus) {
    const auto [ids, topology] = split_links_annotation(text);
    const SharedGraph& whole = described(topology);
    if (!ids.empty() && std::ssize(ids) != whole->gpus) {
      throw BadValue(fmt::format("names {} GPUs but has links for {}; make it again on this node",
                                 ids.size(), whole->gpus));
    }
    std::optional<GpuNumbers> numbers = numbers_by_name(gpus, ids);
    if (!numbers) numbers = numbers_as_nvidia_smi(gpus, *whole);
    if (SharedGraph part = usable_part(whole, gpus, numbers)) return part;
    if (std::ssize(gpus) != whole->gpus) {
      throw BadValue(
          fmt::format("has links for {} GPUs, but the node lists {}; make it again on "
                      "this node",
                      whole->gpus, gpus.size()));
    }
    throw BadValue(
        "numbers the GPUs, but the node gives no indexes or bus ids; make it with "
        "their UUIDs");
  }

  SharedGraph scored(const HamiNode& hami, ListedGpus gpus) {
    if (hami.scores.empty() || hami.gpus.size() != gpus.size()) return nullptr;
    std::vector<int> key = hami.scores;
    for (const HamiGpu& gpu : hami.gpus) key.push_back(gpu.numa);
    SharedGraph& whole = by_scores[std::move(key)];
    if (!whole) {
      LinkGraph graph{.name = "HAMi's scores", .gpus = static_cast<int>(gpus.size())};
      for (const int score : hami.scores) graph.links.push_back(link_scored(score));
      for (const HamiGpu& gpu : hami.gpus) {
        graph.numa_nodes.push_back(gpu.numa < 0 ? std::nullopt : std::optional(gpu.numa));
      }
      graph.switched = needs_switches(graph);
      whole = std::make_shared<LinkGraph>(std::move(graph));
    }
    GpuNumbers numbers(gpus.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return usable_part(whole, gpus, numbers);
  }

  SharedGraph built_in(const Node& node, ListedGpus gpus) {
    bool is_product = false;
    const KnownBoard* board = board_of(node, gpus, is_product);
    if (!board) return nullptr;
    const SharedGraph& whole = described(board->machine);
    if (std::ssize(gpus) != whole->gpus) return nullptr;
    return usable_part(whole, gpus,
                       is_product ? numbers_as_nvidia_smi(gpus, *whole) : std::nullopt);
  }

  /// These two own the graphs that are the keys of `parts`.
  absl::flat_hash_map<std::string, std::pair<SharedGraph, std::string>> by_text;
  absl::flat_hash_map<std::vector<int>, SharedGraph> by_scores;
  absl::flat_hash_map<std::tuple<const LinkGraph*, GpuNumbers, bool>, SharedGraph> parts;
  std::vector<std::string> notes;
};

NodeLinks::NodeLinks() : memory_(std::make_unique<Memory>()) {}
NodeLinks::NodeLinks(NodeLinks&&) noexcept = default;
NodeLinks::~NodeLinks() = default;

std::shared_ptr<const LinkGraph> NodeLinks::of(const Node& node, std::span<const ListedGpu> gpus) {
  if (std::ranges::none_of(gpus, &ListedGpu::is_usable)) return nullptr;
  const std::string_view text =
      node.annotations.find(kNodeLinks).value_or(node.labels.value(kNodeLinks));
  try {
    if (!text.empty()) return memory_->stated(text, gpus);
  } catch (const BadValue& error) {
    std::string note =
        fmt::format("{} of the node {} {}", kNodeLinks, node.meta.name, error.what());
    std::vector<std::string>& kept = memory_->notes;
    if (kept.size() < kMostLinkNotes && std::ranges::count(kept, note) == 0) {
      kept.push_back(std::move(note));
    }
  }
  SharedGraph scored = node.hami ? memory_->scored(*node.hami, gpus) : nullptr;
  if (scored && std::ranges::count(scored->links, Path::kNvLink, &Link::path) > 0) return scored;
  // Older plugins see only NVLinks that end at a GPU, and so none on a board with NVSwitches.
  const SharedGraph known = memory_->built_in(node, gpus);
  return known && (!scored || known->switched) ? known : scored;
}

const std::vector<std::string>& NodeLinks::notes() const { return memory_->notes; }

}  // namespace berth::kube
