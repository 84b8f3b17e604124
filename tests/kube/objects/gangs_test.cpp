#include "berth/kube/objects/network_tiers.hpp"
#include "berth/kube/objects/pod_group.hpp"
#include "berth/kube/objects/queue_tree.hpp"
#include "berth/topology/network.hpp"
#include "kube/objects/reading.hpp"

namespace berth::kube {
namespace {

Pod marked(const std::string& annotations, const std::string& labels = "") {
  return pod_of(
      "",
      "'namespace': 'ns', 'annotations': {" + annotations + "}, 'labels': {" + labels +
          "}, 'ownerReferences': [{'kind': 'Job', 'name': 'j', 'uid': 'u', 'controller': true}]");
}

TEST(Gangs, AreFoundInEveryDialect) {
  using enum Dialect;
  const std::string plugins = "'scheduling.x-k8s.io/pod-group': 'p'";
  const std::vector<std::tuple<Pod, GangKey, int>> cases{
      {marked("'scheduling.k8s.io/group-name': 'v'"), {kVolcano, "ns", "v"}, 0},
      {marked("", plugins), {kSchedulerPlugins, "ns", "p"}, 0},
      {marked("'scheduling.k8s.io/group-name': 'podgroup-1'", plugins),
       {kSchedulerPlugins, "ns", "p"},
       0},
      {marked("'kueue.x-k8s.io/pod-group-total-count': '3'",
              "'kueue.x-k8s.io/pod-group-name': 'k'"),
       {kKueue, "ns", "k"},
       3},
      {marked("'berth/gang': 'b', 'berth/gang-size': '4'"), {kBerth, "ns", "b"}, 4},
      {marked("'berth/gang-size': '2'"), {kBerth, "ns", "Job/j/u"}, 2}};
  for (const auto& [pod, key, size] : cases) {
    EXPECT_EQ(pod.hold(), std::nullopt) << key.name;
    EXPECT_EQ(pod.membership->gang, key) << key.name;
    EXPECT_EQ(implied_group(pod).value_or(PodGroup{}).min_members, size) << key.name;
  }
  EXPECT_EQ(marked("'scheduling.volcano.sh/group-name': 'v'").membership->gang, std::nullopt);
}

TEST(Gangs, ThatCannotBeReadNeverRunAlone) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"'pod-group-name': 'g'", "KAI Scheduler, a dialect that berth does not speak"},
      {"'berth/gang': 'g'", "add berth/gang-size"},
      {"'berth/gang-size': 'four'", "berth/gang-size is \"four\"; give a whole number, 1 or more"},
      {"'berth/gang-size': '0'", "1 or more"},
      {"'berth/gang-size': '99999999999'", "1 or more"},
      {"'berth/gang-size': 4", "berth/gang-size is not text"},
      {"'berth/gang-size': ''", "add berth/gang-size"},
      {"'berth/gang_size': '4'", "add berth/gang-size"},
      {"'berth/rank': '-1'", "0 or more"},
      {"'kueue.x-k8s.io/pod-group-name': 'g'", "add kueue.x-k8s.io/pod-group-total-count"},
      {"'scheduling.volcano.sh/group-min-member': '2'", "waits for Volcano's controller"},
      {"'volcano.sh/network-topology-mode': 'firm'", "give hard or soft"},
      {"'kueue.x-k8s.io/podset-slice-required-topology': 'rack'", "slices have no size"}};
  for (const auto& [annotations, reason] : cases) {
    EXPECT_THAT(marked(annotations).hold(), Optional(HasSubstr(reason))) << annotations;
  }
  EXPECT_THAT(pod_of("", "'annotations': {'berth/gang-size': '2'}").hold(),
              Optional(HasSubstr("add berth/gang")));
}

TEST(Gangs, MembersGiveTheirRankQueueAndTopology) {
  const Pod torch = marked(
      "'berth/queue': 'q', 'berth/require': 'spine', 'berth/prefer': 'leaf'",
      "'training.kubeflow.org/replica-type': 'worker', 'training.kubeflow.org/replica-index': '3'");
  EXPECT_EQ(torch.rank, 3);
  EXPECT_EQ(*torch.membership, (Membership{.task = "worker",
                                           .queue = "q",
                                           .nearness = {TierName{"spine"}, TierName{"leaf"}}}));
  const Pod volcano =
      marked("'volcano.sh/network-topology-highest-tier': '2', 'volcano.sh/preemptable': 'false'");
  EXPECT_EQ(*volcano.membership, (Membership{.nearness = {TierName{"", 2}}, .preemptable = false}));
  const std::string rack = "'kueue.x-k8s.io/podset-required-topology': 'rack'";
  EXPECT_EQ(marked(rack).membership->task_nearness.require, TierName{"rack"});
  EXPECT_EQ(*marked(rack + ", 'kueue.x-k8s.io/workload': 'w'").membership, Membership{});
}

TEST(Gangs, NeedTheirTasksAndSubGroups) {
  const auto group =
      parse<VolcanoPodGroup>(R"({'spec': {'minTaskMember': {'boss': 1}, 'minMember': 3,
      'subGroupPolicy': [{'name': 'part', 'subGroupSize': 2, 'minSubGroups': 1, 'matchLabelKeys': ['p'],
                          'labelSelector': {'matchLabels': {'volcano.sh/task-spec': 'worker'}}}]}})");
  const auto worker = [](const std::string& part) {
    return marked("", "'volcano.sh/task-spec': 'worker', 'p': '" + part + "'");
  };
  const Pod boss = marked("'volcano.sh/task-spec': 'boss'", "'p': '0'");
  const auto lack = [&](const std::vector<Pod>& pods) {
    return group.shortfall(addresses(pods)).value_or("");
  };
  EXPECT_EQ(lack({boss}), "the gang has 1 of the 3 pods that it needs");
  EXPECT_THAT(lack({worker("0"), worker("0"), worker("1")}), HasSubstr("of task \"boss\""));
  EXPECT_THAT(lack({boss, worker("0"), worker("1")}), HasSubstr("0 of the 1 whole sub-groups"));
  EXPECT_THAT(lack({boss, worker(""), worker("")}), HasSubstr("0 of the 1 whole sub-groups"));
  EXPECT_EQ(lack({boss, worker("1"), worker("1")}), "");
  EXPECT_THAT(
      parse<VolcanoPodGroup>("{'spec': {'minTaskMember': {'a': 2}, 'minMember': 1}}").task_minima,
      IsEmpty());
}

TEST(Gangs, MustAgreeOnTheirSize) {
  const std::vector pods{marked("'berth/gang-size': '1'"), marked("'berth/gang-size': '2'")};
  EXPECT_THAT(implied_group(pods[0]).value_or(PodGroup{}).shortfall(addresses(pods)),
              Optional(HasSubstr("both 1 and 2")));
}

template <class Object>
Object with_spec(const std::string& name, const std::string& spec, const std::string& status = "") {
  return parse<Object>("{'metadata': {'name': '" + name + "'}, 'spec': {" + spec +
                       "}, 'status': {" + status + "}}");
}

TEST(VolcanoQueues, BecomeATreeWhoseAmountsAgree) {
  const std::vector objects{
      with_spec<VolcanoQueue>(
          "a",
          "'parent': 'lab', 'weight': 3, 'deserved': {'nvidia.com/gpu': 8},"
          "'guarantee': {'resource': {'nvidia.com/gpu': 2}}, 'reclaimable': false"),
      with_spec<VolcanoQueue>(
          "b", "'parent': 'lab', 'guarantee': {'resource': {'nvidia.com/gpu': '1e9'}}"),
      with_spec<VolcanoQueue>("lab",
                              "'parent': 'root', 'capability': {'nvidia.com/gpu': 16, 'cpu': 0}"),
      with_spec<VolcanoQueue>("root", "")};
  const QueueTree tree(addresses(objects));
  const Quota sixteen{16 * kWholeGpu};
  Quota cap = Quota::unlimited();
  cap.gpus = sixteen.gpus;
  EXPECT_THAT(
      std::vector(tree.queues().begin(), tree.queues().end()),
      ElementsAre(Queue{"default"},
                  Queue{.name = "lab", .guarantee = sixteen, .keep = sixteen, .cap = cap},
                  Queue{.name = "a",
                        .parent = QueueId{1},
                        .weight = 3,
                        .guarantee = {8 * kWholeGpu},
                        .keep = {2 * kWholeGpu},
                        .reclaimable = false},
                  Queue{.name = "b", .parent = QueueId{1}, .guarantee = sixteen, .keep = sixteen}));
  EXPECT_EQ(tree.find(""), QueueId{0});
}

TEST(VolcanoQueues, SayWhyTheyAdmitNothing) {
  const std::vector objects{
      with_spec<VolcanoQueue>("shut", "", "'state': 'Closing'"),
      with_spec<VolcanoQueue>("inner", "'parent': 'shut'"),
      with_spec<VolcanoQueue>("x", "'parent': 'y'"),
      with_spec<VolcanoQueue>("y", "'parent': 'x'"),
      with_spec<VolcanoQueue>("lost", "'parent': 'gone'"),
      with_spec<VolcanoQueue>("rdma", "'capability': {'rdma/hca': 4}"),
      with_spec<VolcanoQueue>("tied",
                              "'affinity': {'nodeGroupAffinity': "
                              "{'requiredDuringSchedulingIgnoredDuringExecution': ['g']}}")};
  const QueueTree tree(addresses(objects));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"absent", "does not exist"},
      {"shut", "has queues under it"},
      {"root", "has queues under it"},
      {"inner", "queue \"shut\" is closed"},
      {"x", "does not lead up to the root"},
      {"lost", "the parent \"gone\", which does not exist"},
      {"rdma", "caps rdma/hca"},
      {"tied", "berth does not implement"}};
  for (const auto& [name, reason] : cases) {
    EXPECT_THAT(tree.refusal(name, {{{"rdma/hca", 1}}}), Optional(HasSubstr(reason))) << name;
  }
  EXPECT_EQ(tree.refusal("rdma", {}), std::nullopt);
  EXPECT_EQ(tree.refusal("", {}), std::nullopt);
}

HyperNode hyper(const std::string& name, const std::string& tier, const std::string& members) {
  return with_spec<HyperNode>(name, "'tier': " + tier + ", 'members': [" + members + "]");
}

std::string member(const std::string& type, const std::string& name) {
  return "{'type': '" + type + "', 'selector': {'exactMatch': {'name': '" + name + "'}}}";
}

std::string matching(const std::string& pattern) {
  return "{'type': 'Node', 'selector': {'regexMatch': {'pattern': '" + pattern + "'}}}";
}

TEST(Tiers, ComeFromHyperNodesWhateverIsWrongWithThem) {
  const std::vector nodes{node_of("", "", "gpu-a1"), node_of("", "", "gpu-a2"),
                          node_of("'rack': 'b'", "", "gpu-b1"), node_of("", "", "loose")};
  const std::vector hyper_nodes{
      hyper("top", "3, 'tierName': 'spine'",
            member("HyperNode", "a") + "," + member("HyperNode", "b") + "," +
                member("HyperNode", "gone")),
      hyper("b", "1",
            "{'type': 'Node', 'selector': {'labelMatch': {'matchLabels': {'rack': 'b'}}}}," +
                member("Node", "gpu-a1") + "," + member("Node", "gone")),
      hyper("a", "1", matching("a[0-9]$") + "," + member("HyperNode", "top")),
      hyper("bad", "1", matching("(?=loose)"))};
  const NetworkTiers tiers(addresses(nodes), addresses(hyper_nodes));
  EXPECT_THAT(tiers.notes(),
              ElementsAre(HasSubstr("is not a regular expression"),
                          HasSubstr("is not of a lower tier"), HasSubstr("is no node"),
                          HasSubstr("stays under \"a\""), HasSubstr("is no HyperNode")));

  Cluster cluster{.tiers = tiers.tiers()};
  for (std::size_t i = 0; i < nodes.size(); ++i)
    cluster.nodes.push_back({.labels = tiers.domains_of(i)});
  const Network network(cluster);
  const auto meeting = [&](NodeId other) {
    return cluster.name_of_level(
        network.level(network.joining(network.domain_of(NodeId{0}), network.domain_of(other))));
  };
  EXPECT_EQ(meeting(NodeId{1}), "tier-1");
  EXPECT_EQ(meeting(NodeId{2}), "spine");
  EXPECT_EQ(meeting(NodeId{3}), "cluster");

  EXPECT_EQ(tiers.closeness({TierName{"", 2}}), Closeness{1});
  EXPECT_EQ(tiers.closeness({TierName{"", 3}}), Closeness{2});
  EXPECT_EQ(tiers.closeness({TierName{"", 4}}), Closeness{});
  EXPECT_EQ(tiers.closeness({TierName{"spine"}, TierName{"node"}}), (Closeness{2, 0}));
  EXPECT_EQ(tiers.closeness(volcano_nearness(false, std::nullopt)), (Closeness{.prefer = 1}));
  EXPECT_THAT(tiers.refusal({TierName{"", 0}}), Optional(HasSubstr("only tier-1 (1), spine (3)")));
}

TEST(Tiers, ComeFromLabels) {
  const std::vector nodes{node_of("'nvidia.com/gpu.clique': 'c.1', 'x/leaf': 'l'"), node_of("")};
  const std::vector<std::string> keys{std::string(kCliqueLabel), "x/leaf", "typo"};
  const NetworkTiers tiers(addresses(nodes), keys);
  EXPECT_THAT(tiers.domains_of(0), ElementsAre(Pair("nvlink", "c.1"), Pair("x/leaf", "l")));
  EXPECT_THAT(tiers.domains_of(1), IsEmpty());
  EXPECT_THAT(tiers.notes(), ElementsAre("no node has the label \"typo\""));
  EXPECT_EQ(tiers.closeness({TierName{keys[0]}, TierName{"x/leaf"}}), Closeness{1});
  EXPECT_EQ(tiers.closeness({.prefer = TierName{"rack"}}), Closeness{});
  EXPECT_EQ(tiers.refusal({.prefer = TierName{"rack"}}), std::nullopt);
  EXPECT_THAT(tiers.refusal({TierName{"rack"}}), Optional(HasSubstr("tier \"rack\"")));
}

}  // namespace
}  // namespace berth::kube
