#include "berth/formats/topology.hpp"

#include <sstream>

#include "berth/os/read_file.hpp"
#include "formats/reading.hpp"
#include "support/data.hpp"
#include "support/scratch_folder.hpp"
#include "support/tool_output.hpp"

namespace berth {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

/// The last GPU's links; all NUMA nodes; the last GPU's paths to the NICs; and "switched".
std::string outline(const LinkGraph& graph) {
  const int last = graph.gpus - 1;
  std::string text;
  for (int peer = 0; peer < last; ++peer) text += name_of(graph.link(last, peer)) + " ";
  text += "| ";
  for (const auto& node : graph.numa_nodes) text += node ? std::to_string(*node) : "?";
  text += " |";
  for (const Nic& nic : graph.nics) text += " " + std::string(name_of(nic.paths.at(last)));
  return graph.switched ? text + " switched" : text;
}

std::string outline(std::string_view text) { return outline(parse_topology(text, "t")); }

template <class Read>
std::string refusal_by(Read read) {
  try {
    read();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

void expect_refused(const std::vector<Refusal>& cases) {
  for (const Refusal& each : cases) {
    expect_refusal(refusal_by([&] { parse_topology(each.text, "t"); }), each.message);
  }
}

class Samples : public testing::Test {
 protected:
  void SetUp() override {
    if (!shared_data("nvidia-smi-topo")) GTEST_SKIP() << "no samples";
  }

  static LinkGraph nvidia(const std::string& name) {
    return read_topology(shared_data("nvidia-smi-topo/" + name + ".txt").value_or(name));
  }
};

TEST_F(Samples, OfNvidiaSmiAreRead) {
  const std::string h100 = repeated("NV18 ", 7) + "| 00001111 |";
  const std::string dgx_h100 = h100 + repeated(" SYS", 6) + repeated(" NODE", 5) + " PXB switched";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a100x2_8mlx5", "NV12 | 11 | SYS SYS SYS SYS NODE NODE PXB PXB"},
      {"a100x8_nv12_narrow", repeated("NV12 ", 7) + "| 00001111 | switched"},
      {"a6000x8_bridged_pairs_indented", "SYS SYS SYS SYS NODE NODE NV4 | 00001111 |"},
      {"dgx1_v100_mlx5", "SYS SYS SYS NV1 NV2 NV1 NV2 | 00001111 | SYS PHB SYS PIX"},
      {"dgx1_v100_nic0_numaid", "SYS SYS SYS NV1 NV2 NV1 NV2 | 00001111 | SYS"},
      {"dgx_h100_12nics", dgx_h100},
      {"dgx_h100_lost_tabs", dgx_h100},
      {"gh200x4_markdown_table", "NV6 NV6 NV6 | 0123 |"},
      {"h100x8_nv18_spaces", h100 + " switched"},
      {"old6_soc_fixture", "SYS SYS SYS SYS PIX | ?????? |"},
      {"pair_nv2_spaces", "NV2 | ?? |"},
      {"pair_phb_spaces", "PHB | ?? |"},
      {"pcie4_pxb_pix", "SYS SYS PIX | 0011 |"},
      {"pcie8_nics_raw_ansi", "SYS SYS SYS SYS NODE NODE NODE | 00001111 | SYS"},
      {"pcie8_pix_pxb_spaces", "NODE NODE NODE NODE PXB PXB PIX | ???????? |"},
      {"pcie8_switches_raw_ansi", "SYS SYS SYS SYS NODE NODE PIX | 00001111 |"},
      {"pcie8_two_switches_spaces", "NODE NODE NODE NODE PIX PIX PIX | ???????? |"},
      {"rtx3090x4_crossed_pairs", "NODE NV4 PHB | 0000 |"},
      {"single_gpu", "| 0 |"},
      {"single_gpu_empty_affinity", "| ? |"},
  };
  for (const auto& [name, expected] : cases) {
    const LinkGraph graph = nvidia(name);
    EXPECT_EQ(outline(graph), expected) << name;
    EXPECT_EQ(parse_topology(topology_json(graph), "other"), graph) << name;
  }
  EXPECT_EQ(nvidia("dgx_h100_lost_tabs").nics, nvidia("dgx_h100_12nics").nics);
  EXPECT_THAT(nvidia("pcie8_nics_raw_ansi").nics, ElementsAre(Field(&Nic::name, "rocep49s0")));
}

/// With what `change` makes of each line and its number.
template <class Change>
std::string by_line(const std::string& text, Change change) {
  std::istringstream lines(text);
  std::string changed;
  int number = 0;
  for (std::string line; std::getline(lines, line);) changed += change(line, ++number) + '\n';
  return changed;
}

/// As `expand | fold` leaves it.
std::string wrapped(const std::string& text, std::size_t width) {
  return by_line(text, [&](std::string line, int) {
    for (std::size_t at = 0; (at = line.find('\t')) != std::string::npos;)
      line.replace(at, 1, 8 - at % 8, ' ');
    for (std::size_t at = width; at < line.size(); at += width + 1) line.insert(at, "\n");
    return line;
  });
}

/// The text of every sample that is whole.
std::vector<std::string> whole_samples() {
  std::vector<std::string> texts;
  for (const char* tool : {"nvidia-smi-topo", "amd-topo"}) {
    for (const auto& file : std::filesystem::directory_iterator(shared_data(tool).value_or(tool))) {
      if (file.path().extension() == ".txt" &&
          !file.path().filename().native().starts_with("truncated")) {
        texts.push_back(read_file(file, 1));
      }
    }
  }
  return texts;
}

TEST_F(Samples, ThatAreWrappedReadTheSameOrAreRefusedForThat) {
  for (const std::string& text : whole_samples()) {
    const LinkGraph whole = parse_topology(text, "t");
    for (std::size_t width = 60; width < 220; ++width) {
      const std::string paste = wrapped(text, width);
      try {
        ASSERT_TRUE(parse_topology(paste, "t") == whole) << paste;
      } catch (const InputError& error) {
        ASSERT_THAT(error.what(), HasSubstr("the lines are wrapped")) << paste;
      }
    }
  }
}

TEST_F(Samples, ReadTheSameFromALog) {
  for (const std::string& text : whole_samples()) {
    for (const char* prefix : {"Jan 4 13:00:{:02} gpu1 prolog[12]: ", "gpu0  | ", "> ", "# ",
                               "{:4}\t", "13:00:01,{} gpu0 sys[7] "}) {
      const std::string log = by_line(text, [&](const std::string& line, int number) {
        return fmt::format(fmt::runtime(prefix), number) + line;
      });
      EXPECT_TRUE(parse_topology(log, "t") == parse_topology(text, "t")) << log;
    }
  }
}

TEST_F(Samples, ThatLackRowsAreRefused) {
  for (const char* name :
       {"truncated_dgx2_16gpu", "truncated_dgx_a100_12nics", "truncated_gb200"}) {
    EXPECT_THAT(refusal_by([&] { nvidia(name); }), HasSubstr(":1: the matrix is truncated"));
  }
}

TEST_F(Samples, AgreeWithTheBuiltInMachines) {
  for (const auto& [machine, sample] : {std::pair{"dgx-1", "dgx1_v100_mlx5"},
                                        {"dgx-h100", "dgx_h100_12nics"},
                                        {"bridged-pairs", "a6000x8_bridged_pairs_indented"},
                                        {"pcie", "pcie8_switches_raw_ansi"}}) {
    SCOPED_TRACE(machine);
    const LinkGraph built_in = read_topology(machine);
    const LinkGraph real = nvidia(sample);
    EXPECT_EQ(built_in.links, real.links);
    EXPECT_EQ(built_in.switched, real.switched);
    EXPECT_EQ(built_in.numa_nodes, real.numa_nodes);
    if (real.nics.empty()) continue;
    for (const Nic& nic : built_in.nics) {
      EXPECT_THAT(real.nics, testing::Contains(Field(&Nic::paths, nic.paths)));
    }
  }
  EXPECT_EQ(read_topology("dgx-a100").links, nvidia("a100x8_nv12_narrow").links);
}

TEST(AmdSamples, AreRead) {
  const auto folder = shared_data("amd-topo");
  if (!folder) GTEST_SKIP() << "no samples";
  const LinkGraph mesh = read_topology(*folder / "amd_smi_topology_8gpu.txt");
  EXPECT_EQ(outline(mesh), repeated("XGMI1 ", 7) + "| ???????? |");
  EXPECT_EQ(mesh.link(0, 7).bandwidth, 100);
  EXPECT_EQ(outline(read_topology(*folder / "rocm_smi_showtopo_4gpu_pcie.txt")),
            "SYS SYS SYS | ???? |");
  EXPECT_EQ(outline(read_topology(*folder / "rocm_smi_showtopo_4gpu_xgmi.txt")),
            "XGMI1 XGMI1 XGMI1 | 0123 |");
}

TEST(Machines, HaveTheirVendorsBandwidths) {
  for (const auto& [name, budget] : {std::pair{"dgx-1", 300},
                                     {"dgx-a100", 600},
                                     {"dgx-h100", 900},
                                     {"dual-socket", 600},
                                     {"bridged-pairs", 200},
                                     {"pcie", 0},
                                     {"gb200", 1800},
                                     {"gb200-nvl72", 1800}}) {
    const LinkGraph graph = read_topology(name);
    std::vector<double> budgets(graph.gpus);
    for (std::size_t i = 0; i < graph.links.size(); ++i) {
      if (!is_fabric(graph.links[i].path)) continue;
      double& sum = budgets[i / graph.gpus];
      sum = graph.links[i].bandwidth + (graph.switched ? 0 : sum);
    }
    EXPECT_THAT(budgets, Each(budget)) << name;
  }
  EXPECT_EQ(read_topology("gb200-nvl72").gpus, 72);
  EXPECT_EQ(outline(read_topology("gb200")), "NV18 NV18 NV18 | 0011 | SYS SYS NODE NODE switched");
  EXPECT_EQ(outline(read_topology("dual-socket")),
            "SYS SYS SYS SYS NV12 NV12 NV12 | 00001111 | SYS SYS NODE PIX switched");
}

TEST(Machines, PassTheChecksOfAFile) {
  for (const Machine& machine : machines()) {
    EXPECT_EQ(machine.links()->name, machine.name);
    EXPECT_EQ(parse_topology(topology_json(*machine.links()), "other"), *machine.links());
  }
}

TEST(Topology, IsANameOrAFile) {
  EXPECT_EQ(read_topology("DGX_H100").name, "dgx-h100");
  EXPECT_EQ(refusal_by([] { read_topology("dgx-h10"); }),
            "dgx-h10: no such file or built-in machine; did you mean dgx-h100?");
  const ScratchFolder folder;
  EXPECT_EQ(read_topology(folder.write("pcie", "[[0]]")).gpus, 1);
}

TEST(NvidiaSmi, IsReadHoweverItWasPasted) {
  for (const char* text : {
           "\t\x1b[4mGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m\n"
           "GPU0\t X \tNV2\tPIX\t0-3,8-11\t0\t\tN/A\nGPU1\tNV2\t X \tSYS\t4-7,12-15\t1\t\tN/A\n",
           "\uFEFFGPU0 is slow\r\n\r\n\uFFFD[4mGPU0GPU1NIC0CPU AffinityNUMA Affinity[0m\r\n\r\n"
           "GPU0XNV2PIX0-3,8-11 0\r\n\r\nGPU1NV2XSYS4-7,12-15 1",
           "GPU0 system\ngpu1: GPU0 GPU1 NIC0 CPU Affinity\ngpu1: GPU0 X NV2 PIX 0-3\n"
           "[gpu01 ~] GPU1 NV2 X SYS 4-7\n",
           "> gpu0 gpu1 nic0 cpu affinity\n> gpu1 nv2 x sys 4-7\n> gpu0 x nv2 pix 0-3\n",
           ",GPU0,GPU1,NIC0,CPU Affinity,NUMA Affinity\n"
           "GPU0,X,NV2,PIX,\"0-3,8-11\",0\nGPU1,NV2,X,SYS,4-7,1\n",
           "GPU0 GPU1 NIC0 CPU Affinity NUMA Affinity GPU NUMA ID\n"
           "GPU0 X NV2 PIX 0-71 0,3-9 2\nGPU1 NV2 X SYS 72-143 1,19-25 18\n"
           "$ nvidia-smi topo -p2p r\nGPU0 GPU1\nGPU0 X OK\nGPU1 OK X\n",
       }) {
    EXPECT_EQ(outline(text), "NV2 | 01 | SYS") << text;
  }
}

TEST(NvidiaSmi, GuessesAtNoNicOrNumaNode) {
  EXPECT_EQ(outline("GPU0 NIC0 NIC1 CPU Affinity NUMA Affinity\nGPU0 X PIX 0-7 0-1"),
            "| ? | N/A N/A");
  EXPECT_EQ(outline("GPU0 CPU Affinity NUMA Affinity GPU NUMA ID\nGPU0 X 0-7 4"), "| ? |");
}

TEST(NvidiaSmi, KeepsNumaNodesBesideAnExtraColumn) {
  EXPECT_EQ(outline("GPU0 CPU Affinity NUMA Affinity Slot\nGPU0 X 0-7 1 5"), "| 1 |");
  EXPECT_EQ(outline("GPU0 CPU Affinity NUMA Affinity\nGPU0 X 0-7 1 <- slow"), "| 1 |");
  EXPECT_EQ(outline("GPU0 CPU Affinity Owner\nGPU0 X 0-7 ann"), "| 0 |");
}

TEST(NvidiaSmi, TellsACellFromALongerOneAfterIt) {
  const LinkGraph graph =
      parse_topology("GPU0 GPU1 GPU2\nGPU0 X NV1 NV12 \nGPU1 NV1 X NV1 \nGPU2 NV12 NV1 X", "t");
  EXPECT_EQ(graph.link(0, 2).lanes, 12);
}

TEST(NvidiaSmi, IsRefusedWithTheReason) {
  const std::string start = "GPU0 CPU Affinity NUMA Affinity\nGPU0 X ";
  expect_refused({
      {start + "0-7 l", R"(t:2: GPU0: has "l" under NUMA Affinity)"},
      {start + "0-7 1-Jan", R"(t:2: GPU0: has "1-Jan" under NUMA Affinity)"},
      {start + "0-7, 16-23 0", R"(t:2: GPU0: from "0-7," on, the row has more cells)"},
      {"GPU0 CPU Affinity\nGPU0 X Jan-19", R"(t:2: GPU0: has "Jan-19" under CPU Affinity)"},
      {"GPU0 GPU1 CPU Affinity\nGPU0 X NV1 0,2,4,\n6\nGPU1 NV1 X 1", "t:3: the lines are wrapped"},
      {"GPU0 " + repeated("a ", 1025) + "\nGPU0 X", "t:1: over 1024 NICs"},
      {"", "t:1: there is no matrix of links"},
      {"GPU0 X NV1\nGPU1 NV1 X", "t:1: the matrix is truncated: it has no header"},
      {"GPU0 GPU1\nGPU0 X NV1",
       "t:1: the matrix is truncated: the header has 2 GPUs, but GPU1 has"},
      {"GPU0 GPU1\nGPU0 X NV1\nGPU1 NV1", "t:3: GPU1: the row is truncated: it ends before GPU1"},
      {"GPU0 GPU1\nGPU0 X NV1\nGPU1 NV2 X",
       "t:3: the matrix is not symmetric: GPU1 to GPU0 is NV2, but GPU0 to GPU1 is NV1"},
      {"GPU0 GPU1\nGPU0 X NV0\nGPU1 NV0 X", R"(t:2: GPU0: has "NV0" under GPU1, where NV#)"},
      {"GPU0 GPU1\nGPU0 NV1 X\nGPU1 X NV1", R"(t:2: GPU0: has "NV1" under GPU0, where X should)"},
      {"GPU0 GPU2\nGPU0 X NV1\nGPU2 NV1 X", "t:1: the header has GPU2 where GPU1 should be"},
      {"GPU0\nGPU0 X NV1\nGPU1 NV1 X", "t:3: GPU1: the header on line 1 ends at GPU0"},
      {"GPU0\nGPU0 X\n\nGPU0\nGPU0 X", "t:5: GPU0: also has a row on line 2"},
  });
}

TEST(Amd, TellsDirectLinksFromRoutes) {
  const std::string types = rocm_smi_table("Link Type between two GPUs", "XGMI", "XGMI", "XGMI");
  const std::string weights = rocm_smi_table("Weight between two GPUs", "15", "30", "15");
  const std::string stated = rocm_smi_table("Bandwidth", "50000-200000", "0-0", "64000-64000");
  const auto links = [](const std::string& text) {
    const LinkGraph graph = parse_topology(text, "t");
    return std::vector{graph.link(0, 1), graph.link(0, 2), graph.link(1, 2)};
  };
  const Link one{Path::kXgmi, 1, 100};
  const Link route{.bandwidth = 50};
  EXPECT_THAT(links(weights + types), ElementsAre(one, route, one));
  EXPECT_THAT(links(types + stated),
              ElementsAre(Link{Path::kXgmi, 4, 400}, route, Link{Path::kXgmi, 1, 128}));
  EXPECT_THAT(links(types + rocm_smi_table("Bandwidth", "0-0", "0-0", "0-0")), Each(one));
}

TEST(Amd, RanksPcieByNumaNodes) {
  const std::string rest =
      rocm_smi_table("Link Type between two GPUs", "XGMI", "PCIE", "PCIE") +
      "GPU[0]\t\t: (Topology) Numa Node: 1\nGPU[1]\t\t: (Topology) Numa Node: -1\n";
  EXPECT_EQ(outline(rocm_smi_table("\x1b[1mHops\x1b[0m between two GPUs", "1", "3", "2") + rest),
            "SYS NODE | 1?? |");
  EXPECT_EQ(outline(rocm_smi_table("Weight between two GPUs", "15", "40", "72") + rest),
            "NODE SYS | 1?? |");
}

TEST(Amd, IsRefusedWithTheReason) {
  const std::string start = "LINK TYPE TABLE:\n0:a.0 0:b.0\n0:a.0 SELF XGMI\n";
  const std::string whole = start + "0:b.0 XGMI SELF\n";
  expect_refused({
      {"LINK TYPE TABLE:", "t:1: the table is truncated: it has no header"},
      {start, "t:3: 0:b.0: the table is truncated: this GPU has no row"},
      {start + "0:b.0 XGMI", R"(t:4: 0:b.0: the row is truncated: it ends before "0:b.0")"},
      {start + "0:b.0 XGMI SELF XGMI", "t:4: 0:b.0: the row is longer than the header"},
      {start + "0:b.0 PCIE SELF", "t:4: the matrix is not symmetric: GPU1 to GPU0 is SYS"},
      {start + "0:b.0 USB SELF", R"(t:4: 0:b.0: has "USB" where XGMI or PCIE should be)"},
      {whole + whole, "t:5: this table is given twice"},
      {whole + "HOPS TABLE:\n0:a.0\n0:a.0 0", "t:5: this table has other GPUs than the first"},
      {"HOPS TABLE:\n0:a.0\n0:a.0 0", "t:1: there is no table of link types"},
  });
}

TEST(Json, NeedsOnlyBandwidthsOrLinks) {
  for (const char* text : {R"({"bandwidth": [[700, 12.5], [12.5, null]], "k": 2})",
                           "\n[\n [0, 12.5],\n [1.25e1, 0]]"}) {
    EXPECT_THAT(parse_topology(text, "t").links,
                ElementsAre(Link{}, Link{.bandwidth = 12.5}, Link{.bandwidth = 12.5}, Link{}));
  }
  EXPECT_EQ(outline(R"({"Links": [[0, " PIX"], ["PIX", 0]], "numa_nodes": [1.0, -1]})"),
            "PIX | 1? |");
  EXPECT_EQ(parse_topology(R"({"links": [["X", "NV2"], ["nv2", "X"]]})", "t").link(0, 1),
            (Link{Path::kNvLink, 2, 100}));
}

TEST(Json, IsRefusedWithTheReason) {
  const auto with = [](const std::string& more) { return R"({"bandwidth": [[0]], )" + more + "}"; };
  expect_refused({
      {"// Mine.\n{\"bandwidth\": [[0]]}", R"(t:1: not valid JSON at "// Mine.")"},
      {"{}", "t: bandwidth: is missing"},
      {R"({"bandwidth": 5})", "t: bandwidth: is not a list"},
      {R"({"bandwidth": []})", "t:1: has 0 GPUs"},
      {"[[0, 1],\n[1, 0", "t:2: the JSON is truncated"},
      {"[[0, 1],\n[1; 0]]", R"(t:2: not valid JSON at "; 0]]")"},
      {"[[0, 1], [1]]", "t: bandwidth[1]: is not a list of 2"},
      {"[[0, -1], [-1, 0]]", "t: bandwidth[0][1]: is not a number from 0 to 1000000"},
      {"[[0, 1e999], [1, 0]]", "t:1: a number is too large"},
      {"[[0, 1], [2, 0]]", "t:1: the matrix is not symmetric: GPU1 to GPU0 is 2 GB/s, but"},
      {"[" + repeated("[],", 1024) + "[]]", "t:1: has 1025 GPUs"},
      {repeated("[", 200'000), "t:1: nested over 1024 deep"},
      {with(R"("Bandwidth": [[0]])"), "t: bandwidth: is given twice"},
      {R"({"links": [["X", "NV"], ["NV", "X"]]})", "t: links[0][1]: is no link"},
      {with(R"("version": 2, "new": 1)"), "t: version: is not one that this berth reads"},
      {with(R"("version": 1, "new": 1)"), R"(t: "new": unknown key)"},
      {with(R"("swiched": true)"), R"(t: "swiched": unknown key; did you mean switched?)"},
      {with(repeated(R"("k": 0,)", 1024) + R"("k": 0)"), "t:1: has over 1024 keys"},
      {with(R"("switched": 1)"), "t: switched: is not yes or no"},
      {with(R"("name": "a\u001b")"), "t: name: is over 1,024 bytes or holds"},
      {with(R"("numa_nodes": [0.5])"), "t: numa_nodes[0]: is no NUMA node"},
      {with(R"("nics": [{"name": "a"}])"), "t: nics[0]: is no NIC"},
      {with(R"("nics": [{"name": "a", "paths": []}])"), "t: nics[0].paths: is not a list of 1"},
  });
}

}  // namespace
}  // namespace berth
