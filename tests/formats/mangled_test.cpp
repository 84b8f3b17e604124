// Whatever the text, a reader gives a sound result or an `InputError`.

#include <algorithm>
#include <set>

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "berth/formats/topology.hpp"
#include "berth/topology/network.hpp"
#include "formats/reading.hpp"
#include "support/tool_output.hpp"

namespace berth {
namespace {

using namespace std::string_literals;

/// RapidCheck's cases are few, and one reading takes microseconds.
constexpr int kTriesPerCase = 40;

std::size_t below(std::size_t end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end));
}

/// One that nvidia-smi could print.
LinkGraph any_graph() {
  const std::size_t gpus = 1 + below(12);
  const auto any_pcie = [] { return static_cast<Path>(1 + below(5)); };
  LinkGraph graph{"t", static_cast<int>(gpus), std::vector<Link>(gpus * gpus)};
  for (std::size_t a = 0; a < gpus; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      graph.links[a * gpus + b] = graph.links[b * gpus + a] =
          nominal_link(below(2) == 0 ? any_pcie() : Path::kNvLink, static_cast<int>(1 + below(18)));
    }
    graph.numa_nodes.push_back(below(4) == 0 ? std::nullopt : std::optional<int>(below(12)));
  }
  for (std::size_t left = below(4); left > 0; --left) {
    Nic& nic = graph.nics.emplace_back(Nic{"mlx5_" + std::to_string(left)});
    std::generate_n(std::back_inserter(nic.paths), gpus, any_pcie);
  }
  return graph;
}

std::string mangled(std::string text) {
  static const std::vector<std::string> scraps{"\n",     "\t",
                                               " ",      ",",
                                               "\"",     "[",
                                               "]",      "{",
                                               "}",      ":",
                                               "=",      "@",
                                               "-",      "0",
                                               "7",      "X",
                                               "GPU",    "GPU1",
                                               "NV",     "NIC9:",
                                               "[m",     "null",
                                               "\0"s,    "\xff",
                                               "1e400",  "99999999999999999999",
                                               "\u00e9", "tier:",
                                               "leaf",   "NUMA",
                                               "CPU",    "XGMI"};
  for (std::size_t edits = 1 + below(3); edits > 0; --edits) {
    const std::size_t at = below(text.size() + 1);
    switch (below(4)) {
      case 0:
        text.erase(at, below(12));
        break;
      case 1:
        text.insert(at, text.substr(below(text.size() + 1), below(60)));
        break;
      default:
        text.replace(at, below(3), scraps[below(scraps.size())]);
    }
  }
  return text;
}

std::optional<LinkGraph> graph_in(std::string_view text) {
  try {
    return parse_topology(text, "t");
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void check_mangled(const std::string& text) {
  RC_ASSERT(graph_in(text).has_value());
  for (int i = 0; i < kTriesPerCase; ++i) {
    const std::optional<LinkGraph> graph = graph_in(mangled(text));
    // Its own JSON passes only if it is square, symmetric and within every limit.
    if (graph) RC_ASSERT(graph_in(topology_json(*graph)) == graph);
  }
}

RC_GTEST_PROP(AnyGraph, IsReadFromNvidiaSmiWithAnyGaps, ()) {
  LinkGraph graph = any_graph();
  const LinkGraph read = parse_topology(
      nvidia_smi_output(graph, *rc::gen::element("\t", "   ", "\t\t", " | ", ",", ";", " \u2502 ")),
      "t");
  graph.switched = read.switched;
  RC_ASSERT(read == graph);
}

RC_GTEST_PROP(AnyGraph, IsReadFromItsJson, (bool switched)) {
  LinkGraph graph = any_graph();
  graph.switched = switched;
  graph.name = R"(a "b" \)";
  const double scale = static_cast<double>(below(1000)) / 7;
  for (Link& link : graph.links) link.bandwidth *= scale;
  RC_ASSERT(parse_topology(topology_json(graph), "t") == graph);
}

RC_GTEST_PROP(AnyGraph, CutShortIsRefusedOrHasAllItsLinks, ()) {
  const LinkGraph graph = any_graph();
  for (const std::string& text : {nvidia_smi_output(graph), topology_json(graph)}) {
    for (int i = 0; i < kTriesPerCase; ++i) {
      const std::optional<LinkGraph> read = graph_in(text.substr(0, below(text.size())));
      if (read) RC_ASSERT(read->links == graph.links);
    }
  }
}

RC_GTEST_PROP(Mangled, NvidiaSmi, ()) { check_mangled(nvidia_smi_output(any_graph())); }
RC_GTEST_PROP(Mangled, Json, ()) { check_mangled(topology_json(any_graph())); }

RC_GTEST_PROP(Mangled, RocmSmi, ()) {
  check_mangled(rocm_smi_table("Weight between two GPUs", "15", "30", "72") +
                rocm_smi_table("Link Type between two GPUs", "XGMI", "XGMI", "PCIE") +
                rocm_smi_table("Bandwidth", "50000-200000", "0-0", "0-0") +
                "GPU[2] : (Topology) Numa Node: 1\n");
}

void check_sound(const Inputs& inputs) {
  const Cluster& cluster = inputs.cluster;
  for (const Node& node : cluster.nodes) {
    if (node.links) RC_ASSERT(node.links->gpus == node.gpus);
    RC_ASSERT(std::ranges::is_sorted(node.labels));
  }
  // The network parts a name that stands under two parents, so no name may come up twice.
  const Network network(cluster);
  for (int level = 1; level < network.top(); ++level) {
    std::set<std::string_view> names;
    for (const DomainId domain : network.within(network.root(), level)) {
      const auto name = cluster[network.nodes(domain)[0]].label(cluster.name_of_level(level));
      if (!name.empty()) RC_ASSERT(names.insert(name).second);
    }
  }
  for (const Demand& demand : inputs.jobs.demands) {
    RC_ASSERT(demand.closeness.require.value_or(0) < network.top());
    for (const auto& [workers, request, elastic, groups] : demand.roles) {
      RC_ASSERT(workers % groups.size == 0 && elastic % groups.size == 0);
    }
  }
}

RC_GTEST_PROP(Mangled, ClustersAndJobs, ()) {
  const std::string cluster = *rc::gen::element(
      "2xgb200-nvl72,leaf=36@100,spine=72",
      "topology,count,nvlink,leaf@100,spine\ngb200,2,a,x,s\ngb200,2,a,x,s\npcie,1,,x,s\npcie,1,,y,"
      "t",
      "tiers: [leaf, {name: spine, bandwidth: 50}]\nnodes:\n"
      "- {topology: dgx-1, leaf: a, spine: s}\n- {gpus: 4, labels: {leaf: a, spine: s}}");
  const std::string jobs =
      "gang,gpus,workers,min_workers,require,group_size,group_prefer\n"
      "g,4,8,4,spine,2,leaf\ng,0,1,,,,\n,1,6,,leaf,3,node";
  check_sound(parse_inputs(cluster, jobs));
  for (int i = 0; i < kTriesPerCase; ++i) {
    try {
      check_sound(i % 2 == 0 ? parse_inputs(mangled(cluster), "")
                             : parse_inputs(cluster, mangled(jobs)));
    } catch (const InputError& error) {
      RC_ASSERT(!std::string_view(error.what()).empty());
    }
  }
}

}  // namespace
}  // namespace berth
