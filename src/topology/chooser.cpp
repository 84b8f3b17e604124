#include "berth/topology/chooser.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "berth/topology/atlas.hpp"
#include "berth/topology/densest.hpp"
#include "berth/topology/survey.hpp"

namespace berth {
namespace {

/// The answers are forgotten when they pass this, which is several times what all the questions
/// about an 8-GPU machine come to.
constexpr std::size_t kMostBytes = std::size_t{1} << 21;
/// Sums that differ by less than this part differ only by rounding.
constexpr double kRounding = 1e-6;

bool has_unequal_links(const LinkGraph& graph) {
  for (int a = 0; a < graph.gpus; ++a) {
    for (int b = 0; b < a; ++b) {
      if (graph.link(a, b) != graph.link(0, 1)) return true;
    }
  }
  return false;
}

}  // namespace

struct Chooser::Memory {
  struct Candidate {
    GpuList gpus;
    double bandwidth;
    /// Of what it leaves. Only the order of these values has meaning.
    double worth;
  };

  explicit Memory(const LinkGraph& links) : graph(links), proximity(links) {}

  /// Leaves one of `atlas` and `survey` ready. `Objective::kSum` needs neither.
  void study() {
    if (atlas || survey) return;
    atlas = Atlas::of(graph);
    if (!atlas) survey = std::make_unique<Survey>(graph);
  }

  /// Fills `candidates`, and returns whether they stand for all sets.
  bool gather(GpuSpan free, int count) {
    candidates.clear();
    if (!atlas) {
      return survey->propose(free, count, proximity, [&](GpuSpan gpus, double lost) {
        Ring ring = ring_through(graph, gpus);
        candidates.push_back({std::move(ring.gpus), ring.bandwidth, -lost});
      });
    }
    const GpuSet all = set_of(free);
    // In rising order, so that ties go to the lowest numbers.
    for (GpuSet gpus = all & -all; gpus != 0; gpus = (gpus - all) & all) {
      if (std::popcount(gpus) != count) continue;
      candidates.push_back({list_of(gpus), atlas->bandwidth(gpus), atlas->worth(all - gpus)});
    }
    return true;
  }

  /// Keeps the candidates whose `value` is within this part of the best, and returns the best.
  double keep_best(double Candidate::* value, double within) {
    const double best = (*std::ranges::max_element(candidates, {}, value)).*value;
    std::erase_if(candidates,
                  [&](const Candidate& it) { return it.*value < best - within * std::abs(best); });
    return best;
  }

  Choice best_ring(GpuSpan free, int count) {
    study();
    proximity.set_free(free);
    const bool exact = gather(free, count);
    const double widest = keep_best(&Candidate::bandwidth, 1 - kRingTie);
    keep_best(&Candidate::worth, kRounding);
    const GpuList& gpus =
        std::ranges::min_element(candidates, {}, [&](const Candidate& it) {
          return std::pair(proximity.distance(it.gpus), -pair_sum(graph, it.gpus));
        })->gpus;
    return {ring_through(graph, gpus), pair_sum(graph, gpus), exact, widest};
  }

  Choice best_sum(GpuSpan free, int count) const {
    const Subgraph found = densest(graph, free, count);
    return {ring_through(graph, found.gpus), found.pair_sum, found.exact};
  }

  const LinkGraph& graph;
  Proximity proximity;
  std::optional<Atlas> atlas;
  std::unique_ptr<Survey> survey;
  std::vector<Candidate> candidates;
  /// By count: the widest ring on the whole machine, once it has been asked for.
  absl::flat_hash_map<int, double> widest_of_all;
  /// A question is the free GPUs, the count and the objective.
  std::vector<std::uint16_t> question;
  absl::flat_hash_map<std::vector<std::uint16_t>, Choice> answers;
  std::size_t bytes = 0;
};

Chooser::Chooser(const LinkGraph& graph) : memory_(std::make_unique<Memory>(graph)) {}

Chooser::~Chooser() = default;

const LinkGraph& Chooser::graph() const { return memory_->graph; }

bool Chooser::is_irregular() const { return has_unequal_links(graph()); }

const Choice& Chooser::choose(GpuSpan free, int count, Objective objective) {
  Memory& memory = *memory_;
  memory.question.assign(free.begin(), free.end());
  memory.question.push_back(count);
  memory.question.push_back(static_cast<std::uint16_t>(objective));
  if (const auto known = memory.answers.find(memory.question); known != memory.answers.end()) {
    return known->second;
  }
  if (memory.bytes > kMostBytes) {
    memory.answers.clear();
    memory.bytes = 0;
  }
  memory.bytes += sizeof(*memory.answers.begin()) + 2 * free.size_bytes();
  return memory.answers[memory.question] = objective == Objective::kRing
                                               ? memory.best_ring(free, count)
                                               : memory.best_sum(free, count);
}

double Chooser::shortfall(GpuSpan free, int count) {
  if (count < 2) return 0;
  if (std::cmp_greater(count, free.size())) return 1;
  const auto [best, is_new] = memory_->widest_of_all.try_emplace(count);
  if (is_new) {
    GpuList all(graph().gpus);
    std::iota(all.begin(), all.end(), 0);
    best->second = choose(all, count).widest;
  }
  // Past the work budget, a part of the machine may seem to do better than the whole.
  const double widest = choose(free, count).widest;
  return widest < best->second ? 1 - widest / best->second : 0;
}

GpuSet Chooser::canonical(GpuSet free) {
  memory_->study();
  if (const std::optional<Atlas>& atlas = memory_->atlas; atlas) return atlas->canonical(free);
  return set_of(memory_->survey->canonical(list_of(free)));
}

}  // namespace berth
