#include "berth/kube/objects/volume_filter.hpp"
#include "kube/objects/reading.hpp"

namespace berth::kube {
namespace {

std::string requiring(const std::string& terms) {
  return "'affinity': {'nodeAffinity': {'requiredDuringSchedulingIgnoredDuringExecution': "
         "{'nodeSelectorTerms': [" +
         terms + "]}}}";
}

std::string term(const std::string& key, const std::string& op, const std::string& values = "") {
  return "{'matchExpressions': [{'key': '" + key + "', 'operator': '" + op + "', 'values': [" +
         values + "]}]}";
}

TEST(NodeFilters, MatchLabelsAndSayWhichFail) {
  const Node node = node_of("'zone': 'a', 'gpus': '8', 'empty': ''");
  const std::string outside = "is outside the pod's node affinity: ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"'nodeSelector': {'zone': 'a', 'empty': ''}", ""},
      {"'nodeSelector': {'rack': ''}", "lacks the label rack= of the pod's nodeSelector"},
      {requiring(term("zone", "In", "'b', 'c'")), outside + "zone in (b, c)"},
      {requiring(term("zone", "In", "'b'") + "," + term("empty", "Exists")), ""},
      {requiring(term("rack", "NotIn", "'1'")), ""},
      {requiring(term("zone", "DoesNotExist") + "," + term("gpus", "Lt", "'8'")),
       outside + "no label zone, or gpus below 8"},
      {requiring(term("gpus", "Gt", "'4'")), ""},
      {requiring(term("zone", "Lt", "'4'")), outside + "zone below 4"},
      {requiring("{}"), outside + "only empty terms, which match no node"},
      {requiring(
           "{'matchFields': [{'key': 'metadata.name', 'operator': 'NotIn', 'values': ['n1']}]}"),
       outside + "metadata.name!=n1"}};
  for (const auto& [spec, reason] : cases) {
    EXPECT_EQ(pod_of(spec).filter->refusal(node).value_or(""), reason) << spec;
  }
}

TEST(NodeFilters, NeedEveryHardTaintTolerated) {
  const Node node = node_of("",
                            "'taints': [{'key': 'k', 'value': '5', 'effect': 'NoExecute'},"
                            "{'key': 'soft', 'effect': 'PreferNoSchedule'}]");
  const std::vector<std::pair<std::string, bool>> cases{
      {"'key': 'k', 'value': '5'", true},
      {"'key': 'k'", false},
      {"'operator': 'Exists'", true},
      {"'key': 'k', 'operator': 'Exists', 'effect': 'NoSchedule'", false},
      {"'key': 'k', 'operator': '', 'value': '5', 'effect': ''", true},
      {"'key': 'k', 'operator': 'Gt', 'value': '4'", true},
      {"'key': 'k', 'operator': 'Lt', 'value': '5'", false}};
  for (const auto& [toleration, allowed] : cases) {
    const Pod pod = pod_of("'tolerations': [{" + toleration + "}]");
    EXPECT_EQ(pod.filter->allows(node), allowed) << toleration;
    EXPECT_EQ(pod.meta.problem, "") << toleration;
  }
  EXPECT_EQ(pod_of("").filter->refusal(node),
            "has the taint k=5:NoExecute, which the pod does not tolerate");
}

TEST(NodeFilters, KeepOffCordonedAndUnreadableNodes) {
  const Node cordoned = node_of("", "'unschedulable': true");
  EXPECT_EQ(pod_of("").filter->refusal(cordoned), "is cordoned");
  EXPECT_TRUE(pod_of("'tolerations': [{'operator': 'Exists'}]").filter->allows(cordoned));
  EXPECT_THAT(pod_of("").filter->refusal(node_of("", "'taints': 1")),
              Optional(HasSubstr("spec.taints is not a list")));
  EXPECT_FALSE(cordoned.schedules_like(node_of("")));
  EXPECT_TRUE(parse<Node>("{'metadata': {'name': 'n1', 'resourceVersion': '9'}}")
                  .schedules_like(node_of("")));
}

TEST(NodeFilters, ScorePreferencesBelowAvoidedTaints) {
  const Pod pod = pod_of(
      "'affinity': {'nodeAffinity': {'preferredDuringSchedulingIgnoredDuringExecution': ["
      "{'weight': 10, 'preference': " +
      term("a", "Exists") + "}, {'weight': 3, 'preference': " + term("b", "Exists") + "}]}}");
  const std::string both = "'a': '', 'b': ''";
  EXPECT_EQ(pod.filter->score(node_of(both)), 13);
  EXPECT_EQ(pod.filter->score(node_of("'b': ''")), 3);
  EXPECT_LT(
      pod.filter->score(node_of(both, "'taints': [{'key': 'k', 'effect': 'PreferNoSchedule'}]")),
      pod.filter->score(node_of("")));
}

class Volumes : public testing::Test {
 protected:
  Volumes() {
    add(storage.classes, "{'metadata': {'name': 'now'}}");
    add(storage.classes,
        "{'metadata': {'name': 'local'}, 'volumeBindingMode': 'WaitForFirstConsumer',"
        "'provisioner': 'kubernetes.io/no-provisioner'}");
    add(storage.classes,
        "{'metadata': {'name': 'ebs'}, 'volumeBindingMode': 'WaitForFirstConsumer',"
        "'provisioner': 'kubernetes.io/aws-ebs'}");
  }

  template <class Object>
  static void add(Storage::ByName<Object>& objects, const std::string& text) {
    const auto object = parse<Object>(text);
    EXPECT_EQ(object.meta.problem, "");
    objects[object.meta.full_name()] = object;
  }

  void claim(const std::string& name, const std::string& spec, const std::string& meta = "") {
    add(storage.claims, "{'metadata': {" + meta + "'namespace': 'default', 'name': '" + name +
                            "', 'uid': '" + name + "'}, 'spec': {" + spec + "}}");
  }

  void local_volume(const std::string& name, const std::string& size, const std::string& host) {
    add(storage.volumes, "{'metadata': {'name': '" + name +
                             "'}, 'status': {'phase': 'Available'}, "
                             "'spec': {'storageClassName': 'local', 'capacity': {'storage': '" +
                             size +
                             "'}, "
                             "'nodeAffinity': {'required': {'nodeSelectorTerms': [" +
                             term("host", "In", "'" + host + "'") + "]}}}}");
  }

  static Pod using_claim(const std::string& name) {
    return pod_of("'volumes': [{'persistentVolumeClaim': {'claimName': '" + name + "'}}]");
  }

  Storage storage;
};

TEST_F(Volumes, HoldAPodWhoseClaimIsNotReady) {
  claim("leaving", "", "'deletionTimestamp': '2026-01-01T00:00:00Z',");
  claim("immediate", "'storageClassName': 'now'");
  claim("classless", "'storageClassName': 'gone'");
  claim("named", "'storageClassName': 'local', 'volumeName': 'v'");
  claim("orphan", "'volumeName': 'v'",
        "'annotations': {'pv.kubernetes.io/bind-completed': 'yes'},");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"absent", "the pod's volume claim absent does not exist"},
      {"leaving", "is being deleted"},
      {"immediate", "has yet to be bound"},
      {"classless", "storage class gone does not exist"},
      {"named", "has yet to be bound"},
      {"orphan", "has lost its volume v"}};
  for (const auto& [name, reason] : cases) {
    EXPECT_THAT(VolumeFilter(using_claim(name), storage).hold(), Optional(HasSubstr(reason)));
  }
}

TEST_F(Volumes, OfAnEphemeralKindMustBeThePodsOwn) {
  const Pod pod =
      pod_of("'volumes': [{'ephemeral': {}, 'name': 'tmp'}]", "'name': 'p', 'uid': 'u'");
  EXPECT_THAT(VolumeFilter(pod, storage).hold(), Optional(HasSubstr("p-tmp has yet to be made")));
  claim("p-tmp", "'storageClassName': 'ebs'");
  EXPECT_THAT(VolumeFilter(pod, storage).hold(), Optional(HasSubstr("was not made for this pod")));
  claim("p-tmp", "'storageClassName': 'ebs'",
        "'ownerReferences': [{'uid': 'u', 'controller': true}],");
  EXPECT_EQ(VolumeFilter(pod, storage).hold(), std::nullopt);
}

TEST_F(Volumes, GoToOnePodEachOnceAssumed) {
  local_volume("large", "8Ei", "a");
  local_volume("small", "2Gi", "a");
  local_volume("tiny", "1Mi", "a");
  local_volume("far", "1Gi", "b");
  const Node node = node_of("'host': 'a'");
  std::vector<std::string> outcomes;
  for (const std::string name : {"one", "two", "three"}) {
    claim(name, "'storageClassName': 'local', 'resources': {'requests': {'storage': '1Gi'}}");
    const VolumeFilter filter(using_claim(name), storage);
    if (const std::optional<std::string> refusal = filter.refusal(node)) {
      outcomes.push_back(*refusal);
      continue;
    }
    const VolumeWrite write = filter.writes(node).at(0);
    outcomes.push_back(write.volume);
    write.assume(storage);
  }
  EXPECT_THAT(outcomes,
              ElementsAre("small", "large", "has no free volume that suits the claim three"));
  const VolumeFilter again(using_claim("one"), storage);
  EXPECT_TRUE(again.has_unbound_claims());
  EXPECT_THAT(again.writes(node), IsEmpty());
  EXPECT_NE(again.refusal(node_of("'host': 'b'")), std::nullopt);
}

TEST_F(Volumes, BeingMadeTieAPodToTheirNode) {
  claim("c", "'storageClassName': 'ebs', 'accessModes': ['ReadWriteOncePod']");
  const Pod pod = using_claim("c");
  VolumeFilter(pod, storage).writes(node_of("")).at(0).assume(storage);
  const VolumeFilter filter(pod, storage);
  EXPECT_EQ(filter.refusal(node_of("")), std::nullopt);
  EXPECT_THAT(filter.writes(node_of("")), IsEmpty());
  EXPECT_EQ(filter.refusal(node_of("", "", "n2")),
            "is not where a volume is being made for the claim c");
  EXPECT_THAT(attachments(pod, storage),
              ElementsAre(Attachment{"default/c", "ebs.csi.aws.com", true}));
}

}  // namespace
}  // namespace berth::kube
