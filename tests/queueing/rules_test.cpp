// Node sets and rules, as a driver meets them.

#include "queueing/live.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

Identity app(const char* name) { return {"default", {{"app", name}}}; }
Neighbours apps(const char* name, const char* key) { return {{{{"app", {name}}}}, key}; }

Request with(Rules rules, int gpus = 1) {
  return {.gpus = gpus, .share = kWholeGpu, .rules = Shared(std::move(rules))};
}

Request pinned(Request request, std::uint32_t node) {
  NodeSet set;
  set.insert(NodeId{node});
  request.constraint.nodes = Shared(set);
  return request;
}

TEST(Selectors, ReadLabelsAsKubernetesDoes) {
  const auto passes = [](const LabelTest& test) { return Selector{{test}}.matches(app("x")); };
  EXPECT_TRUE(passes({"app", {"y", "x"}}));
  EXPECT_FALSE(passes({"app", {"y"}}));
  EXPECT_FALSE(passes({"app", {"x"}, true}));
  EXPECT_TRUE(passes({"tier", {"x"}, true}));
  EXPECT_TRUE(passes({"app"}));
  EXPECT_FALSE(passes({"tier"}));
  EXPECT_TRUE(passes({"tier", {}, true}));
  EXPECT_TRUE(Selector{}.matches(app("x")));
  EXPECT_FALSE((Selector{.spaces = std::vector<std::string>{}}.matches(app("x"))));
}

TEST(NodeSets, SplitOnlySoManyPools) {
  Live live(zoned(std::string(300, 'a'), 1));
  for (std::uint32_t i = 0; i < 290; ++i) {
    NodeSet set;
    for (std::uint32_t node = i; node < i + 10; ++node) set.insert(NodeId{node});
    live.run(JobId{i},
             {live.of({.gpus = 1, .share = kWholeGpu, .constraint = {.nodes = Shared(set)}})});
    EXPECT_TRUE(set.contains(live.placer.placement(JobId{i}).front().node));
  }
  EXPECT_LT(live.placer.ledger().catalog().pools().size(), 128U);
}

TEST(Rules, AreNamedByTheBlocker) {
  Live live(zoned("ab", 4));
  live.run(kA, {live.of(pinned(with({app("db"), {{80}}, {}, {apps("web", "zone")}}), 0))});
  const auto reason = [&](Rules rules) {
    return live.placer.blocker(live.of(pinned(with(std::move(rules)), 0))).reason;
  };
  const std::string other = "1 node that it may not use, 1 node ";
  EXPECT_EQ(reason({app("x"), {{80}}}), other + "with its host port in use");
  EXPECT_EQ(reason({app("web")}), other + "ruled out by another worker's anti-affinity");
  EXPECT_EQ(reason({app("x"), {}, {}, {apps("db", "host")}}),
            other + "ruled out by its anti-affinity");
  EXPECT_EQ(reason({app("x"), {}, {apps("cache", "zone")}}), other + "ruled out by its affinity");
  EXPECT_EQ(reason({app("db"), {}, {}, {}, {{apps("db", "zone")}}}),
            other + "ruled out by its topology spread");

  const Blocker three = live.placer.blocker(live.of(with({app("x"), {{81}}}), 3));
  EXPECT_TRUE(three.never);
  EXPECT_EQ(three.reason, "room for 2 of 3 workers (2 nodes with its host port in use)");
}

TEST(Rules, ThatAStartMakesTrueLetAnOlderJobStartAtOnce) {
  for (const char* order : {"berth", "skip"}) {
    Live live(zoned("ab", 4), {find_named(orders(), order)});
    live.submit(kA, {live.of(with({app("web"), {}, {apps("db", "zone")}}))});
    EXPECT_THAT(live.decide(), IsEmpty());
    EXPECT_FALSE(live.scheduler.blocker(kA).more_nodes_would_help());
    live.submit(kB, {live.of(pinned(with({app("db")}), 1))});
    EXPECT_THAT(live.decide(), ElementsAre(starts(kB), starts(kA)));
    EXPECT_THAT(live.nodes(kA), ElementsAre(1));
  }
}

TEST(Rules, SeatWorkersThatASpreadDoesNotCountBeforeThoseThatCloseTheirZone) {
  Live live(zoned("aab", 1));
  NodeSet counted;
  NodeSet allowed;
  for (const std::uint32_t node : {0, 2}) counted.insert(NodeId{node});
  for (const std::uint32_t node : {0, 1}) allowed.insert(NodeId{node});
  Request request =
      with({.identity = app("x"), .spreads = {{apps("x", "zone"), 1, 1, Shared(counted)}}});
  request.constraint.nodes = Shared(allowed);
  live.run(kA, {live.of(request, 2)});
  EXPECT_THAT(live.nodes(kA), UnorderedElementsAre(0, 1));
}

TEST(Leanings, BreakTiesAndCostNoPacking) {
  const auto leaning = [](int weight, int gpus) {
    return with({.identity = app("web"), .leanings = {{apps("db", "zone"), weight}}}, gpus);
  };
  Live live(zoned("abb", 2));
  live.run(kA, {live.of(pinned(with({app("db")}), 2))});
  for (const auto& [request, node] :
       {std::pair(leaning(1, 2), 1), {leaning(-1, 2), 0}, {leaning(-100, 1), 2}}) {
    live.run(kB, {live.of(request)});
    EXPECT_THAT(live.nodes(kB), ElementsAre(node));
    live.scheduler.end(kB);
  }
}

TEST(Leanings, CountTheWorkersOfTheSameGang) {
  for (const bool has_tiers : {false, true}) {
    for (const bool is_picky : {false, true}) {
      Cluster cluster = zoned("aaaa", 1);
      if (!has_tiers) cluster.tiers.clear();
      for (std::size_t i = 0; i < cluster.nodes.size(); ++i) {
        Labels& labels = cluster.nodes[i].labels;
        labels.insert(labels.begin(), {"feed", std::to_string(i / 2)});
      }
      Live live(cluster);
      Rules rules{.identity = app("x"), .leanings = {{apps("x", "feed"), -1}}};
      if (is_picky) rules.ports = {{80}};
      live.run(kA, {live.of(with(rules), 2)});
      EXPECT_THAT(live.nodes(kA), UnorderedElementsAre(0, 2)) << has_tiers << is_picky;
    }
  }
}

TEST(Rules, LetOneRoleFollowALaterOne) {
  Live live(zoned("ab", 4));
  const Role web{2, with({app("web"), {}, {apps("db", "host")}})};
  live.run(kA, {live.placer.enrol({{web, {1, pinned(with({app("db")}), 1)}}})});
  EXPECT_THAT(live.nodes(kA), ElementsAre(1, 1, 1));
}

TEST(Rules, MakeAVictimOfARivalOnAnotherNode) {
  Live live(zoned("aa", 4), {.preemption = kAtOnce});
  live.run(kA, {live.of(pinned(with({app("db"), {}, {}, {apps("web", "zone")}}), 0))});
  live.run(kB, {live.of(with({app("other")}))});
  live.submit(kC, {live.of(pinned(with({app("web")}), 1)), 9});
  EXPECT_THAT(live.decide(), ElementsAre(evicts(kA)));
  live.scheduler.stopped(kA);
  EXPECT_THAT(live.decide(), ElementsAre(starts(kC)));
}

TEST(Rules, ClearOneDomainForASetThatKeepsTogether) {
  Live live(zoned("aab", 2), {.preemption = kAtOnce});
  live.run(kA, {live.of(pinned(whole(2), 0))});
  live.run(kB, {live.of(pinned(whole(2), 1))});
  live.submit(kC, {live.of(with({app("x"), {}, {apps("x", "zone")}}, 2), 2), 9});
  EXPECT_THAT(live.decide(), UnorderedElementsAre(evicts(kA), evicts(kB)));
}

TEST(Rules, AreAskedAgainWhenAPromiseFallsDue) {
  Live live(zoned("a", 2), {.preemption = kAtOnce});
  live.run(kA, {live.of(with({app("db")}))});
  live.run(kB, {live.of(with({app("other")}))});
  live.submit(kC, {live.of(with({app("web"), {}, {apps("db", "host")}})), 9});
  EXPECT_THAT(live.decide(), ElementsAre(evicts(kB)));
  live.scheduler.end(kA);
  live.scheduler.end(kB);
  EXPECT_THAT(live.decide(), IsEmpty());
  EXPECT_EQ(live.placer.ledger().allocated_gpu(), Share{});
}

TEST(Rules, FindNoPartnerInAPromise) {
  Live live(zoned("aa", 2), {.preemption = kAtOnce});
  live.run(kA, {live.of(pinned(whole(2), 0))});
  live.submit(kB, {live.of(pinned(with({app("db")}), 0)), 9});
  live.submit(kC, {live.of(with({app("web"), {}, {apps("db", "zone")}}))});
  EXPECT_THAT(live.decide(), ElementsAre(evicts(kA)));
  live.scheduler.end(kA);
  EXPECT_THAT(live.decide(), ElementsAre(starts(kB), starts(kC)));
}

}  // namespace
}  // namespace berth
