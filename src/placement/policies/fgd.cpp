// Fragmentation gradient descent (Weng et al., ATC 2023), with its artifact's rounding and ties.
//
// A node's fragmentation is the free GPU that a typical worker could not use. This computes the
// usable remainder in its place, because that is a sum of table entries: one for each hole.

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "berth/placement/policies/builtin.hpp"

namespace berth {
namespace {

/// The share of past workers that the typical classes must cover.
constexpr double kCoverage = 0.95;

/// Past workers that are alike but for memory and named resources, which FGD does not weigh.
struct Typical {
  const Need* need;
  Millicores cpu;
  double weight;
};

std::vector<Typical> typical_workers(std::span<const Precedent> history) {
  std::map<std::pair<NeedId, Millicores>, Typical> classes;
  double total = 0;
  for (const auto& [ask, workers] : history) {
    const Typical fresh{ask->need, ask->resources.cpu, 0};
    classes.try_emplace({ask->need->id, fresh.cpu}, fresh).first->second.weight +=
        static_cast<double>(workers);
    total += static_cast<double>(workers);
  }
  std::vector<Typical> typical;
  typical.reserve(classes.size());
  for (const auto& [key, entry] : classes) typical.push_back(entry);
  std::ranges::sort(typical, std::greater{}, [](const Typical& t) {
    return std::tuple(t.weight, t.cpu, t.need->least_share, t.need->gpus, t.need->id);
  });
  double covered = 0;
  std::size_t count = 0;
  while (count < typical.size() && covered < kCoverage * total) covered += typical[count++].weight;
  typical.resize(count);
  for (Typical& entry : typical) entry.weight /= covered;
  std::erase_if(typical, [](const Typical& t) { return t.need->gpus == 0; });
  std::ranges::stable_sort(typical, {}, &Typical::cpu);
  return typical;
}

/// The chance that a typical worker can use a piece of GPU, on one pool with so much CPU free.
class Usability {
 public:
  Usability(std::span<const Typical> within_cpu, PoolId pool) {
    std::map<Share, double> by_share{{Share{}, 0}};
    for (const auto& [need, cpu, weight] : within_cpu) {
      if (need->share[pool] == Need::kBarred) continue;
      if (need->share[pool] < kWholeGpu) {
        by_share[need->share[pool]] += weight;
        continue;
      }
      whole_.resize(std::max<std::size_t>(whole_.size(), need->gpus + 1));
      whole_[need->gpus] += weight;
    }
    double sum = 0;
    for (const auto& [share, weight] : by_share) steps_.emplace_back(share, sum += weight);
    for (double& weight : whole_) weight = sum += weight;
  }

  /// In GPUs, weighted by that chance.
  double of_hole(Share hole) const {
    const auto above = std::ranges::upper_bound(steps_, hole, {}, &Step::first);
    return std::prev(above)->second * in_gpus(hole);
  }
  double of_whole(int gpus) const {
    return gpus * whole_[std::min<std::size_t>(gpus, whole_.size() - 1)];
  }
  double of(std::span<const Share> holes, int whole) const {
    double usable = of_whole(whole);
    for (const Share hole : holes) usable += of_hole(hole);
    return usable;
  }

 private:
  using Step = std::pair<Share, double>;

  std::vector<Step> steps_;
  std::vector<double> whole_{0};
};

class Fgd final : public Policy {
 public:
  explicit Fgd(const PolicyContext& context) : typical_(typical_workers(context.history)) {}

  double cost(const Cohort& cohort, const Ask& ask) override {
    const NodeState& node = cohort.state;
    const Share share = ask.share(node.pool);
    const Usability& after = usability(node, ask.resources.cpu);
    if (ask.gpus() == 0 || share == kWholeGpu) {
      return -score(cohort, ask, after.of(node.holes, node.whole - ask.gpus()));
    }
    double best = node.whole > 0 ? change(after, node, kWholeGpu, share) : -HUGE_VAL;
    for (const Share hole : node.holes) {
      if (hole >= share) best = std::max(best, change(after, node, hole, share));
    }
    return -score(cohort, ask, after.of(node.holes, node.whole) + best);
  }

  std::size_t pick_gpu(const Cohort& cohort, std::span<const Share> free, const Ask& ask) override {
    const NodeState& node = cohort.state;
    const Share share = ask.share(node.pool);
    const Usability& after = usability(node, ask.resources.cpu);
    const double untouched = after.of(node.holes, node.whole);
    const auto best = std::ranges::max_element(free, {}, [&](Share hole) {
      return hole < share ? -1 : score(cohort, ask, untouched + change(after, node, hole, share));
    });
    return static_cast<std::size_t>(best - free.begin());
  }

 private:
  /// In usable GPUs, when `share` comes out of `hole`.
  static double change(const Usability& usable, const NodeState& node, Share hole, Share share) {
    const double taken = hole == kWholeGpu
                             ? usable.of_whole(node.whole) - usable.of_whole(node.whole - 1)
                             : usable.of_hole(hole);
    return usable.of_hole(hole - share) - taken;
  }

  /// The rounding is part of FGD: without it, it packs worse.
  double score(const Cohort& cohort, const Ask& ask, double usable_after) {
    const NodeState& node = cohort.state;
    const double usable_before = usable_.get(
        cohort, [&](double& usable) { usable = usability(node, {}).of(node.holes, node.whole); });
    const double relief = in_gpus(ask.gpus() * ask.share(node.pool)) - usable_before + usable_after;
    // A change of exactly nothing scores 50; rounding error must not make that 49.
    return std::trunc(100 / (1 + std::exp(-relief)) + 1e-9);
  }

  const Usability& usability(const NodeState& node, Millicores taken) {
    const auto end = std::ranges::upper_bound(typical_, node.free.cpu - taken, {}, &Typical::cpu);
    auto& by_cpu = tables_.reach(node.pool);
    by_cpu.resize(typical_.size() + 1);
    auto& table = by_cpu[static_cast<std::size_t>(end - typical_.begin())];
    if (!table) table = std::make_unique<Usability>(std::span(typical_.begin(), end), node.pool);
    return *table;
  }

  /// By CPU.
  std::vector<Typical> typical_;
  /// By pool, then by how many typical classes the free CPU admits; each is made when first needed.
  IdVector<PoolId, std::vector<std::unique_ptr<Usability>>> tables_;
  CohortMemo<double> usable_;
};

}  // namespace

std::unique_ptr<Policy> make_fgd(const PolicyContext& context) {
  return std::make_unique<Fgd>(context);
}

}  // namespace berth
