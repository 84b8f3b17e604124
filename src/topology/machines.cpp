// docs/machines.md describes these.

#include "berth/topology/machines.hpp"

#include <array>
#include <string>

namespace berth {
namespace {

constexpr int kGpusPerTray = 4;
constexpr int kTraysPerRack = 18;
/// Eighteen lanes of NVLink 5.
constexpr Link kBlackwellLink{Path::kNvLink, 18, 18 * 2 * kNvLinkLane};

/// A PCIe tree in which neighbouring GPUs share first a switch and then a NUMA node.
struct Tree {
  int gpus = 8;
  int gpus_per_switch = 2;
  int gpus_per_numa_node = 4;
  /// NICs hang on the GPUs' switches, evenly spread.
  int gpus_per_nic = 2;
  Path in_switch = Path::kPix;
  Path in_numa_node = Path::kNode;
  int gpus_per_host = gpus;

  Path between(int a, int b) const {
    if (a / gpus_per_switch == b / gpus_per_switch) return in_switch;
    if (a / gpus_per_numa_node == b / gpus_per_numa_node) return in_numa_node;
    return a / gpus_per_host == b / gpus_per_host ? Path::kSys : Path::kUnstated;
  }
};

LinkGraph without_nvlink(std::string name, const Tree& tree) {
  LinkGraph graph{std::move(name), tree.gpus};
  for (int a = 0; a < tree.gpus; ++a) {
    for (int b = 0; b < tree.gpus; ++b) {
      graph.links.push_back(a == b ? Link{} : nominal_link(tree.between(a, b)));
    }
    graph.numa_nodes.emplace_back(a / tree.gpus_per_numa_node);
    if (a % tree.gpus_per_nic != 0) continue;
    Nic& nic = graph.nics.emplace_back(Nic{"NIC" + std::to_string(graph.nics.size())});
    for (int b = 0; b < tree.gpus; ++b) nic.paths.push_back(tree.between(a, b));
  }
  return graph;
}

void join(LinkGraph& graph, int a, int b, const Link& link) {
  graph.links[a * graph.gpus + b] = graph.links[b * graph.gpus + a] = link;
}

/// Joins all pairs within each run of `size` GPUs. More than two need switches for that.
LinkGraph with_islands(LinkGraph graph, int size, const Link& link) {
  for (int a = 0; a < graph.gpus; ++a) {
    for (int b = a - a % size; b < a; ++b) join(graph, a, b, link);
  }
  graph.switched = size > 2;
  return graph;
}

/// The hybrid cube mesh: each socket's four GPUs are fully joined, and each has one far neighbour.
LinkGraph dgx_1() {
  LinkGraph graph = without_nvlink("dgx-1", {.in_numa_node = Path::kPhb});
  const Link one = nominal_link(Path::kNvLink, 1);
  const Link two = nominal_link(Path::kNvLink, 2);
  for (const int first : {0, 4}) {
    for (const auto& [a, b] : {std::pair{0, 1}, {0, 2}, {1, 3}})
      join(graph, first + a, first + b, one);
    for (const auto& [a, b] : {std::pair{0, 3}, {1, 2}, {2, 3}})
      join(graph, first + a, first + b, two);
  }
  for (int a = 0; a < 4; ++a) join(graph, a, a + 4, a < 2 ? two : one);
  return graph;
}

LinkGraph dgx_a100() {
  const Tree tree{.gpus_per_numa_node = 2, .gpus_per_nic = 1, .in_switch = Path::kPxb};
  LinkGraph graph = without_nvlink("dgx-a100", tree);
  // Each EPYC socket is four NUMA nodes, of which two have GPUs.
  graph.numa_nodes = {3, 3, 1, 1, 7, 7, 5, 5};
  return with_islands(std::move(graph), 8, nominal_link(Path::kNvLink, 12));
}

LinkGraph dgx_h100() {
  const Tree tree{.gpus_per_switch = 1, .gpus_per_nic = 1, .in_switch = Path::kPxb};
  return with_islands(without_nvlink("dgx-h100", tree), 8, nominal_link(Path::kNvLink, 18));
}

LinkGraph dual_socket() {
  return with_islands(without_nvlink("dual-socket", {}), 4, nominal_link(Path::kNvLink, 12));
}

LinkGraph bridged_pairs() {
  const Tree tree{.gpus_per_nic = 4, .in_switch = Path::kNode};
  return with_islands(without_nvlink("bridged-pairs", tree), 2, nominal_link(Path::kNvLink, 4));
}

LinkGraph pcie() { return without_nvlink("pcie", {}); }

/// Each Grace CPU is a NUMA node with two GPUs and two NICs.
LinkGraph gb200_trays(std::string name, int trays) {
  const Tree tree{.gpus = trays * kGpusPerTray,
                  .gpus_per_numa_node = 2,
                  .gpus_per_nic = 1,
                  .in_switch = Path::kNode,
                  .gpus_per_host = kGpusPerTray};
  return with_islands(without_nvlink(std::move(name), tree), tree.gpus, kBlackwellLink);
}

LinkGraph gb200() { return gb200_trays("gb200", 1); }
LinkGraph gb200_nvl72() { return gb200_trays("gb200-nvl72", kTraysPerRack); }

template <LinkGraph (*Build)()>
std::shared_ptr<const LinkGraph> shared() {
  static const auto graph = std::make_shared<const LinkGraph>(Build());
  return graph;
}

/// Half of a superchip's 372 GB.
constexpr Bytes kBlackwellMemory = 186 * kGibibyte;

constexpr std::array<Machine, 8> kMachines{{
    {"dgx-1", "8 V100 in a hybrid cube mesh", shared<dgx_1>, "V100", 32 * kGibibyte},
    {"dgx-a100", "8 A100 on NVSwitches", shared<dgx_a100>, "A100", 80 * kGibibyte},
    {"dgx-h100", "8 H100 on NVSwitches", shared<dgx_h100>, "H100", 80 * kGibibyte},
    {"dual-socket", "two NVLink islands of 4 GPUs, one on each socket", shared<dual_socket>},
    {"bridged-pairs", "8 PCIe cards with an NVLink bridge on each pair", shared<bridged_pairs>},
    {"pcie", "8 GPUs on four PCIe switches, without NVLink", shared<pcie>},
    {"gb200", "a compute tray of 4 Blackwell GPUs", shared<gb200>, "GB200", kBlackwellMemory},
    {"gb200-nvl72", "a rack of 18 such trays on NVSwitches", shared<gb200_nvl72>, "GB200",
     kBlackwellMemory, "gb200"},
}};

}  // namespace

std::span<const Machine> machines() { return kMachines; }

}  // namespace berth
