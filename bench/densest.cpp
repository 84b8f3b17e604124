// The densest subgraph: CloudAI Fusion's comparison on its 1,000 cases, then the solver's time and
// quality on those and on larger graphs. Every time is of whole calls, which keep nothing.

#include "berth/topology/densest.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <functional>
#include <limits>

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <fmt/format.h>

#include "berth/topology/densest/branch_and_bound.hpp"
#include "berth/topology/densest/greedy.hpp"
#include "support/data.hpp"
#include "support/link_cases.hpp"

namespace berth {
namespace {

namespace stats = boost::math::statistics;
using Figures = std::vector<double>;

/// A smaller share of the optimum is a miss, and not round-off.
constexpr double kWhole = 1 - 1e-9;
constexpr int kTimings = 15;
constexpr int kLongRunStarts = 100;

double links_to(const LinkGraph& graph, int gpu, GpuSpan set) {
  double sum = 0;
  for (const std::uint16_t member : set) sum += graph.link(gpu, member).bandwidth;
  return sum;
}

/// Gives each place in turn to the best GPU for it, until none changes hands. Returns the sum.
double swap_members(const LinkCase& c, GpuList set) {
  for (GpuList before; set != before;) {
    before = set;
    for (int place = 0; place < c.count; ++place) {
      GpuList others = set;
      others.erase(others.begin() + place);
      for (const std::uint16_t gpu : c.free) {
        if (std::ranges::count(others, gpu) == 0 &&
            links_to(c.graph, gpu, others) > links_to(c.graph, set[place], others)) {
          set[place] = gpu;
        }
      }
    }
  }
  return pair_sum(c.graph, set);
}

/// CloudAI Fusion's heuristic: growth from each of the 8 heaviest links, then swaps.
double published_greedy(const LinkCase& c) {
  std::vector<GpuList> sets;
  for (const std::uint16_t a : c.free) {
    for (const std::uint16_t b : GpuSpan(c.free).subspan(a + 1)) sets.push_back({a, b});
  }
  std::ranges::stable_sort(sets, std::greater(),
                           [&](const GpuList& set) { return pair_sum(c.graph, set); });
  double best = 0;
  for (GpuList& set : std::span(sets).first(8)) {
    while (std::ssize(set) < c.count) {
      set.push_back(std::ranges::max(c.free, {}, [&](std::uint16_t gpu) {
        return std::ranges::count(set, gpu) == 0 ? links_to(c.graph, gpu, set) : -1;
      }));
    }
    best = std::max(best, swap_members(c, set));
  }
  return best;
}

/// Takes GPUs in the order of their free fractions, whatever their links.
double by_free_fraction(const LinkCase& c, const nlohmann::json& record, auto order) {
  const Figures fractions = record.at("free_fraction");
  GpuList gpus = c.free;
  std::ranges::stable_sort(gpus, order, [&](std::uint16_t gpu) { return fractions[gpu]; });
  return pair_sum(c.graph, GpuSpan(gpus).first(c.count));
}

/// Welch's t, its two-sided p, and Cohen's d, for two samples of one size.
std::string contrast(const Figures& a, const Figures& b) {
  const auto size = static_cast<double>(a.size());
  const double of_a = stats::sample_variance(a);
  const double of_b = stats::sample_variance(b);
  const double difference = stats::mean(a) - stats::mean(b);
  const double t = difference / std::sqrt((of_a + of_b) / size);
  const boost::math::students_t student((size - 1) * std::pow(of_a + of_b, 2) /
                                        (of_a * of_a + of_b * of_b));
  return fmt::format("{:.1f}, {:.1g}, {:.2f}", t, 2 * cdf(student, -std::abs(t)),
                     difference / std::sqrt((of_a + of_b) / 2));
}

struct Method {
  std::string_view name{};
  /// Where the file records this method's sum.
  const char* field = nullptr;
  std::function<double(const LinkCase&, const nlohmann::json&)> solve{};
  Figures sums{};
  Figures shares{};
};

void compare_methods(const PublishedCases& published) {
  using Case = const LinkCase&;
  using Record = const nlohmann::json&;
  std::vector<Method> methods{
      {"berth", "optimum",
       [](Case c, Record) { return densest(c.graph, c.free, c.count).pair_sum; }},
      {"greedy", "greedy", [](Case c, Record) { return published_greedy(c); }},
      {"binpack", "binpack", [](Case c, Record r) { return by_free_fraction(c, r, std::less()); }},
      {"k8s-default", "k8s_default",
       [](Case c, Record r) { return by_free_fraction(c, r, std::greater()); }},
      {"first-fit", "first_fit",
       [](Case c, Record) { return pair_sum(c.graph, first_gpus(c.count)); }},
      // Go's random numbers are not reproduced here, so these sums are the file's own.
      {"random, as recorded", nullptr,
       [](Case, Record r) { return r.at("random").get<double>(); }}};
  fmt::print(
      "| Method | Mean GB/s | berth over it | Mean share | Worst share | Misses | Sums as recorded "
      "| t, p, d against berth | Against greedy |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|\n");
  for (std::size_t row = 0; row < methods.size(); ++row) {
    Method& method = methods[row];
    int same = 0;
    for (std::size_t i = 0; i < published.cases.size(); ++i) {
      Record record = published.records[i];
      const double sum = method.sums.emplace_back(method.solve(published.cases[i], record));
      method.shares.push_back(sum / record.at("optimum").get<double>());
      if (method.field && std::abs(sum / record.at(method.field).get<double>() - 1) < 1 - kWhole)
        ++same;
    }
    const auto against = [&](std::size_t other) {
      return other < row ? contrast(methods[other].shares, method.shares) : "";
    };
    fmt::print("| {} | {:.1f} | {:.3f} | {:.6f} | {:.5f} | {} | {} | {} | {} |\n", method.name,
               stats::mean(method.sums), stats::mean(methods[0].sums) / stats::mean(method.sums),
               stats::mean(method.shares), std::ranges::min(method.shares),
               std::ranges::count_if(method.shares, [](double share) { return share < kWhole; }),
               method.field ? std::to_string(same) : "", against(0), against(1));
  }
}

/// The optimum where a search without a budget ends in milliseconds; else the best of a long run.
double reference(const LinkCase& c) {
  std::int64_t budget = std::numeric_limits<std::int64_t>::max();
  const Subgraph best = branch_and_bound(c.graph, c.free, c.count, budget);
  return best.exact ? best.pair_sum
                    : grow_and_swap(c.graph, c.free, c.count, kLongRunStarts).pair_sum;
}

/// No set does better than if each member had its own heaviest links.
double upper_bound(const LinkCase& c) {
  const auto largest = [](Figures figures, int count) {
    std::ranges::nth_element(figures, figures.begin() + count, std::greater());
    return std::accumulate(figures.begin(), figures.begin() + count, 0.0);
  };
  Figures halves;
  for (const std::uint16_t a : c.free) {
    Figures links;
    for (const std::uint16_t b : c.free) links.push_back(c.graph.link(a, b).bandwidth);
    halves.push_back(largest(links, c.count - 1) / 2);
  }
  return largest(halves, c.count);
}

/// Solves different cases in turn, so that the processor cannot learn one's branches.
void measure(std::string_view name, std::span<const LinkCase> cases) {
  std::vector<Subgraph> answers(cases.size());
  Figures micros;
  for (int timing = 0; timing < kTimings; ++timing) {
    const std::clock_t start = std::clock();
    std::ranges::transform(cases, answers.begin(),
                           [](const LinkCase& c) { return densest(c.graph, c.free, c.count); });
    micros.push_back(1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC /
                     static_cast<double>(cases.size()));
  }
  const double median = stats::median(micros);
  Figures shares;
  Figures of_bound;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (answers[i].exact) continue;
    shares.push_back(answers[i].pair_sum / reference(cases[i]));
    of_bound.push_back(answers[i].pair_sum / upper_bound(cases[i]));
  }
  fmt::print("| {} | {} | {:.{}f} | {} |", name, cases.size(), median, median < 10 ? 1 : 0,
             cases.size() - shares.size());
  if (shares.empty()) {
    fmt::print(" | | | |\n");
    return;
  }
  fmt::print(" {} | {:.4f} | {:.4f} | {:.3f} |\n",
             std::ranges::count_if(shares, [](double share) { return share >= kWhole; }),
             stats::mean(shares), std::ranges::min(shares), std::ranges::min(of_bound));
}

/// Copies of `node`, with the published 8 GB/s between them, and each link times `factor()`.
LinkGraph cluster_of(const LinkGraph& node, int gpus, auto factor) {
  return weighted_graph(gpus, [&](int a, int b) {
    const int size = node.gpus;
    return factor() * (a / size == b / size ? node.link(a % size, b % size).bandwidth : 8);
  });
}

/// With all GPUs free, and then with each busy at a chance of one in four.
void measure_large(std::string_view name, int count, int cases,
                   const std::function<LinkGraph()>& make) {
  std::vector<LinkCase> all(cases);
  for (LinkCase& c : all) {
    c.graph = make();
    c.free = first_gpus(c.graph.gpus);
    c.count = count;
  }
  const std::string title = fmt::format("{} of {}, {}", count, all[0].graph.gpus, name);
  measure(title, all);
  std::mt19937_64 random(1);
  for (LinkCase& c : all) {
    c.free.clear();
    std::ranges::copy_if(first_gpus(c.graph.gpus), std::back_inserter(c.free),
                         [&](int) { return random() % 4 != 0; });
  }
  measure(title + ", partly busy", all);
}

void measure_sizes() {
  std::mt19937_64 random(1);
  measure_large("NVL72", 8, 200, [] { return *built_in("gb200-nvl72"); });
  for (const auto& [count, gpus, cases] : {std::array{8, 72, 200}, {64, 1024, 4}}) {
    for (const char* name : {"dgx-h100", "dgx-1"}) {
      measure_large(fmt::format("{} nodes", name), count, cases,
                    [&] { return cluster_of(*built_in(name), gpus, [] { return 1; }); });
    }
    measure_large("noisy nodes", count, cases, [&] {
      return cluster_of(*built_in("dgx-h100"), gpus, [&] { return jitter(random); });
    });
    measure_large("noisy islands", count, cases,
                  [&, made = 0]() mutable { return noisy_islands(gpus, 1 + made++ % 4, random); });
  }
}

}  // namespace
}  // namespace berth

int main() try {
  using namespace berth;
  const PublishedCases published(shared_data("dense-subgraph").value_or("dense-subgraph") /
                                 "cases_1000.jsonl");
  compare_methods(published);
  fmt::print(
      "\n| Graphs | Cases | µs | Proven | Others that reach the reference | Mean share | Worst "
      "share "
      "| Worst share of the bound |\n|---|--:|--:|--:|--:|--:|--:|--:|\n");
  measure("Published", published.cases);
  measure_sizes();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nSet BERTH_DATA to the folder that holds dense-subgraph.\n",
               error.what());
  return 1;
}
