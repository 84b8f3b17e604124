#include <random>

#include "berth/model/input_error.hpp"
#include "kube/objects/reading.hpp"

namespace berth::kube {
namespace {

std::int64_t thousandths(std::string_view text) {
  return static_cast<std::int64_t>(to_quantity(text).value_or(Quantity{-1}).thousandths);
}

TEST(Quantities, AreExactAndRoundedUp) {
  const std::vector<std::pair<std::string_view, std::int64_t>> cases{
      {"0", 0},
      {"-0", 0},
      {"100m", 100},
      {"0.1", 100},
      {".5", 500},
      {"5.", 5000},
      {"+2", 2000},
      {"3k", 3'000'000},
      {"1Ki", 1'024'000},
      {"1.5Mi", 1'572'864'000},
      {"0.1Ki", 102'400},
      {"1e3", 1'000'000},
      {"1E3", 1'000'000},
      {"25e-3", 25},
      {"1n", 1},
      {"1001u", 2},
      {"1e-999", 1},
      {"1.0000000000000000000000000000000000000000001", 1001},
      {"1.1Gi", 1'181'116'006'400},
      {"9007199254740.993", 9'007'199'254'740'993},
      {"0.000000000000000001Ei", 1153},
      {"0e999", 0}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(thousandths(text), expected) << text;
  for (const std::string_view text : {"", "-1", "m", ".", "1K", "1ki", "1 ", " 1", "1e", "1e1.5",
                                      "1GB", "1.2.3", "0x10", "1mi"}) {
    EXPECT_EQ(thousandths(text), -1) << text;
  }
  EXPECT_EQ(to_quantity("1E"), to_quantity("1e18"));
  EXPECT_EQ(to_quantity("1e999"), to_quantity("9223372036854775807"));
  EXPECT_EQ(to_quantity("999999999999999999999999999Ei"), to_quantity("8Ei"));
}

TEST(Quantities, AgreeWithPlainDivision) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto millionths = static_cast<std::int64_t>(random() % 1'000'000'000);
    const std::string digits = std::to_string(1'000'000'000 + millionths);
    const std::string text = digits.substr(1, 3) + "." + digits.substr(4) + "Mi";
    ASSERT_EQ(thousandths(text), ((millionths << 20) + 999) / 1000) << text;
  }
}

std::string asking(const std::string& cpu, const std::string& more = "") {
  return "{" + more + "'resources': {'requests': {'cpu': '" + cpu + "'}}}";
}

std::string sidecar(const std::string& cpu) { return asking(cpu, "'restartPolicy': 'Always',"); }

TEST(PodRequests, FollowTheOrderOfInitContainersAndSidecars) {
  const std::string main = "'containers': [" + asking("1") + "," + asking("500m") + "]";
  const auto with_init = [&](const std::string& list) {
    return main + ",'initContainers': [" + list + "]";
  };
  const std::vector<std::pair<std::string, std::int64_t>> cases{
      {main, 1500},
      {with_init(asking("1") + "," + asking("1")), 1500},
      {with_init(asking("4")), 4000},
      {with_init(sidecar("2")), 3500},
      {with_init(sidecar("2") + "," + asking("3")), 5000},
      {with_init(asking("3") + "," + sidecar("2")), 3500},
      {with_init(asking("4")) + ",'overhead': {'cpu': '250m'}", 4250},
      {main + ",'resources': {'requests': {'cpu': 8}}, 'overhead': {'cpu': 0.25}", 8250},
      {main + ",'resources': {'limits': {'cpu': 8}}", 1500},
      {"'containers': [{}], 'resources': {'limits': {'cpu': 8}}", 8000},
      {"'containers': [{'resources': {'limits': {'cpu': 2}}}]", 2000},
      {"'containers': [{'resources': {'limits': {'cpu': 2}, 'requests': {'cpu': 0}}}]", 0}};
  for (const auto& [spec, cpu] : cases) EXPECT_EQ(pod_of(spec).request->of(kCpu), cpu) << spec;
}

TEST(PodRequests, AreRoundedOnceAndTakeASlot) {
  const std::string half =
      "{'resources': {'limits': {'memory': '1500m', 'nvidia.com/gpu': 2, 'cpu': 0}}}";
  EXPECT_THAT(pod_of("'containers': [" + half + "," + half + "]").request->entries,
              ElementsAre(Pair("memory", 3), Pair("nvidia.com/gpu", 4), Pair("pods", 1)));
}

TEST(PodRequests, CountTheLargerSideOfAResize) {
  const auto cpu = [](const std::string& wanted, const std::string& more) {
    return pod_of("'containers': [" + asking(wanted, "'name': 'c',") + "]", "",
                  more + "'containerStatuses': [" +
                      asking("2", "'name': 'c', 'allocatedResources': {'cpu': 3},") + "]")
        .request->of(kCpu);
  };
  EXPECT_EQ(cpu("1", ""), 3000);
  EXPECT_EQ(cpu("9", ""), 9000);
  EXPECT_EQ(cpu("9", "'conditions': [{'type': 'PodResizePending', 'reason': 'Deferred'}],"), 9000);
  EXPECT_EQ(cpu("9", "'conditions': [{'type': 'PodResizePending', 'reason': 'Infeasible'}],"),
            3000);
  EXPECT_EQ(cpu("9", "'resize': 'Infeasible',"), 3000);
}

TEST(PodRequests, FitUnlessTheyAskForWhatIsShort) {
  const Amounts room =
      parse<Node>("{'status': {'allocatable': {'cpu': 4, 'memory': '8Ei', 'pods': 2}}}")
          .allocatable;
  const auto lacks = [&](const std::string& limits, const Amounts& used) {
    const Pod pod = pod_of("'containers': [{'resources': {'limits': {" + limits + "}}}]");
    return std::string(lacking(*pod.request, room, used).value_or(""));
  };
  EXPECT_EQ(lacks("'cpu': 4", {}), "");
  EXPECT_EQ(lacks("'cpu': 4", {{{"cpu", 1}}}), "cpu");
  EXPECT_EQ(lacks("'cpu': 1", {{{"nvidia.com/gpu", 8}}}), "");
  EXPECT_EQ(lacks("'nvidia.com/gpu': 1", {}), "nvidia.com/gpu");
  EXPECT_EQ(lacks("", {{{"pods", 2}}}), "pods");
  EXPECT_EQ(lacks("'memory': '1e30'", {}), "memory");
}

TEST(Pods, SayWhatHoldsThemAndStillTakeTheirRoom) {
  const std::string required = "'requiredDuringSchedulingIgnoredDuringExecution'";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"'schedulingGates': [{'name': 'a'}, {'name': 'b'}]", "scheduling gate a and b"},
      {"'resourceClaims': [{'name': 'gpu'}]", "spec.resourceClaims[0] needs either"},
      {"'overhead': {'hygon.com/dcunum': 1}", "GPU by hygon.com/dcunum"},
      {"'overhead': {'volcano.sh/vgpu-number': 1}", "GPU by volcano.sh/vgpu-number"},
      {"'overhead': {'memory': '16GB'}",
       "spec.overhead.memory is \"16GB\", which is not an amount"},
      {"'volumes': [{}, {'rbd': {'image': 'a'}}]", "spec.volumes[1].rbd is an inline disk"},
      {"'tolerations': [{'operator': 'Near'}]", "operator is \"Near\", which berth does not"},
      {"'affinity': {'nodeAffinity': {" + required +
           ": {'nodeSelectorTerms': [{'matchCel': []}]}}}",
       "nodeSelectorTerms[0].matchCel is a constraint that berth does not implement"},
      {"'affinity': {'rackAffinity': {'a': [1, {}]}}",
       "spec.affinity.rackAffinity is a constraint"},
      {"'schedulingGroup': {'podGroupName': 'g'}", "does not speak"},
      {"'workloadRef': {'name': 'g'}", "does not speak"},
      {"'priority': 'high'", "spec.priority is not a whole number"},
      {"'priority': 1e99", "spec.priority is not a whole number"},
      {"'nodeSelector': [{'a': 'b'}]", "spec.nodeSelector is not an object"},
      {"'tolerations': {'a': []}", "spec.tolerations is not a list"},
      {"'schedulerName': {'a': 1}", "spec.schedulerName is not text"},
      {R"('schedulerName': '\ud800')", "spec.schedulerName is not text"},
      {"'hostNetwork': 'yes'", "spec.hostNetwork is not true or false"}};
  for (const auto& [spec, reason] : cases) {
    const Pod pod =
        pod_of(spec + ", 'nodeName': 'n', 'containers': [" + asking("2") + "]", "'uid': 'u'");
    EXPECT_THAT(pod.hold(), Optional(HasSubstr(reason))) << spec;
    EXPECT_TRUE(pod.takes_room()) << spec;
    EXPECT_EQ(pod.request->of(kCpu), 2000) << spec;
    EXPECT_EQ(pod.meta.uid, "u") << spec;
  }
  EXPECT_THAT(pod_of("", "'annotations': {'gpu-fraction': '0.5'}").hold(),
              Optional(HasSubstr("gpu-fraction")));
  EXPECT_EQ(pod_of("'resourceClaims': [], 'affinity': null, 'newField': {'a': [1]}").hold(),
            std::nullopt);
  EXPECT_THROW(parse<Pod>("{'spec': {'priority': }"), InputError);
  EXPECT_THROW(parse<Pod>("[]"), InputError);
}

TEST(Pods, ShareWhatTheyHaveInCommonEvenAfterTheirReader) {
  const auto text = [](const std::string& name, const std::string& cpu) {
    return R"({"metadata": {"name": ")" + name + R"(", "labels": {"a": "b"}, "annotations": {
        "berth/note": "kept", "kubectl.kubernetes.io/last-applied-configuration": "secret"}},
        "spec": {"overhead": {"cpu": ")" +
           cpu + R"("}}})";
  };
  std::vector<Pod> pods;
  std::weak_ptr<const Amounts> gone;
  {
    Reader reader;
    gone = reader.read<Pod>(text("z", "1")).request;
    pods = {reader.read<Pod>(text("a", "1")), reader.read<Pod>(text("b", "1000m")),
            reader.read<Pod>(text("c", "2"))};
  }
  EXPECT_TRUE(gone.expired());
  EXPECT_EQ(pods[0].request, pods[1].request);
  EXPECT_NE(pods[0].request, pods[2].request);
  EXPECT_EQ(pods[0].labels, pods[2].labels);
  EXPECT_EQ(pods[0].filter, pods[2].filter);
  EXPECT_EQ(*pods[0].annotations, LabelSet({LabelSet::Entry("berth/note", "kept")}));
}

TEST(Pods, JoinTheirDeviceClaimsWithThoseMadeForThem) {
  const std::string spec =
      "'resourceClaims': [{'name': 'a', 'resourceClaimName': 'shared'}, "
      "{'name': 'b', 'resourceClaimName': 'shared'}, {'name': 'c', 'resourceClaimTemplateName': "
      "'t'}, "
      "{'name': 'd', 'resourceClaimTemplateName': 't'}]";
  using Use = DeviceClaimUse;
  EXPECT_EQ(pod_of(spec).hold(), std::nullopt);
  EXPECT_THAT(pod_of(spec).device_claims, ElementsAre(Use{"shared"}, Use{"", "t"}, Use{"", "t"}));
  EXPECT_THAT(
      pod_of(spec, "",
             "'resourceClaimStatuses': [{'name': 'd', 'resourceClaimName': 'p-d'}, {'name': 'c'}]")
          .device_claims,
      ElementsAre(Use{"shared"}, Use{"p-d", "t"}));
}

TEST(Pods, CountAnExtendedResourceOnceWhenAClaimProvidesIt) {
  const std::string spec = "'containers': [{'resources': {'limits': {'nvidia.com/gpu': 2}}}]";
  const std::string status =
      "'extendedResourceClaimStatus': {'resourceClaimName': 'made', 'requestMappings': "
      "[{'resourceName': 'nvidia.com/gpu'}]}";
  const Pod bound = pod_of(spec + ", 'nodeName': 'n'", "", status);
  EXPECT_THAT(bound.device_claims, ElementsAre(DeviceClaimUse{"made"}));
  EXPECT_EQ(bound.request->of(kNvidiaGpu), 0);
  EXPECT_THAT(bound.hami->containers, IsEmpty());
  const Pod waiting = pod_of(spec, "", status);
  EXPECT_THAT(waiting.device_claims, IsEmpty());
  EXPECT_EQ(waiting.request->of(kNvidiaGpu), 2);
}

TEST(Pods, KnowWhereTheyStand) {
  const Pod waiting = pod_of("", "'creationTimestamp': '1970-01-01T01:00:02+01:00'",
                             "'nominatedNodeName': 'n', 'conditions': [{'type': 'PodScheduled', "
                             "'status': 'False', 'reason': 'Unschedulable', 'message': 'full'}]");
  EXPECT_TRUE(waiting.wants_node());
  EXPECT_EQ(waiting.meta.created, Time(2000));
  EXPECT_EQ(waiting.nominated_node, "n");
  EXPECT_EQ(*waiting.verdict, (Verdict{"Unschedulable", "full"}));
  const std::string leaving = "'deletionTimestamp': '2026-01-01T00:00:00Z'";
  EXPECT_FALSE(pod_of("", leaving).wants_node());
  EXPECT_TRUE(pod_of("'nodeName': 'n'", leaving, "'phase': 'Unknown'").takes_room());
  EXPECT_FALSE(pod_of("'nodeName': 'n'", "", "'phase': 'Failed'").takes_room());
  EXPECT_EQ(pod_of("'nodeName': 'n'", "", "'nominatedNodeName': 'm'").nominated_node, "");
}

TEST(PodRulesRead, HostPortsOfAllThatKeepsRunning) {
  const std::string containers = R"(
      'initContainers': [{'ports': [{'hostPort': 1}]},
                         {'restartPolicy': 'Always', 'ports': [{'hostPort': 2, 'hostIP': '0.0.0.0'}]}],
      'containers': [{'ports': [{'containerPort': 3}, {'hostPort': 4, 'protocol': 'UDP', 'hostIP': '::1'}]}])";
  const HostPort udp{4, HostPort::Protocol::kUdp, "::1"};
  EXPECT_THAT(pod_of(containers).rules->ports, ElementsAre(HostPort{2}, udp));
  EXPECT_THAT(pod_of(containers + ", 'hostNetwork': true").rules->ports,
              ElementsAre(HostPort{2}, HostPort{3}, udp));
  EXPECT_TRUE(udp.clashes_with({4, HostPort::Protocol::kUdp}));
  EXPECT_FALSE(udp.clashes_with({4, HostPort::Protocol::kUdp, "::2"}));
  EXPECT_FALSE(udp.clashes_with({4}));
}

TEST(PodRulesRead, TermsReachTheirNamespaces) {
  const Pod pod = pod_of(R"('affinity': {'podAntiAffinity': {
      'requiredDuringSchedulingIgnoredDuringExecution': [
        {'labelSelector': {}}, {'labelSelector': {}, 'namespaceSelector': {'matchLabels': {'a': 'b'}}},
        {'labelSelector': {}, 'namespaces': ['other']}, {'namespaceSelector': {}}],
      'preferredDuringSchedulingIgnoredDuringExecution': [
        {'weight': 7, 'podAffinityTerm': {'topologyKey': 'zone'}}]}})",
                         "'namespace': 'own'");
  const auto matching = [&](std::string_view ns, const LabelSet& ns_labels) {
    std::string marks;
    for (const PodTerm& term : pod.rules->anti_affinity)
      marks += term.matches({}, ns, ns_labels) ? 'y' : '-';
    return marks;
  };
  EXPECT_EQ(matching("own", {}), "y---");
  EXPECT_EQ(matching("other", node_of("'a': 'b'").labels), "-yy-");
  EXPECT_THAT(pod.rules->affinity, IsEmpty());
  EXPECT_THAT(pod.rules->preferences,
              ElementsAre(PodTerm{.namespaces = {"own"}, .topology_key = "zone", .weight = -7}));
}

}  // namespace
}  // namespace berth::kube
