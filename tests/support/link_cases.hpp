#pragma once

// Graphs for the densest subgraph: CloudAI Fusion's published cases, and larger ones like them.

#include <filesystem>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "support/link_graphs.hpp"

namespace berth {

/// Asks `bandwidth(a, b)` once for each pair, the lower number first.
LinkGraph weighted_graph(int gpus, auto bandwidth) {
  return graph_of(gpus, [&](int a, int b) {
    return Link{.bandwidth = static_cast<double>(bandwidth(std::min(a, b), std::max(a, b)))};
  });
}

/// The published generator's factor on each link.
inline double jitter(std::mt19937_64& random) {
  return std::uniform_real_distribution(0.9, 1.1)(random);
}

/// As the published generator makes them: each GPU on a random island, and noise on every link.
inline LinkGraph noisy_islands(int gpus, int islands, std::mt19937_64& random) {
  std::vector<std::uint64_t> island(gpus);
  for (std::uint64_t& own : island) own = random() % islands;
  const double inside = random() % 2 == 0 ? 600 : 900;
  const double across = 8 << (random() % 3);
  return weighted_graph(gpus, [&](int a, int b) {
    return (island[a] == island[b] ? inside : across) * jitter(random);
  });
}

struct LinkCase {
  LinkGraph graph{};
  GpuList free{};
  int count = 0;
};

/// A file of published cases, and the other fields of each.
struct PublishedCases {
  explicit PublishedCases(const std::filesystem::path& file) {
    std::ifstream lines(file);
    if (!lines) throw std::runtime_error("cannot read " + file.string());
    for (std::string line; std::getline(lines, line);) {
      const nlohmann::json& record = records.emplace_back(nlohmann::json::parse(line));
      const auto rows = record.at("bandwidth").get<std::vector<std::vector<double>>>();
      const int gpus = record.at("n");
      cases.push_back({weighted_graph(gpus, [&](int a, int b) { return rows[a][b]; }),
                       first_gpus(gpus), record.at("k")});
    }
  }

  std::vector<LinkCase> cases;
  std::vector<nlohmann::json> records;
};

}  // namespace berth
