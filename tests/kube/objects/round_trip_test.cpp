// The readers on what a real API server gives back, with its defaults and in its own spelling.

#include "berth/kube/objects/disruption.hpp"
#include "berth/kube/objects/network_tiers.hpp"
#include "berth/kube/objects/pod_group.hpp"
#include "berth/kube/objects/queue_tree.hpp"
#include "berth/kube/objects/volume_filter.hpp"
#include "kube/objects/reading.hpp"
#include "support/cluster_test.hpp"
#include "support/data.hpp"
#include "support/installed.hpp"

namespace berth::kube {
namespace {

using nlohmann::json;
using enum Requirement::Operator;

class RoundTrip : public ClusterTest {
 protected:
  template <class Object>
  Object read(const json& stored) {
    auto object = reader.read<Object>(stored.dump());
    EXPECT_EQ(object.meta.problem, "");
    EXPECT_EQ(object.meta.uid, stored["metadata"].value("uid", ""));
    return object;
  }

  template <class Object>
  Object made(const std::string& collection, const char* text) {
    return read<Object>(installed().add(collection, json::parse(text)));
  }

  Installed& installed() { return installed_ ? *installed_ : installed_.emplace(plane()); }

  Reader reader;

 private:
  std::optional<Installed> installed_;
};

TEST_F(RoundTrip, APodReadsLikeItsManifest) {
  json manifest = R"({"metadata": {"name": "p", "labels": {"job": "j", "team": "t"}}, "spec": {
      "hostNetwork": true, "activeDeadlineSeconds": 60, "schedulerName": "berth",
      "containers": [{"name": "c", "image": "none", "ports": [{"containerPort": 29500}],
                      "resources": {"limits": {"cpu": "0.0001", "memory": "1.1Gi", "a.b/c": 3000}}}],
      "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
          {"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["job", "absent"],
           "mismatchLabelKeys": ["team"]}]}},
      "topologySpreadConstraints": [
          {"topologyKey": "rack", "maxSkew": 2, "minDomains": 3, "whenUnsatisfiable": "DoNotSchedule",
           "nodeAffinityPolicy": "Ignore", "nodeTaintsPolicy": "Honor", "labelSelector": {},
           "matchLabelKeys": ["job"]}]}})"_json;
  manifest["metadata"]["namespace"] = space();
  const Pod stored = read<Pod>(plane().create(in_space("pods"), manifest));
  const Pod offline = reader.read<Pod>(manifest.dump());
  EXPECT_EQ(stored.request, offline.request);
  EXPECT_EQ(stored.rules, offline.rules);
  EXPECT_EQ(stored.terms, offline.terms);
  EXPECT_EQ(stored.terms->time_limit, std::chrono::minutes(1));
  EXPECT_THAT(stored.request->entries, ElementsAre(Pair("a.b/c", 3000), Pair("cpu", 1),
                                                   Pair("memory", 1'181'116'007), Pair("pods", 1)));
  const Requirement job{"job", kIn, {"j"}};
  EXPECT_EQ(
      *stored.rules,
      (PodRules{.ports = {{29500}},
                .affinity = {{Selector{{job, {"team", kNotIn, {"t"}}}}, {space()}, {}, "zone"}},
                .spreads = {{Selector{{job}}, "rack", 2, 3, true, false, true}}}));
  EXPECT_EQ(read<Namespace>(plane().get("/api/v1/namespaces/" + space()))
                .labels.value("kubernetes.io/metadata.name"),
            space());
}

TEST_F(RoundTrip, PrioritiesBudgetsAndAttachLimits) {
  const auto priority = made<PriorityClass>(
      "/apis/scheduling.k8s.io/v1/priorityclasses",
      R"({"metadata": {"name": "meek"}, "value": -5, "preemptionPolicy": "Never"})");
  EXPECT_EQ(priority.value, -5);
  EXPECT_FALSE(priority.may_preempt);
  const auto node = made<CsiNode>("/apis/storage.k8s.io/v1/csinodes", R"({"metadata": {"name": "n"},
      "spec": {"drivers": [{"name": "a", "nodeID": "1", "allocatable": {"count": 25}}, {"name": "b", "nodeID": "1"}]}})");
  EXPECT_THAT(node.limits, ElementsAre(Pair("a", 25)));

  const std::string budgets = in_space("poddisruptionbudgets", "/apis/policy/v1");
  made<DisruptionBudget>(budgets, R"({"metadata": {"name": "b"}, "spec": {"selector": {}}})");
  const auto budget = read<DisruptionBudget>(plane().patch(budgets + "/b/status", R"({"status": {
      "observedGeneration": 1, "disruptionsAllowed": 2, "disruptedPods": {"p": "2026-01-01T00:00:00Z"}}})"_json));
  EXPECT_EQ(budget.allowed, 2);
  EXPECT_THAT(budget.disrupted, ElementsAre("p"));
  EXPECT_TRUE(budget.covers(pod_of("", "'namespace': '" + space() + "'")));
  EXPECT_FALSE(budget.covers(pod_of("")));
  EXPECT_EQ(
      read<DisruptionBudget>(plane().patch(budgets + "/b", R"({"spec": {"minAvailable": 9}})"_json))
          .allowed,
      0);
}

TEST_F(RoundTrip, VolumeWritesAreTakenOnce) {
  const auto claim =
      made<VolumeClaim>(in_space("persistentvolumeclaims"), R"({"metadata": {"name": "c"},
      "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}})");
  const auto volume = made<Volume>("/api/v1/persistentvolumes", R"({"metadata": {"name": "v"},
      "spec": {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "8Ei"}, "csi": {"driver": "d", "volumeHandle": "h"}}})");
  EXPECT_EQ(volume.driver, "d");
  const VolumeWrite taking = VolumeWrite::taking(claim, volume);
  const VolumeWrite making = VolumeWrite::making(claim, "n1");
  const auto taken = read<Volume>(plane().patch(taking.path, json::parse(taking.patch)));
  EXPECT_EQ(taken.claim.value_or(Volume::ClaimRef{}).uid, claim.meta.uid);
  EXPECT_EQ(read<VolumeClaim>(plane().patch(making.path, json::parse(making.patch))).selected_node,
            "n1");
  for (const VolumeWrite& write : {taking, making}) {
    EXPECT_EQ(plane().ask("PATCH", write.path, json::parse(write.patch)).status, 409);
  }
}

TEST_F(RoundTrip, CustomResources) {
  const std::optional<std::filesystem::path> definitions = shared_data("crds");
  if (!definitions) GTEST_SKIP() << "the CRDs are not under $BERTH_DATA";
  installed().add_definitions(*definitions);

  const std::string groups = in_space("podgroups", "/apis/scheduling.volcano.sh/v1beta1");
  const auto group =
      made<VolcanoPodGroup>(groups, R"({"apiVersion": "scheduling.volcano.sh/v1beta1",
      "kind": "PodGroup", "metadata": {"name": "g"}, "status": {"phase": "Inqueue"}, "spec": {
      "minMember": 4, "minTaskMember": {"worker": 3}, "minResources": {"cpu": 2, "memory": "1Ki"},
      "networkTopology": {"highestTierAllowed": 2}, "subGroupPolicy": [{"name": "s",
      "matchLabelKeys": ["k"], "networkTopology": {"mode": "soft", "highestTierName": "leaf"}}]}})");
  EXPECT_EQ(group.key(), (GangKey{Dialect::kVolcano, space(), "g"}));
  EXPECT_EQ(group.queue, "default");
  EXPECT_EQ(group.status.phase, "Inqueue");
  EXPECT_EQ(group.nearness, (Nearness{TierName{"", 2}}));
  EXPECT_THAT(group.task_minima, ElementsAre(Pair("worker", 3)));
  EXPECT_THAT(group.min_resources.entries, ElementsAre(Pair("cpu", 2000), Pair("memory", 1024)));
  EXPECT_THAT(group.sub_groups,
              ElementsAre(SubGroupPolicy{
                  .name = "s", .keys = {"k"}, .nearness = {.prefer = TierName{"leaf"}}}));

  const auto plugins = made<PluginsPodGroup>(
      in_space("podgroups", "/apis/scheduling.x-k8s.io/v1alpha1"),
      R"({"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": {"name": "g"},
      "spec": {"minMember": 2, "scheduleTimeoutSeconds": 9}})");
  EXPECT_EQ(plugins.key(), (GangKey{Dialect::kSchedulerPlugins, space(), "g"}));
  EXPECT_EQ(plugins.min_members, 2);
  EXPECT_EQ(plugins.timeout, Time(9000));

  const auto queue = made<VolcanoQueue>(
      "/apis/scheduling.volcano.sh/v1beta1/queues",
      R"({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": "q"},
      "spec": {"priority": 3, "capability": {"nvidia.com/gpu": 8}}})");
  EXPECT_TRUE(queue.open);
  EXPECT_EQ(queue.priority, 3);
  EXPECT_EQ(queue.capability.of(kNvidiaGpu), 8);

  const auto leaf = made<HyperNode>(
      "/apis/topology.volcano.sh/v1alpha1/hypernodes",
      R"({"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": {"name": "h"},
      "spec": {"tier": 1, "members": [{"type": "Node", "selector": {"regexMatch": {"pattern": "^n\\d"}}}]}})");
  EXPECT_EQ(leaf.tier, 1);
  EXPECT_THAT(leaf.members, ElementsAre(HyperNode::Member{.pattern = R"(^n\d)"}));
}

}  // namespace
}  // namespace berth::kube
