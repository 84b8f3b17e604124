// The time to read a machine's links, by its number of GPUs.

#include <cmath>
#include <random>

#include <benchmark/benchmark.h>

#include "berth/formats/topology.hpp"
#include "support/tool_output.hpp"

namespace berth {
namespace {

/// Islands of eight, with bandwidths as if measured to a thousandth.
LinkGraph islands(int gpus) {
  const auto size = static_cast<std::size_t>(gpus);
  LinkGraph graph{"islands", gpus, std::vector<Link>(size * size)};
  graph.numa_nodes.resize(size);
  std::mt19937 random(1);
  std::uniform_real_distribution<double> noise(0.9, 1.1);
  for (std::size_t a = 0; a < size; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      Link link = nominal_link(a / 8 == b / 8 ? Path::kNvLink : Path::kSys, 18);
      link.bandwidth = std::round(link.bandwidth * noise(random) * 1000) / 1000;
      graph.links[a * size + b] = graph.links[b * size + a] = link;
    }
  }
  return graph;
}

std::string as_nvidia_smi(const LinkGraph& graph) { return nvidia_smi_output(graph); }

std::string as_bandwidths(const LinkGraph& graph) {
  std::string text = R"({"bandwidth":[[)";
  for (std::size_t i = 0; i < graph.links.size(); ++i) {
    if (i > 0) text += i % graph.gpus == 0 ? "],[" : ",";
    text += fmt::to_string(graph.links[i].bandwidth);
  }
  return text + "]]}";
}

void read(benchmark::State& state, std::string (*print)(const LinkGraph&)) {
  const std::string text = print(islands(static_cast<int>(state.range(0))));
  for ([[maybe_unused]] const auto round : state)
    benchmark::DoNotOptimize(parse_topology(text, "bench"));
}

void sizes(benchmark::internal::Benchmark* family) {
  family->Arg(8)->Arg(72)->Arg(1024)->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(read, nvidia_smi, as_nvidia_smi)->Apply(sizes);
BENCHMARK_CAPTURE(read, bandwidths, as_bandwidths)->Apply(sizes);
BENCHMARK_CAPTURE(read, full_json, topology_json)->Apply(sizes);

}  // namespace
}  // namespace berth

BENCHMARK_MAIN();
