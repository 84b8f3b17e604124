// Links and tiers in clusters, and the closeness that jobs ask for.

#include "berth/formats/topology.hpp"
#include "formats/reading.hpp"
#include "support/scratch_folder.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kTiered = "64x8,leaf=4,spine=16";

Cluster cluster_in(std::string_view text) { return parse_inputs(text, "").cluster; }
std::string links_in(std::string_view text) { return describe_links(cluster_in(text)); }

std::string demand_in(std::string_view jobs) {
  const Inputs inputs = parse_inputs(kTiered, jobs);
  return describe(inputs.jobs.demands.at(inputs.jobs.jobs.back().demand), inputs.cluster);
}

TEST(ShortForm, NamesAMachine) {
  const Cluster cluster = cluster_in("32xdgx-h100");
  ASSERT_EQ(cluster.nodes.size(), 32);
  const Node& last = cluster.nodes.back();
  EXPECT_EQ(last.gpus, 8);
  EXPECT_EQ(last.gpu_model, "H100");
  EXPECT_EQ(last.gpu_memory, 80 * kGibibyte);
  EXPECT_EQ(last.links, find_machine("dgx-h100")->links());
  EXPECT_EQ(links_in("2 X DGX_1"), "dgx-1 links");
  EXPECT_EQ(cluster_in("pcie").nodes.size(), 1);
  EXPECT_EQ(links_in("2x8"), "");
}

TEST(ShortForm, MakesTraysOfARack) {
  const Cluster cluster = cluster_in("4xgb200-nvl72,spine=36");
  ASSERT_EQ(cluster.nodes.size(), 72);
  EXPECT_EQ(cluster.nodes[17].gpus, 4);
  EXPECT_EQ(cluster.nodes[17].label("nvlink"), "nvlink-0");
  EXPECT_EQ(cluster.nodes[18].label("nvlink"), "nvlink-1");
  EXPECT_EQ(describe_links(cluster), "gb200 links, 4 nvlink domains at 1800 GB/s, 2 spine domains");
  EXPECT_EQ(links_in("18xgb200,nvlink=9"), "gb200 links, 2 nvlink domains at 1800 GB/s");
  EXPECT_EQ(links_in("18xpcie,nvlink=9"), "pcie links, 2 nvlink domains");
}

TEST(ShortForm, HasTiersInAnyOrder) {
  for (const char* text :
       {"130x8,leaf=16@100,spine=64@12.5", "130x8, Spine = 64 @ 12.5 GB/s, LEAF=16@100,"}) {
    const Cluster cluster = cluster_in(text);
    EXPECT_EQ(describe_links(cluster), "9 leaf domains at 100 GB/s, 3 spine domains at 12.5 GB/s");
    EXPECT_EQ(cluster.nodes[127].labels, (Labels{{"leaf", "leaf-7"}, {"spine", "spine-1"}}));
  }
  EXPECT_EQ(links_in("l40s,pod=128"), "4 pod domains");
}

TEST(ShortForm, IsRefusedWithTheReason) {
  const std::vector<Refusal> cases{
      {"2xdgx-h10", R"("dgx-h10" is no built-in machine; did you mean dgx-h100?)"},
      {"0xdgx-1", "not a valid size"},
      {"60000xgb200-nvl72", "not a valid size"},
      {"8x8,leaf", R"("leaf" has no size)"},
      {"8x8,leaf=0", R"("leaf=0" has no size)"},
      {"8x8,=2", R"("=2" is no name for a tier)"},
      {"8x8,node=2", R"("node=2" has another meaning)"},
      {"8x8,cpus=64", R"("cpus=64" has another meaning)"},
      {"8x8,leaf=2,Leaf=4", R"("Leaf=4" is a tier already)"},
      {"8x8,leaf=2@400Gb/s", R"("leaf=2@400Gb/s" has no valid bandwidth)"},
      {"8x8,leaf=2@nan", R"("leaf=2@nan" has no valid bandwidth)"},
      {"4xgb200-nvl72,leaf=16", "the domains do not nest: a leaf has 16 nodes and a nvlink 18"},
  };
  for (const auto& [text, message] : cases) {
    expect_refusal(refusal_of(text, ""), "cluster \"" + text + "\": " + std::string(message));
  }
  std::string deep = "1x1";
  for (int i = 0; i <= 16; ++i) deep += ",t" + std::to_string(i) + "=1";
  EXPECT_THAT(refusal_of(deep, ""), HasSubstr(R"("t16=1" is over the limit of 16 tiers)"));
}

TEST(ClusterFile, NamesTopologiesThatAreSharedWhenEqual) {
  const ScratchFolder folder;
  folder.write("a.txt", "GPU0 GPU1\nGPU0 X NV2\nGPU1 NV2 X");
  folder.write("b.json", R"({"links": [["X", "NV2"], ["NV2", "X"]]})");
  folder.write("c.json", R"({"links": [["X", "NV1"], ["NV1", "X"]]})");
  const Cluster cluster =
      read_inputs({.cluster = folder.write(
                       "nodes.csv",
                       "topology,gpus,gpu_model\n"
                       "a.txt,,\nb.json,2,\nc.json,,\nDGX-A100,,\ndgx-a100,8,A800\n,4,")})
          .cluster;
  const std::vector<Node>& nodes = cluster.nodes;
  EXPECT_EQ(nodes[0].gpus, 2);
  EXPECT_EQ(nodes[0].links->name, "a.txt");
  EXPECT_EQ(nodes[0].links, nodes[1].links);
  EXPECT_EQ(nodes[3].links, nodes[4].links);
  EXPECT_EQ(nodes[3].gpu_model, "A100");
  EXPECT_EQ(nodes[4].gpu_model, "A800");
  EXPECT_EQ(nodes[5].links, nullptr);
  EXPECT_EQ(describe_links(cluster), "3 kinds of links");
}

TEST(ClusterFile, HasTiersByHeadingOrByList) {
  for (const char* text : {
           "topology,count,Spine,NVLink domain,leaf_switch@100\n"
           "gb200,2,s,a,x\ngb200,2,s,b,x\npcie,1,s,,y\n",
           "topology,count,nvlink,Tier: Leaf @ "
           "100,spine\ngb200,2,a,x,s\ngb200,2,b,x,s\npcie,1,-,y,s\n",
           "- {topology: gb200, count: 2, spine: s, nvlink: a, leaf@100: x}\n"
           "- {topology: gb200, count: 2, spine: s, nvlink: b, leaf@100: x}\n"
           "- {topology: pcie, spine: s, leaf@100: y}\n",
           "tiers: [NVLink, {name: leaf, bandwidth: 100 GB/s}, spine]\nnodes:\n"
           "- {topology: gb200, count: 2, spine: s, nvlink: a, leaf: x}\n"
           "- {topology: gb200, count: 2, labels: {spine: s, nvlink: b, leaf: x}}\n"
           "- {topology: pcie, spine: s, leaf: y}\n",
       }) {
    SCOPED_TRACE(text);
    const Inputs inputs = parse_inputs(text, "");
    EXPECT_EQ(describe_links(inputs.cluster),
              "2 kinds of links, 2 nvlink domains at 1800 GB/s, 2 leaf domains at 100 GB/s, 1 "
              "spine domain");
    EXPECT_EQ(inputs.cluster.nodes[3].labels,
              (Labels{{"leaf", "x"}, {"nvlink", "b"}, {"spine", "s"}}));
    EXPECT_THAT(inputs.notes, IsEmpty());
  }
  EXPECT_EQ(links_in("gpus,leaf,tier:pod,rack\n8,a,p,r\n8,b,p,r"),
            "2 leaf domains, 1 pod domain, 1 rack domain");
}

TEST(ClusterFile, IsBlamedForATiersHeadingThatIsNotKnown) {
  for (const std::string heading :
       {"leaf (100 GB/s)", "leafs", "tier_leaf", "laef", "laef@100", "leaf_swtich"}) {
    expect_refusal(refusal_of("gpus," + heading + "\n8,a", "gpus,require\n8,leaf"),
                   "cluster:1: " + heading + ": unknown name; did you mean leaf");
  }
  EXPECT_EQ(links_in("gpus,rank,leaf,lead,rack_unit\n8,1,a,ann,7"), "1 leaf domain");
  EXPECT_THAT(refusal_of("gpus,tor,pod\n8,a,b", "gpus,require\n8,pod"),
              HasSubstr(R"(cluster has columns that were ignored: "tor", "pod"; head)"));
}

TEST(ClusterFile, NotesTiersThatLookWrong) {
  EXPECT_THAT(parse_inputs("gpus,leaf,spine\n8,a,\n8,A,", "").notes,
              ElementsAre(HasSubstr(R"(leaf: "a" and "A" are kept apart)"),
                          "cluster:1: spine: no node has a domain in this tier"));
}

TEST(ClusterFile, IsRefusedForItsLinksOrTiers) {
  expect_cluster_refused({
      {"gpus,topology\n4,dgx-1",
       R"(cluster:2: gpus: "4" contradicts the topology "dgx-1", which has 8 GPUs)"},
      {"gpus,topology\n4,gb200-nvl72",
       R"(cluster:2: gpus: "4" contradicts the topology "gb200-nvl72", which has 72 GPUs; for its trays)"},
      {"name,topology\na,dgx-2", R"(cluster:2: topology: "dgx-2" is no built-in machine)"},
      {"name,topology\na,", "cluster:2: gpus: has no value"},
      {"gpus,leaf,spine\n8,a,s\n8,a,t",
       R"(cluster:3: leaf: the domains do not nest: "a" is in spine "t" here, but in spine "s" on line 2)"},
      {"gpus,nvlink,leaf,spine\n8,a,,s\n8,a,,",
       R"(cluster:3: nvlink: the domains do not nest: "a" is in no spine here)"},
      {"gpus,nvlink\n8,Yes", R"(cluster:2: nvlink: "Yes" names no domain)"},
      {"gpus,leaf,labels\n8,a,leaf=b", R"(cluster:2: leaf: "a" differs from the node's label)"},
      {"gpus,leaf,leaf_id\n8,a,1", "cluster:1: leaf_id: is a tier already"},
      {"gpus,leaf@fast\n8,a", "cluster:1: leaf@fast: has no valid bandwidth"},
      {"gpus,tier:node\n8,a", "cluster:1: tier:node: has another meaning"},
      {"tiers: leaf\nnodes: [{gpus: 8}]", "cluster:1: tiers: is not a list"},
      {"tiers: [{bandwidth: 5}]\nnodes: [{gpus: 8}]", "cluster:1: tiers: a tier has no name"},
      {"tiers: [pod]\nnodes: [{gpus: 8, pods: a}]",
       "cluster:2: pods: unknown key; did you mean pod?"},
  });
}

TEST(Closeness, IsReadAsLevels) {
  const Demand demand =
      parse_inputs(kTiered,
                   "workers,min_workers,gpus,require,prefer,group_size,group_require\n"
                   "8,4,2,Spine,leaf,4,node")
          .jobs.demands.at(0);
  EXPECT_EQ(demand.closeness, (Closeness{2, 1}));
  EXPECT_EQ(demand.roles.at(0).groups, (Grouping{4, {0}}));
}

TEST(Closeness, IsDescribed) {
  EXPECT_EQ(demand_in("gpus,require\n16,\n16,leaf"),
            "2 workers of 8 GPUs, all within one leaf domain");
  EXPECT_EQ(demand_in("gpus,prefer,group_size,group_require,group_prefer\n32,spine,2,leaf,node"),
            "4 workers of 8 GPUs in groups of 2, each within one leaf domain, preferably one node, "
            "all preferably within one spine domain");
}

TEST(Closeness, ThatAsksForNothingIsDropped) {
  EXPECT_EQ(demand_in("gpus,require,group_size,group_require\n16,cluster,1,node"),
            "2 workers of 8 GPUs");
  EXPECT_EQ(demand_in("gpus,require,prefer\n16,leaf,spine"), demand_in("gpus,require\n16,leaf"));
}

TEST(Closeness, IsOfTheGangAndGroupsAreOfItsRoles) {
  for (const char* text :
       {"gang,workers,gpus,require,group_size,group_require\n"
        "g,1,8,,2,leaf\ng,1,8,,,\ng,3,8,spine,2,leaf",
        "- name: g\n  require: spine\n  gpus: 8\n  roles:\n"
        "  - {workers: 4, group_size: 2, group_require: leaf}\n  - {workers: 1}"}) {
    EXPECT_EQ(demand_in(text),
              "4 workers of 8 GPUs in groups of 2, each within one leaf domain and 1 worker of 8 "
              "GPUs, all within one spine domain");
  }
}

TEST(Closeness, IsRefusedWithTheReason) {
  const std::vector<Refusal> cases{
      {"gpus,prefer\n8,rack",
       R"(jobs:2: prefer: "rack" is no tier of the cluster; use one of: node, leaf, spine)"},
      {"gpus,group_prefer\n8,leaf", R"(jobs:2: group_prefer: "leaf" needs group_size)"},
      {"gpus,group_size\n8,0", R"(jobs:2: group_size: "0")"},
      {"gpus,workers,group_size\n8,6,4",
       "jobs:2: group_size: groups of 4 do not divide 6 like workers"},
      {"gpus,workers,min_workers,group_size\n8,8,2,4",
       "jobs:2: group_size: groups of 4 do not divide the minimum of 2 workers"},
      {"gang,gpus,group_size\ng,8,2\ng,8,2\ng,4,2",
       "jobs:2: group_size: groups of 2 do not divide 1 like"},
      {"gang,gpus,require\ng,8,leaf\ng,4,spine", R"(jobs:3: require: "spine" differs from "leaf")"},
  };
  for (const auto& [text, message] : cases) expect_refusal(refusal_of(kTiered, text), message);
  expect_jobs_refused(
      {{"gpus,require\n8,leaf", R"(jobs:2: require: "leaf" is no tier, as the cluster has none)"}});
}

}  // namespace
}  // namespace berth
