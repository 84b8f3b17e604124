#include "berth/kube/objects/node_links.hpp"

#include <numeric>

#include <fmt/format.h>

#include "berth/formats/links_annotation.hpp"
#include "berth/formats/topology.hpp"
#include "random_objects.hpp"
#include "reading.hpp"

namespace berth::kube {
namespace {

enum KnownBy : std::uint8_t { kByNothing = 0, kByUuid = 1, kByIndex = 2, kByBus = 4 };

/// The names of a machine's GPUs, by nvidia-smi's index.
struct Cards {
  explicit Cards(int count = 8) {
    for (int gpu = 0; gpu < count; ++gpu) {
      uuids.push_back(fmt::format("GPU-{}", gpu));
      smi_buses.push_back(fmt::format("00000000:{:02X}:00.0", 3 * gpu));
      buses.push_back(fmt::format("0000:{:02x}:00.0", 3 * gpu));
    }
  }

  std::vector<ListedGpu> listed(const std::vector<int>& order, int known,
                                std::string_view model = "") const {
    std::vector<ListedGpu> gpus;
    for (const int gpu : order) {
      ListedGpu& one = gpus.emplace_back(ListedGpu{.model = model});
      if ((known & kByUuid) != 0) one.uuid = uuids[gpu];
      if ((known & kByBus) != 0) one.bus_id = buses[gpu];
      if ((known & kByIndex) != 0) one.index = gpu;
    }
    return gpus;
  }

  std::vector<std::string> uuids;
  std::vector<std::string> smi_buses;
  std::vector<std::string> buses;
};

std::vector<int> in_turn() { return {0, 1, 2, 3, 4, 5, 6, 7}; }

Node linked_as(std::string_view text) {
  return {.meta = {.name = "n1"}, .annotations = LabelSet({LabelSet::Entry(kNodeLinks, text)})};
}

/// With the scores that HAMi's plugin gives these links.
Node scored_as(const LinkGraph& graph) {
  HamiNode hami{.gpus = std::vector<HamiGpu>(graph.gpus)};
  for (const Link& link : graph.links) {
    hami.scores.push_back(link.lanes > 0 ? 100 * link.lanes + 20
                                         : 10 * static_cast<int>(link.path));
  }
  return {.hami = hami};
}

void expect_part(const LinkGraph& part, const LinkGraph& whole, const std::vector<int>& numbers) {
  ASSERT_EQ(part.gpus, std::ssize(numbers));
  ASSERT_EQ(part.nics.size(), whole.nics.size());
  EXPECT_EQ(part.switched, whole.switched);
  for (int a = 0; a < part.gpus; ++a) {
    EXPECT_EQ(part.numa_nodes[a], whole.numa_nodes[numbers[a]]);
    EXPECT_EQ(part.nics.back().paths[a], whole.nics.back().paths[numbers[a]]);
    for (int b = 0; b < part.gpus; ++b)
      ASSERT_EQ(part.link(a, b), whole.link(numbers[a], numbers[b]));
  }
}

TEST(NodeLinks, FollowEachGpuHoweverItIsNamedAndListed) {
  NodeLinks links;
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    RandomObjects dice(seed);
    const LinkGraph whole =
        read_topology(dice.any({"dgx-1", "bridged-pairs", "dual-socket", "gb200"}));
    const Cards cards(whole.gpus);
    std::vector<int> order(whole.gpus);
    std::iota(order.begin(), order.end(), 0);
    for (int& gpu : order) std::swap(gpu, order[dice.below(whole.gpus)]);
    const int known = 1 + dice.below(7);
    const std::array ids{cards.uuids, cards.smi_buses, std::vector<std::string>{}};
    const Node node =
        linked_as(links_annotation(whole, ids.at(known == kByUuid ? 0 : dice.below(3))));
    std::vector<ListedGpu> gpus = cards.listed(order, known);
    if (const int lost = dice.below(2 * whole.gpus); lost < whole.gpus) {
      gpus[lost].is_usable = false;
      order.erase(order.begin() + lost);
    }
    const auto part = links.of(node, gpus);
    ASSERT_TRUE(part);
    expect_part(*part, whole, order);
    EXPECT_EQ(links.of(node, gpus), part);
  }
  EXPECT_THAT(links.notes(), IsEmpty());
}

TEST(NodeLinks, AreSharedByLikeNodesAndOutlastAMissingGpu) {
  const LinkGraph whole = read_topology("bridged-pairs");
  const Cards cards;
  NodeLinks links;
  const Node node = linked_as(links_annotation(whole, cards.uuids));
  EXPECT_EQ(links.of(node, cards.listed(in_turn(), kByUuid)),
            links.of(linked_as(links_annotation(whole, {})), cards.listed(in_turn(), kByBus)));
  expect_part(*links.of(node, cards.listed({7, 2, 3}, kByUuid)), whole, {7, 2, 3});
  expect_part(
      *links.of(node_of("'berth/links': 'Bridged_Pairs'"), cards.listed(in_turn(), kByIndex)),
      whole, in_turn());
}

TEST(NodeLinks, SayWhyAnAnnotationIsOfNoUse) {
  const Cards cards;
  const auto all = cards.listed(in_turn(), kByUuid | kByIndex);
  const std::vector<std::tuple<std::string, std::vector<ListedGpu>, std::string>> cases{
      {"v2;;pcie", all, "does not start with \"v1;\""},
      {"bridge-pairs", all, "did you mean bridged-pairs"},
      {R"(v1;;{"links":[[)", all, "cannot be read: the JSON is truncated"},
      {"v1;a,b;pcie", all, "names 2 GPUs but has links for 8"},
      {"v1;a,b,c,d,e,f,g,h;pcie", all, "does not list the GPU \"GPU-0\""},
      {"gb200", all, "has links for 4 GPUs, but the node lists 8"},
      {"pcie", cards.listed({0, 1, 2}, kByIndex), "but the node lists 3"},
      {"pcie", cards.listed(in_turn(), kByUuid), "make it with their UUIDs"}};
  for (const auto& [text, gpus, words] : cases) {
    NodeLinks links;
    for (int time = 0; time < 2; ++time)
      EXPECT_EQ(links.of(linked_as(text), gpus), nullptr) << text;
    EXPECT_THAT(links.notes(), ElementsAre(HasSubstr(words))) << text;
  }
}

TEST(NodeLinks, ComeBackFromHamisScores) {
  const Cards cards;
  for (const char* name : {"dgx-1", "dgx-h100", "bridged-pairs", "dual-socket", "pcie"}) {
    const LinkGraph whole = read_topology(name);
    const auto graph = NodeLinks().of(scored_as(whole), cards.listed(in_turn(), kByNothing));
    ASSERT_TRUE(graph) << name;
    EXPECT_EQ(graph->links, whole.links) << name;
    EXPECT_EQ(graph->switched, whole.switched) << name;
  }
  // An older plugin misses the NVSwitches.
  EXPECT_EQ(NodeLinks()
                .of(scored_as(read_topology("pcie")),
                    cards.listed(in_turn(), kByIndex, "NVIDIA-NVIDIA H200"))
                ->links,
            read_topology("dgx-h100").links);
}

TEST(NodeLinks, ComeFromTheTableOnlyWhereTheModelSettlesThem) {
  const Cards cards;
  const auto found = [&](std::string_view model, const std::string& machine = "",
                         const std::vector<int>& order = in_turn(), int known = kByBus) {
    const auto graph = NodeLinks().of(node_of("'nvidia.com/gpu.machine': '" + machine + "'"),
                                      cards.listed(order, known, model));
    return !graph ? "" : graph->name + (graph->nics.empty() ? " links" : "");
  };
  EXPECT_EQ(found("NVIDIA A100-SXM4-40GB"), "dgx-a100 links");
  EXPECT_EQ(found("NVIDIA H100 80GB HBM3", "DGXH100"), "dgx-h100");
  EXPECT_EQ(found("NVIDIA H100 80GB HBM3", "DGXH100", in_turn(), kByUuid), "dgx-h100 links");
  EXPECT_EQ(found("NVIDIA GB200", "", {0, 1, 2, 3}), "gb200 links");
  EXPECT_EQ(found("Tesla V100-SXM2-32GB", "DGX-1-with-V100-32"), "dgx-1");
  EXPECT_EQ(found("Tesla V100-SXM2-32GB", "DGX-1", in_turn(), kByUuid), "");
  EXPECT_EQ(found("NVIDIA A100-SXM4-80GB", "", {0, 1, 2, 3}), "");
  for (const char* model : {"Tesla V100-SXM2-32GB", "NVIDIA A100 80GB PCIe", "NVIDIA H200 NVL",
                            "NVIDIA H100 NVL", "NVIDIA H20", ""}) {
    EXPECT_EQ(found(model), "") << model;
  }
}

}  // namespace
}  // namespace berth::kube
