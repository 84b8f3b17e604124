#include <map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "random_objects.hpp"
#include "reading.hpp"

namespace berth::kube {
namespace {

using Notes = std::map<std::string, std::string>;

constexpr const char* kRegistered = "hami.io/node-nvidia-register";
constexpr const char* kScored = "hami.io/node-nvidia-score";
/// GPU-b comes first, as it may from the plugin.
constexpr const char* kTwoCards =
    R"([{"id":"GPU-b","index":1,"count":10,"devmem":24576,"devcore":100,"type":"NVIDIA A10",)"
    R"("numa":1,"mode":"hami-core","health":true},{"id":"GPU-a","count":10,"devmem":24576,)"
    R"("devcore":100,"type":"NVIDIA A10","mode":"hami-core","health":true,"devicepairscore":{}}])";
constexpr const char* kTwoOldCards =
    "GPU-b,10,24576,100,NVIDIA A10,1,true,1,hami-core:GPU-a,10,24576,100,NVIDIA "
    "A10,0,true,0,hami-core:";
constexpr const char* kTwoScores =
    R"([{"uuid":"GPU-a","score":{"GPU-b":420}},{"score":{"GPU-a":420},"uuid":"GPU-b"}])";
HamiGpu card_a() { return {"GPU-a", 0, 10, 24576, 100, "NVIDIA A10", 0, true}; }
HamiGpu card_b() { return {"GPU-b", 1, 10, 24576, 100, "NVIDIA A10", 1, true}; }

Node noted_node(const Notes& notes, int slots = 20) {
  nlohmann::json node;
  node["metadata"]["annotations"] = notes;
  node["status"]["allocatable"][kNvidiaGpu] = slots;
  return Reader().read<Node>(node.dump());
}

HamiNode hami_of(const Notes& notes, int slots = 20) {
  return noted_node(notes, slots).hami.value_or(HamiNode{.problem = "none"});
}

std::string usable_in(const Notes& notes, int slots = 20) {
  std::string uuids;
  for (const HamiGpu& gpu : hami_of(notes, slots).gpus) uuids += gpu.is_usable ? gpu.uuid : "";
  return uuids;
}

/// `limits` are without "nvidia.com/".
std::string limited(const std::map<std::string, std::string>& limits,
                    const std::string& more = "") {
  std::vector<std::string> fields;
  fields.reserve(limits.size());
  for (const auto& [name, amount] : limits) {
    fields.push_back(fmt::format("'nvidia.com/{}': '{}'", name, amount));
  }
  return fmt::format("{{'name': 'c', {} 'resources': {{'limits': {{{}}}}}}}", more,
                     fmt::join(fields, ", "));
}

Pod sharing(const std::map<std::string, std::string>& limits, const std::string& notes = "",
            const std::string& more = "") {
  return pod_of("'containers': [" + limited(limits, more) + "]", "'annotations': {" + notes + "}");
}

TEST(HamiNodes, AreReadInEitherFormAndInOrder) {
  EXPECT_EQ(noted_node({}).hami, std::nullopt);
  EXPECT_EQ(hami_of({{kRegistered, kTwoCards}, {kScored, kTwoScores}}),
            (HamiNode{{card_a(), card_b()}, {0, 420, 420, 0}}));
  EXPECT_EQ(hami_of({{kRegistered, kTwoOldCards}}), (HamiNode{{card_a(), card_b()}, {}, true}));
  HamiGpu oldest = card_a();
  oldest.index.reset();
  EXPECT_THAT(hami_of({{kRegistered, "GPU-a,10,24576,100,NVIDIA A10,0,true:"}}).gpus,
              ElementsAre(oldest));
  EXPECT_EQ(noted_node({{kRegistered, kTwoCards}}).annotations.size(), 0);
}

TEST(HamiNodes, OfferOnlyTheGpusThatCanBeHandedOut) {
  EXPECT_EQ(usable_in({{kRegistered, R"([{"id":"a","count":1,"devmem":1}])"}}), "");
  EXPECT_EQ(usable_in({{kRegistered, "a,1,1,100,T,0,false:b,0,1,100,T,0,true:c,1,1,100,T,0,:"}}),
            "");
  EXPECT_EQ(usable_in({{kRegistered,
                        "a,1,1,100,T,0,true,0,mig:b,1,1,100,T,0,true,1,mps:"
                        "c,1,1,100,T,0,true,2,remote:d,1,1,100,T,0,true,3,:"}}),
            "bd");
  EXPECT_EQ(usable_in({{kRegistered, kTwoCards}, {"hami.io/device-cordon", " GPU-a ,,"}}), "GPU-b");
  EXPECT_EQ(usable_in({{kRegistered, kTwoCards}}, 0), "");
  const Notes::value_type gone{"hami.io/node-handshake", "Deleted_2026-01-01 00:00:00"};
  EXPECT_EQ(usable_in({{kRegistered, kTwoOldCards}, gone}), "");
  EXPECT_EQ(usable_in({{kRegistered, kTwoCards}, gone}), "GPU-aGPU-b");
}

TEST(HamiNodes, SayWhatIsWrongWithTheirGpusAndStillTakeOtherPods) {
  for (const auto& [text, words] :
       Notes{{R"([{"id":"a")", "register is not valid JSON"},
             {R"([{"id":"a","count":-1}])", "register[0].count is negative"},
             {R"([{"id":"a"},{"id":"a"}])", "has a twice"},
             {R"([{"id":"a;b"}])", "which is no UUID"},
             {"a,1,1:", "7 or 9 fields"},
             {"a,1,much,100,T,0,true:", "7 or 9 fields"}}) {
    EXPECT_THAT(hami_of({{kRegistered, text}}).problem, HasSubstr(words)) << text;
    EXPECT_THAT(hami_of({{kRegistered, text}}).gpus, IsEmpty()) << text;
    EXPECT_EQ(noted_node({{kRegistered, text}}).meta.problem, "") << text;
  }
  for (const char* text : {"[", R"([{"uuid":"GPU-a","score":{"GPU-b":420}}])"}) {
    EXPECT_EQ(hami_of({{kRegistered, kTwoCards}, {kScored, text}}),
              (HamiNode{{card_a(), card_b()}}));
  }
}

TEST(HamiNodes, ScheduleAlikeThroughLocksAndHandshakes) {
  const auto is_alike_with = [](const std::string& key, const std::string& value) {
    return noted_node({{kRegistered, kTwoCards}, {key, value}})
        .schedules_like(noted_node({{kRegistered, kTwoCards}}));
  };
  EXPECT_TRUE(is_alike_with(std::string(kHamiLock), "2026-01-01T00:00:00Z,ns,p"));
  EXPECT_TRUE(is_alike_with("hami.io/node-handshake", "Requesting_2026-01-01 00:00:00"));
  EXPECT_FALSE(is_alike_with("hami.io/device-cordon", "GPU-a"));
  EXPECT_FALSE(is_alike_with(kScored, kTwoScores));
  EXPECT_FALSE(is_alike_with("berth/links", "pcie"));
}

TEST(HamiLocks, AreReadAsTheyAreWritten) {
  const auto lock = [](const std::string& text) {
    return noted_node({{std::string(kHamiLock), text}}).hami_lock;
  };
  const HamiLock held{Time(61'000), "ns", "p"};
  EXPECT_EQ(describe(held), "1970-01-01T00:01:01Z,ns,p");
  EXPECT_EQ(lock(describe(held)), held);
  EXPECT_EQ(lock("1970-01-01T08:01:01+08:00"), HamiLock{Time(61'000)});
  for (const char* text : {"", "soon,ns,p", "2026-01-01T00:00:00Z,p", "infinite-future"}) {
    EXPECT_EQ(lock(text), HamiLock{}) << text;
  }
  EXPECT_EQ(noted_node({}).hami_lock, std::nullopt);
}

TEST(HamiRequests, HaveTheDefaultsOfHamisWebhookAndScheduler) {
  struct Case {
    Notes limits;
    std::int64_t memory_mib;
    std::int64_t cores;
    bool is_exclusive;
  };
  for (Case one : std::vector<Case>{{{}, 24576, 100, true},
                                    {{{"priority", "1"}}, 24576, 100, true},
                                    {{{"gpumem", "3k"}}, 3000, 0, false},
                                    {{{"gpumem", "0"}}, 24576, 0, true},
                                    {{{"gpumem", "30k"}, {"gpucores", "100"}}, 30000, 100, false},
                                    {{{"gpumem", "1"}, {"gpucores", "100"}}, 1, 100, true},
                                    {{{"gpumem", "5"}, {"gpumem-percentage", "50"}}, 5, 0, false},
                                    {{{"gpumem-percentage", "33"}}, 8110, 0, false},
                                    {{{"gpumem-percentage", "100"}}, 24576, 100, true},
                                    {{{"gpucores", "30"}}, 24576, 30, true}}) {
    SCOPED_TRACE(testing::PrintToString(one.limits));
    const bool is_plain = one.limits.empty() || one.limits.contains("priority");
    one.limits["gpu"] = "2";
    const Pod pod = sharing(one.limits);
    EXPECT_THAT(pod.request->entries, ElementsAre(Pair(kNvidiaGpu, 2), Pair("pods", 1)));
    EXPECT_EQ(pod.hami->needs_hami(), !is_plain);
    const HamiShare share = pod.hami->containers.at(0).share_of(card_a());
    EXPECT_EQ(share, (HamiShare{"GPU-a", one.memory_mib, one.cores}));
    EXPECT_EQ(is_exclusive(share, card_a()), one.is_exclusive);
  }
  EXPECT_EQ(*sharing({{"gpu", "0"}, {"gpumem", "9"}}, "'nvidia.com/use-gputype': 'A'").hami,
            HamiRequest{});
}

TEST(HamiRequests, ChooseByTypeUuidAndMode) {
  for (const auto& [note, accepted] : Notes{{"use-gputype': 'T4, a10", "ab"},
                                            {"use-gputype': 'A100", ""},
                                            {"nouse-gputype': 'a1", ""},
                                            {"nouse-gputype': 'T4,", "ab"},
                                            {"use-gpuuuid': 'GPU-c, GPU-b", "b"},
                                            {"use-gpuuuid': 'GPU-", ""},
                                            {"nouse-gpuuuid': 'GPU-b", "a"},
                                            {"numa-bind': 'True", "ab"},
                                            {"vgpu-mode': 'mig,hami-core", "ab"},
                                            {"vgpu-mode': 'mps", ""}}) {
    const Pod pod = sharing({{"gpu", "1"}}, "'nvidia.com/" + note + "'");
    EXPECT_TRUE(pod.hami->needs_hami()) << note;
    EXPECT_EQ(pod.hami->accepts(card_a()), accepted.starts_with('a')) << note;
    EXPECT_EQ(pod.hami->accepts(card_b()), accepted.ends_with('b')) << note;
  }
  EXPECT_FALSE(
      sharing({{"gpu", "1"}}, "'nvidia.com/numa-bind': 'false', 'nvidia.com/use-gputype': ''")
          .hami->needs_hami());
}

TEST(HamiRequests, AreRefusedWithTheRemedy) {
  const std::string privileged = "'securityContext': {'privileged': true},";
  const std::vector<std::pair<Pod, std::string>> cases{
      {sharing({{"gpumem", "3k"}}), "add nvidia.com/gpu: 1"},
      {sharing({{"gpu", "1"}, {"gpumem", "12Gi"}}), "without a unit"},
      {sharing({{"gpu", "1"}, {"gpucores", "101"}}), "more than 100 of nvidia.com/gpucores"},
      {sharing({{"gpu", "1"}, {"gpumem-percentage", "1e30"}}), "give a percentage"},
      {sharing({{"gpu", "1"}}, "'nvidia.com/vgpu-mode': 'mig'"), "use hami-core"},
      {sharing({{"gpu", "1"}}, "'hami.io/gpu-scheduler-policy': 'spread, mutex'"), "gpucores: 100"},
      {sharing({{"gpu", "1"}, {"gpumem", "1"}}, "", privileged), "c is privileged"}};
  for (const auto& [pod, words] : cases) EXPECT_THAT(pod.hold(), Optional(HasSubstr(words)));
  EXPECT_EQ(sharing({{"gpu", "1"}}, "'hami.io/gpu-scheduler-policy': 'spread'", privileged).hold(),
            std::nullopt);
}

TEST(HamiAnnotations, HaveASlotForEveryContainer) {
  const HamiRequest request{{{.is_init = true}, {}, {.gpus = 2}}};
  const HamiShares shares{{}, {}, {{"GPU-a", 3000, 30}, {"GPU-b", 3000, 30}}};
  const std::string devices = ";GPU-a,NVIDIA,3000,30:GPU-b,NVIDIA,3000,30:;";
  EXPECT_THAT(hami_annotations(request, shares, "n1", false, Time(61'999)),
              ElementsAre(Pair("hami.io/vgpu-node", "n1"), Pair("hami.io/vgpu-time", "61"),
                          Pair("hami.io/bind-time", "61"), Pair("hami.io/bind-phase", "allocating"),
                          Pair("hami.io/vgpu-devices-to-allocate", devices),
                          Pair("hami.io/vgpu-devices-allocated", devices)));
  EXPECT_EQ(hami_annotations(request, shares, "n1", true, {}).back().second, ';' + devices);
}

TEST(HamiShares, CountOnceThePodIsBoundAndShrinkOnceItRuns) {
  const std::string one = limited({{"gpu", "1"}});
  const auto held = [&](const std::string& given, const std::string& node,
                        const std::string& phase) {
    return pod_of(fmt::format("'nodeName': '{0}', 'initContainers': [{1}], 'containers': [{1}]",
                              node, one),
                  "'annotations': {'hami.io/vgpu-devices-allocated': '" + given + "'}",
                  "'phase': '" + phase + "'")
        .hami_shares;
  };
  const std::string both = "a,NVIDIA,9,0:;a,NVIDIA,4,30:;";
  EXPECT_THAT(held(both, "", "Pending"), IsEmpty());
  EXPECT_THAT(held(both, "n", "Pending"), ElementsAre(HamiShare{"a", 9, 30}));
  EXPECT_THAT(held(both, "n", "Running"), ElementsAre(HamiShare{"a", 4, 30}));
  // Before 2.9 the first slot is the main container's.
  EXPECT_THAT(held("a[1-0],NVIDIA,4,30:;", "n", "Running"), ElementsAre(HamiShare{"a", 4, 30}));
}

/// By GPU: memory, cores and slots.
using Loads = std::map<std::string, std::array<std::int64_t, 3>>;

Loads with_shares(Loads loads, const std::vector<HamiShare>& shares) {
  for (const auto& [uuid, memory_mib, cores] : shares) {
    auto& load = loads[uuid];
    load = {load[0] + memory_mib, load[1] + cores, load[2] + 1};
  }
  return loads;
}

TEST(HamiShares, AreTheMostThatThePodsContainersEverUseAtOnce) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    RandomObjects dice(seed);
    HamiRequest request;
    HamiShares shares;
    Loads running;
    Loads most;
    const int inits = dice.below(4);
    for (int i = 0, count = inits + 1 + dice.below(2); i < count; ++i) {
      const bool is_sidecar = i < inits && dice.one_in(2);
      request.containers.push_back({.is_init = i < inits, .is_sidecar = is_sidecar});
      shares.emplace_back();
      for (const char* uuid : {"a", "b"}) {
        if (dice.one_in(2)) shares.back().push_back({uuid, dice.below(9), dice.below(9)});
      }
      const Loads now = with_shares(running, shares.back());
      for (const auto& [uuid, load] : now) {
        std::ranges::transform(load, most[uuid], most[uuid].begin(), std::ranges::max);
      }
      if (i >= inits || is_sidecar) running = now;
    }
    const auto written = hami_annotations(request, shares, "n", true, {});
    const LabelSet annotations({written.begin(), written.end()});
    ASSERT_EQ(with_shares({}, read_hami_shares(annotations, request, false)), most) << seed;
    ASSERT_EQ(with_shares({}, read_hami_shares(annotations, request, true)), running) << seed;
  }
}

TEST(HamiNodes, AreSoundOrSayWhyNotHoweverTheirTextIsDamaged) {
  int refused = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    RandomObjects dice(seed);
    const auto damaged = [&](std::string text) {
      return text.replace(dice.below(static_cast<int>(text.size())), dice.below(9),
                          dice.any({"", "\"", ",", ":", "}", "]", "[{", "-", "99999999999", "\\"}));
    };
    const HamiNode node = hami_of({{kRegistered, damaged(seed % 2 == 0 ? kTwoCards : kTwoOldCards)},
                                   {kScored, damaged(kTwoScores)}});
    refused += node.problem.empty() ? 0 : 1;
    ASSERT_TRUE(node.problem.empty() || node.gpus.empty()) << seed;
    ASSERT_TRUE(node.scores.empty() || node.scores.size() == node.gpus.size() * node.gpus.size());
    for (const HamiGpu& gpu : node.gpus) {
      ASSERT_EQ(gpu.uuid.find_first_of(",:;"), std::string::npos) << seed;
      ASSERT_TRUE(!gpu.is_usable || (gpu.slots > 0 && gpu.memory_mib > 0)) << seed;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace berth::kube
