// As churn_test.cpp, for pods that are given devices by name, are preempted and move. The test
// plays the binder and the controllers.

#include <algorithm>
#include <random>
#include <set>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "kube/serve/playground.hpp"

namespace berth::kube {
namespace {

/// Three nodes have four GPUs and two network cards under DRA, a card to each pair of GPUs. The
/// fourth has two GPUs under HAMi.
class DeviceChurn {
 public:
  DeviceChurn(std::uint64_t seed, std::string_view order, bool disturbs)
      : ground_(order, {.by_priority = disturbs, .min_run_time = {}}), random_(seed) {
    ground_.settings.defrag = {disturbs, 100, roll(2)};
    for (const char* node : {"n0", "n1", "n2"}) {
      ground_.put_node(node, 0);
      publish(node, "gpu.test", 4);
      publish(node, "nic.test", 2);
    }
    ground_.put_node("hami", 20);
    Node node = *ground_.mirror.node("hami");
    node.hami = {
        {{"h0", 0, 10, kMemory, 100, "T", 0, true}, {"h1", 1, 10, kMemory, 100, "T", 0, true}}};
    ground_.mirror.nodes["hami"] = std::make_shared<Node>(std::move(node));
  }

  void step() {
    const int what = roll(10);
    if (what < 3) add_some();
    if (what >= 3 && what < 6) answer_start();
    if (what >= 6 && what < 9) age_a_pod();
    if (what == 9) free_a_claim();
    const bool rebuilds = roll(25) == 0;
    if (rebuilds) ground_.rebuild();
    if (roll(3) > 0 || rebuilds) take(ground_.update());
  }

  void settle() {
    while (ground_.tracker.alarm() == Time{} || !ground_.engine || ground_.engine->is_stale()) {
      if (ground_.engine && ground_.engine->is_stale()) ground_.rebuild();
      take(ground_.update());
    }
  }

  void check_that_no_simple_pod_fits() {
    while (!orphans_.empty()) free_a_claim();
    settle();
    for (const auto& [name, player] : players_) {
      if (!player.toy.gang.empty() || player.kind > Kind::kHamiShare || held_.contains(name))
        continue;
      for (const char* node : {"n0", "n1", "n2", "hami"}) {
        if (fits(player, node)) RC_FAIL(fmt::format("{} fits on {}", name, node));
      }
    }
  }

  void check_that_nothing_is_left() {
    starts_.clear();
    while (!players_.empty()) remove(players_.begin()->first);
    while (!orphans_.empty()) free_a_claim();
    for (const auto& move : ground_.tracker.moves()) move->left = Time{};
    ground_.tracker.touch_all();
    settle();
    RC_ASSERT(ground_.tracker.units().empty());
    RC_ASSERT(ground_.tracker.claims().all().empty());
    for (int pod = 0; pod < 6; ++pod) add({{.gpus = 0}, Kind::kPair, 2});
    add({{.gpus = 2}, Kind::kHamiShare, 2, kMemory});
    settle();
    RC_ASSERT(held_.size() == 7U);
  }

  int moves = 0;

 private:
  /// Of any GPU.
  static constexpr std::int64_t kMemory = 40;

  enum class Kind : std::uint8_t { kWhole, kShare, kHamiShare, kPair, kEither };
  struct Player {
    Toy toy{};
    Kind kind{};
    int count = 1;
    std::int64_t memory = kMemory;
  };
  /// So much of each device, by its node and name.
  using Holding = std::vector<std::pair<std::string, std::int64_t>>;

  int roll(int sides) { return static_cast<int>(random_() % sides); }
  template <class Items>
  auto any_of(Items& items) {
    return std::next(items.begin(), roll(static_cast<int>(items.size())));
  }

  void publish(const std::string& node, const std::string& driver, int devices) {
    ResourceSlice slice{{.name = node + driver}, driver, node, 1, 1};
    for (int i = 0; i < devices; ++i) {
      const std::int64_t root = i * 2 / devices;
      slice.devices.push_back({fmt::format("{}{}", driver[0], i),
                               {{"pci/root", root}},
                               {{"memory", {kMemory}}},
                               {node},
                               devices == 4});
    }
    ground_.mirror.slices[node + driver] = std::make_shared<ResourceSlice>(std::move(slice));
    ground_.mirror.device_classes[driver] = {{.name = driver},
                                             {"device.driver == '" + driver + "'"}};
  }

  static ClaimSpec spec_of(const Player& player) {
    DeviceOption gpus{"gpu", "gpu.test", {}, player.count};
    if (player.memory < kMemory) gpus.capacity = {{"memory", {player.memory}}};
    const DeviceOption card{"nic", "nic.test"};
    if (player.kind == Kind::kEither) return {{{"gpu", {gpus, card}}}};
    if (player.kind == Kind::kPair) return {{{"gpu", {gpus}}, {"nic", {card}}}, {{{}, "pci/root"}}};
    return {{{"gpu", {gpus}}}};
  }

  void add_some() {
    Player like{{.gpus = 0, .priority = roll(3), .is_movable = roll(4) > 0},
                static_cast<Kind>(roll(5))};
    like.count = 1 + roll(like.kind == Kind::kWhole ? 4 : 2);
    if (like.kind == Kind::kShare || like.kind == Kind::kHamiShare) like.memory = 10 + 5 * roll(7);
    if (like.kind == Kind::kHamiShare) like.toy.gpus = like.count;
    like.toy.owner = fmt::format("o{}", made_);
    if (roll(5) == 0) {
      like.toy.gang = like.toy.owner;
      like.toy.gang_size = 2;
      add(like);
    }
    add(like);
  }

  void add(Player player) {
    const std::string name = player.toy.name = fmt::format("p{}", ++made_);
    if (player.kind == Kind::kHamiShare) player.toy.gpu_memory = player.memory;
    player.toy.has_claim = player.kind != Kind::kHamiShare;
    if (player.toy.has_claim) {
      ground_.tracker.put(
          ResourceClaim{{name, "default", name, "1"}, name, {}, specs_.share(spec_of(player))});
    }
    show(players_[name] = player);
  }

  void show(const Player& player) {
    Pod pod = ground_.read(player.toy);
    if (!pod.node.empty() && player.kind == Kind::kHamiShare) {
      for (const auto& [gpu, memory] : held_.at(pod.meta.name)) {
        pod.hami_shares.push_back({gpu.substr(gpu.find('/') + 1), memory, 0});
      }
    }
    ground_.tracker.put(std::move(pod));
  }

  void answer_start() {
    if (starts_.empty()) return;
    const auto start = any_of(starts_);
    const bool fails = roll(6) == 0;
    for (const std::string& name : *start) {
      Tracked* const tracked = ground_.tracker.find(name);
      if (!tracked) continue;
      tracked->is_starting = false;
      if (fails) {
        held_.erase(name);
        ground_.tracker.assume(*tracked, "");
        for (TrackedClaim* claim : tracked->claims) ground_.tracker.drop_unused_plan(*claim);
        continue;
      }
      for (const TrackedClaim* claim : tracked->claims) {
        ResourceClaim written = claim->seen.value_or(ResourceClaim{});
        written.meta.version = "2";
        written.allocation = *claim->allocation();
        written.consumers = {{.name = name, .uid = name}};
        ground_.tracker.put(std::move(written));
      }
      players_.at(name).toy.node = tracked->node();
      show(players_.at(name));
    }
    starts_.erase(start);
  }

  /// One that was evicted is made again.
  void age_a_pod() {
    if (players_.empty()) return;
    const auto leaver =
        std::ranges::find_if(players_, [](auto& it) { return it.second.toy.terminating; });
    Player player = (leaver == players_.end() ? any_of(players_) : leaver)->second;
    if (!player.toy.terminating && roll(2) == 0) return;
    remove(player.toy.name);
    if (!std::exchange(player.toy.terminating, false)) return;
    player.toy.node.clear();
    add(player);
  }

  void remove(const std::string& pod) {
    const Toy toy = players_.extract(pod).mapped().toy;
    ground_.tracker.erase(toy.name);
    toy.has_claim ? void(orphans_.insert(toy.name)) : void(held_.erase(toy.name));
  }

  void free_a_claim() {
    if (orphans_.empty()) return;
    const std::string name = orphans_.extract(any_of(orphans_)).value();
    held_.erase(name);
    ground_.tracker.erase_claim("default/" + name);
  }

  std::int64_t used(const std::string& device) const {
    std::int64_t sum = 0;
    for (const auto& [pod, holding] : held_) {
      for (const auto& [its, amount] : holding) sum += its == device ? amount : 0;
    }
    return sum;
  }

  bool fits(const Player& player, const std::string& node) const {
    const bool is_hamis = node == "hami";
    int open = 0;
    for (int gpu = 0; gpu < (is_hamis ? 2 : 4); ++gpu) {
      const std::string name = fmt::format("{}/{}{}", node, is_hamis ? 'h' : 'g', gpu);
      open += used(name) + player.memory <= kMemory ? 1 : 0;
    }
    return is_hamis == (player.kind == Kind::kHamiShare) && open >= player.count;
  }

  static Holding holding_of(const Tracked& tracked) {
    Holding holding;
    for (const HamiShare& share : tracked.hami_shares()) {
      holding.emplace_back(tracked.node() + '/' + share.uuid, share.memory_mib);
    }
    for (const TrackedClaim* claim : tracked.claims) {
      for (const DeviceResult& result : claim->allocation()->results) {
        RC_ASSERT(result.pool == tracked.node());
        holding.emplace_back(
            result.pool + '/' + result.device,
            result.consumed.empty() ? kMemory : result.consumed[0].second.thousandths);
      }
    }
    return holding;
  }

  void check_start_of(const std::string& name) {
    const Player& player = players_.at(name);
    RC_ASSERT(!held_.contains(name));
    const Holding& holding = held_[name] = holding_of(*ground_.tracker.find(name));
    std::set<int> roots;
    int gpus = 0;
    for (const auto& [device, amount] : holding) {
      RC_ASSERT(used(device) <= kMemory);
      const bool is_card = device[device.size() - 2] == 'n';
      roots.insert((device.back() - '0') / (is_card ? 1 : 2));
      gpus += is_card ? 0 : 1;
      if (!is_card) RC_ASSERT(amount == player.memory);
    }
    const auto cards = std::ssize(holding) - gpus;
    RC_ASSERT(gpus == player.count || (player.kind == Kind::kEither && gpus == 0 && cards == 1));
    if (player.kind == Kind::kPair) RC_ASSERT(cards == 1 && roots.size() == 1U);
  }

  void take(const Orders& orders) {
    for (const Start& start : orders.starts) {
      for (const std::string& name : starts_.emplace_back(start.pods)) check_start_of(name);
    }
    for (const Eviction& eviction : orders.evictions) {
      const bool is_move = eviction.purpose == Eviction::Purpose::kMove;
      moves += is_move ? 1 : 0;
      for (const std::string& name : eviction.pods) {
        Player& victim = players_.at(name);
        RC_ASSERT(!victim.toy.node.empty());
        const bool may_go = is_move ? victim.toy.is_movable : victim.toy.priority < 2;
        RC_ASSERT(may_go);
        victim.toy.terminating = true;
        show(victim);
      }
    }
  }

  Playground ground_;
  std::mt19937_64 random_;
  Pool<ClaimSpec> specs_;
  std::map<std::string, Player> players_;
  /// By pod, from its start until its claim has been freed.
  std::map<std::string, Holding> held_;
  std::vector<std::vector<std::string>> starts_;
  /// The claims of pods that have gone.
  std::set<std::string> orphans_;
  int made_ = 0;
};

RC_GTEST_PROP(ServedDevices, AreNeverOversoldWhilePodsArePreemptedAndMoved, (std::uint64_t seed)) {
  DeviceChurn churn(seed, "berth", true);
  for (int step = 0; step < 150; ++step) churn.step();
  RC_TAG(churn.moves > 0);
  churn.check_that_nothing_is_left();
}

RC_GTEST_PROP(ServedDevices, AreNotLeftIdleWhileAPodCouldUseThem, (std::uint64_t seed)) {
  DeviceChurn churn(seed, "skip", false);
  for (int step = 1; step <= 150; ++step) {
    churn.step();
    if (step % 10 == 0) churn.check_that_no_simple_pod_fits();
  }
  churn.check_that_nothing_is_left();
}

}  // namespace
}  // namespace berth::kube
