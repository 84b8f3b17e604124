#pragma once

// Text as the vendors' tools print it.

#include <string>
#include <string_view>

#include <fmt/format.h>

#include "berth/model/links.hpp"
#include "berth/model/text.hpp"

namespace berth {

/// `nvidia-smi topo -m`, but for the NICs' own rows, with `gap` for each tab.
inline std::string nvidia_smi_output(const LinkGraph& graph, std::string_view gap = "\t") {
  std::string text;
  const auto add = [&](std::string_view cell) { text.append(gap).append(cell); };
  for (int gpu = 0; gpu < graph.gpus; ++gpu) add(fmt::format("GPU{}", gpu));
  for (std::size_t nic = 0; nic < graph.nics.size(); ++nic) add(fmt::format("NIC{}", nic));
  for (const char* heading : {"CPU Affinity", "NUMA Affinity", "GPU NUMA ID"}) add(heading);
  for (int a = 0; a < graph.gpus; ++a) {
    text += fmt::format("\nGPU{}", a);
    for (int b = 0; b < graph.gpus; ++b) add(a == b ? " X " : name_of(graph.link(a, b)));
    for (const Nic& nic : graph.nics) add(name_of(nic.paths[a]));
    const std::optional<int> node = graph.numa_nodes[a];
    add("0-63");
    add(node ? std::to_string(*node) : "N/A");
    add("");
    add("N/A");
  }
  text += "\n\nNIC Legend:\n\n";
  for (std::size_t nic = 0; nic < graph.nics.size(); ++nic) {
    text += fmt::format("  NIC{}: {}\n", nic, graph.nics[nic].name);
  }
  return text;
}

/// Of three GPUs, from the cells for 0-1, 0-2 and 1-2.
inline std::string rocm_smi_table(std::string_view title, std::string_view a, std::string_view b,
                                  std::string_view c) {
  return fmt::format(
      "=== {0} ===\n GPU0 GPU1 GPU2\nGPU0 0 {1} {2}\nGPU1 {1} 0 {3}\nGPU2 {2} {3} 0\n\n", title, a,
      b, c);
}

}  // namespace berth
