// The engine behind the tracker, while pods, nodes and binds come and go and fail at random. A
// plain count of its own holds every decision to account.

#include <algorithm>
#include <random>
#include <set>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "kube/serve/playground.hpp"

namespace berth::kube {
namespace {

class Churn {
 public:
  Churn(std::uint64_t seed, std::string_view order, Preemption preemption)
      : ground_(order, preemption), random_(seed) {
    for (int node = 0; node < 4; ++node) set_node(node, 8);
  }

  void step() {
    switch (roll(12)) {
      case 0:
      case 1:
        add({.gpus = roll(9), .priority = roll(3), .is_shy = roll(4) == 0});
        break;
      case 2:
        add_gang();
        break;
      case 3:
        add({.gpus = roll(5), .is_foreign = true, .node = node_name(roll(kNodes))});
        break;
      case 4:
        if (roll(3) == 0) set_node(roll(kNodes), roll(3) * 4);
        break;
      case 5:
      case 6:
      case 7:
        answer_bind();
        break;
      default:
        age_a_pod();
    }
    const bool rebuilds = roll(20) == 0;
    if (rebuilds) ground_.rebuild();
    if (roll(3) > 0 || rebuilds) take(ground_.update());
  }

  void settle() {
    while (ground_.tracker.alarm() == Time{} || !ground_.engine || ground_.engine->is_stale()) {
      if (ground_.engine && ground_.engine->is_stale()) ground_.rebuild();
      take(ground_.update());
    }
  }

  void check_that_every_pod_is_told_why() {
    std::set<std::string> told;
    for (const std::uint64_t serial : ground_.tracker.waiting()) {
      for (const auto& [tracked, verdict] :
           ground_.engine->standings(*ground_.tracker.find(serial))) {
        RC_ASSERT(!verdict.message.empty());
        RC_ASSERT(told.insert(tracked->pod.meta.name).second);
      }
    }
    for (const auto& [name, toy] : toys_) {
      // The rest of a gang are told nothing while its first pods are being bound.
      if (toy.gang.empty() || !is_waiting(toy)) RC_ASSERT(told.contains(name) == is_waiting(toy));
    }
  }

  void check_that_no_lone_pod_fits() const {
    for (const auto& [name, toy] : toys_) {
      if (!toy.gang.empty() || !is_waiting(toy)) continue;
      for (const auto& [node, gpus] : gpus_) {
        if (fits(toy, node)) RC_FAIL(fmt::format("{} fits on {}", toy.json(), node));
      }
    }
  }

  /// Anything that the engine had kept would stand in the way.
  void check_that_nothing_is_left() {
    for (const auto& [name, toy] : std::exchange(toys_, {})) ground_.tracker.erase(name);
    assumed_.clear();
    settle();
    RC_ASSERT(ground_.tracker.units().empty());
    for (const auto& [node, gpus] : gpus_) {
      add({.gpus = gpus, .gang = "all", .gang_size = static_cast<int>(gpus_.size())});
    }
    settle();
    RC_ASSERT(assumed_.size() == gpus_.size());
  }

 private:
  static constexpr int kNodes = 5;

  int roll(int sides) { return static_cast<int>(random_() % sides); }
  static std::string node_name(int node) { return fmt::format("n{}", node); }
  static int rack_of(const std::string& node) { return node.back() % 2; }

  void set_node(int number, int gpus) {
    const std::string name = node_name(number);
    if (gpus == 0) {
      gpus_.erase(name);
      ground_.erase_node(name);
    } else {
      ground_.put_node(name, gpus_[name] = gpus, rack_of(name));
    }
  }

  void add(Toy toy) {
    toy.name = fmt::format("p{}", ++made_);
    ground_.put(toys_[toy.name] = toy);
  }

  void add_gang() {
    const Toy like{.gpus = 1 << roll(4),
                   .priority = roll(3),
                   .gang = fmt::format("g{}", made_),
                   .gang_size = 1 + roll(3),
                   .keeps_to_rack = roll(2) == 0,
                   .is_shy = roll(6) == 0};
    for (int pods = like.gang_size - 1 + roll(4); pods > 0; --pods) {
      Toy toy = like;
      if (roll(6) == 0) toy.gpus = roll(3);
      add(toy);
    }
  }

  template <class Map>
  auto any_of(Map& map) {
    return std::next(map.begin(), roll(static_cast<int>(map.size())));
  }

  void answer_bind() {
    if (assumed_.empty()) return;
    const auto [name, node] = *any_of(assumed_);
    assumed_.erase(name);
    Tracked& tracked = *ground_.tracker.find(name);
    tracked.is_starting = false;
    if (roll(6) == 0) {
      ground_.tracker.assume(tracked, "");
      return;
    }
    toys_[name].node = node;
    ground_.put(toys_[name]);
  }

  /// A gang's pod that goes is often made again.
  void age_a_pod() {
    if (toys_.empty()) return;
    Toy& toy = any_of(toys_)->second;
    const bool runs = !toy.node.empty() && !toy.terminating && toy.phase == "Pending";
    if (runs && roll(2) == 0) {
      toy.terminating = true;
    } else if (runs && !toy.gang.empty() && roll(2) == 0) {
      toy.phase = roll(2) == 0 ? "Succeeded" : "Failed";
    } else {
      Toy gone = toys_.extract(std::string(toy.name)).mapped();
      assumed_.erase(gone.name);
      ground_.tracker.erase(gone.name);
      if (gone.gang.empty() || roll(3) == 0) return;
      gone.node.clear();
      gone.phase = "Pending";
      gone.terminating = false;
      add(gone);
      return;
    }
    ground_.put(toy);
  }

  std::string seat_of(const Toy& toy) const {
    if (toy.phase != "Pending") return "";
    return assumed_.contains(toy.name) ? assumed_.at(toy.name) : toy.node;
  }
  bool is_waiting(const Toy& toy) const {
    return toy.phase == "Pending" && !toy.terminating && seat_of(toy).empty();
  }

  bool fits(const Toy& toy, const std::string& node) const {
    int used = toy.gpus;
    for (const auto& [name, other] : toys_) {
      if (seat_of(other) != node) continue;
      if (toy.is_shy && other.is_shy) return false;
      used += other.gpus;
    }
    return toy.gpus == 0 || used <= gpus_.at(node);
  }

  void check_gang_of(const Toy& toy) const {
    int members = 0;
    std::set<int> racks;
    for (const auto& [name, other] : toys_) {
      if (other.gang != toy.gang) continue;
      const bool stays = !seat_of(other).empty() && !other.terminating;
      members += stays || other.phase == "Succeeded" ? 1 : 0;
      if (stays && gpus_.contains(seat_of(other))) racks.insert(rack_of(seat_of(other)));
    }
    RC_ASSERT(members >= toy.gang_size);
    // Only a node that comes back can bring a second rack.
    if (toy.keeps_to_rack && racks.size() > 1) RC_ASSERT(strayed_.contains(toy.gang));
  }

  void take(const Orders& orders) {
    for (const auto& [name, toy] : toys_) {
      if (!seat_of(toy).empty() && !gpus_.contains(seat_of(toy))) strayed_.insert(toy.gang);
    }
    for (const Start& start : orders.starts) {
      for (const std::string& name : start.pods) {
        RC_ASSERT(is_waiting(toys_.at(name)));
        RC_ASSERT(fits(toys_.at(name), ground_.node_of(name)));
        assumed_[name] = ground_.node_of(name);
      }
      if (const Toy& first = toys_.at(start.pods.front()); !first.gang.empty())
        check_gang_of(first);
    }
    for (const Eviction& eviction : orders.evictions) {
      RC_ASSERT(ground_.settings.preemption.any());
      for (const std::string& name : eviction.pods) {
        Toy& victim = toys_.at(name);
        RC_ASSERT(!victim.is_foreign && victim.priority < 2 && !victim.node.empty());
        victim.terminating = true;
        ground_.put(victim);
      }
    }
  }

  Playground ground_;
  std::mt19937_64 random_;
  std::map<std::string, int> gpus_;
  std::map<std::string, Toy> toys_;
  std::map<std::string, std::string> assumed_;
  /// The gangs that have had a pod on a node that was not there.
  std::set<std::string> strayed_;
  int made_ = 0;
};

RC_GTEST_PROP(ServedEngine, StartsOnlyWhatFitsAndGangsOnlyWhole, (std::uint64_t seed)) {
  const bool preempts = seed % 2 == 0;
  Churn churn(seed, "berth", {.by_priority = preempts, .min_run_time = {}});
  for (int step = 1; step <= 200; ++step) {
    churn.step();
    if (step % 10 != 0) continue;
    churn.settle();
    churn.check_that_every_pod_is_told_why();
  }
  churn.check_that_nothing_is_left();
}

TEST(ServedEngine, DoesNotOfferPromisedGpusThatAnotherSchedulerHasTaken) {
  Playground ground("berth", {.by_priority = true, .min_run_time = {}});
  ground.put_node("n", 8);
  ground.put({.name = "victim", .gpus = 1, .node = "n"});
  ground.put({.name = "old", .gpus = 4, .is_foreign = true, .node = "n"});
  ground.put({.name = "urgent", .gpus = 4, .priority = 1});
  ASSERT_EQ(ground.settle().evictions.size(), 1U);
  ground.put({.name = "new", .gpus = 3, .is_foreign = true, .node = "n"});
  ground.settle();
  ground.tracker.erase("urgent");
  ground.put({.name = "late", .gpus = 1});
  EXPECT_TRUE(ground.settle().starts.empty());
}

RC_GTEST_PROP(ServedEngine, LeavesNoRoomIdleThatAPodCouldUse, (std::uint64_t seed)) {
  Churn churn(seed, "skip", {});
  for (int step = 1; step <= 200; ++step) {
    churn.step();
    if (step % 5 != 0) continue;
    churn.settle();
    churn.check_that_no_lone_pod_fits();
  }
  churn.check_that_nothing_is_left();
}

}  // namespace
}  // namespace berth::kube
