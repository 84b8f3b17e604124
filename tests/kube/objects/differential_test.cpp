// berth and the real kube-scheduler judge the same random pods, each tied to a node of its own.

#include <map>
#include <set>

#include "berth/kube/objects/volume_filter.hpp"
#include "kube/objects/random_objects.hpp"
#include "kube/objects/reading.hpp"
#include "support/cluster_test.hpp"
#include "support/installed.hpp"

namespace berth::kube {
namespace {

using nlohmann::json;

constexpr int kCasesOfEachKind = 70;

/// By claim: the volume that it takes, or the node for which one is made.
using Writes = std::map<std::string, std::string>;

struct Case {
  std::string name{};
  json node{};
  json pod{};
  Amounts used{};
  /// Claims for which kube-scheduler writes, and then waits for a controller that is not there.
  std::size_t unbound = 0;
  /// berth's answer.
  std::optional<std::string> refusal{};
  Writes writes{};
};

class Differential : public ClusterTest {
 protected:
  void prepare() {
    installed_.emplace(plane());
    add("/apis/node.k8s.io/v1/runtimeclasses", R"({"metadata": {"name": "heavy"}, "handler": "h",
        "overhead": {"podFixed": {"cpu": "250m", "memory": "0.3Ki"}}})"_json);
    keep(storage_.drivers,
         add("/apis/storage.k8s.io/v1/csidrivers",
             R"({"metadata": {"name": "counting"}, "spec": {"storageCapacity": true}})"_json));
  }

  /// The node has just what berth thinks is needed, or one unit less of something.
  void add_request_case() {
    Case& one = begin();
    for (int i = dice_.below(3); i > 0; --i) {
      const std::string name = one.name + "-" + std::to_string(i);
      json spec = dice_.spec();
      spec["nodeName"] = one.name;
      plane().create(in_space("pods"), {{"metadata", {{"name", name}}}, {"spec", spec}});
      json status = dice_.resizing(spec);
      status["phase"] = dice_.any({"Running", "Running", "Pending", "Succeeded"});
      const auto resident =
          read<Pod>(plane().patch(in_space("pods/" + name + "/status"), {{"status", status}}));
      if (resident.takes_room()) one.used += *resident.request;
    }
    one.pod["spec"].update(dice_.spec());
    const bool has_overhead = dice_.one_in(4);
    if (has_overhead) one.pod["spec"]["runtimeClassName"] = "heavy";
    const Pod pod = submit(one);
    if (!has_overhead) {
      EXPECT_EQ(pod.request, reader_.read<Pod>(one.pod.dump()).request) << one.pod;
    }
    Amounts room = one.used;
    room += *pod.request;
    if (dice_.one_in(2)) --room.entries[dice_.below(static_cast<int>(room.entries.size()))].second;
    for (const auto& [resource, amount] : room.entries) {
      one.node["status"]["allocatable"][resource] =
          std::to_string(amount) + (resource == kCpu ? "m" : "");
    }
    judge(one, pod);
  }

  void add_label_case() {
    Case& one = begin();
    json& spec = one.pod["spec"];
    if (dice_.one_in(8)) spec["nodeSelector"].update(dice_.labels());
    if (dice_.one_in(20)) spec["schedulingGates"][0]["name"] = "gate";
    spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
        dice_.node_selector(one.name);
    judge(one, submit(one));
  }

  void add_taint_case() {
    Case& one = begin();
    one.node["spec"] = {{"taints", dice_.taints()}, {"unschedulable", dice_.one_in(4)}};
    one.pod["spec"]["tolerations"] = dice_.some(0, 4, [&] { return dice_.toleration(); });
    judge(one, submit(one));
  }

  void add_bound_volume_case() {
    Case& one = begin();
    const auto zone_key = [&] {
      return dice_.any({"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"});
    };
    if (!dice_.one_in(4)) one.node["metadata"]["labels"][zone_key()] = dice_.any({"y", "z"});
    json volume = volume_of(one, one.name);
    if (dice_.one_in(2)) volume["metadata"]["labels"][zone_key()] = dice_.any({"y", "y__z"});
    if (!dice_.one_in(15)) keep(storage_.volumes, add("/api/v1/persistentvolumes", volume));
    json claim = claim_of(one, one.name);
    if (!dice_.one_in(15)) claim["spec"]["volumeName"] = one.name;
    if (!dice_.one_in(15))
      claim["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] = "yes";
    if (!dice_.one_in(15)) add_claim(claim);
    one.pod["spec"]["volumes"][0] = {{"name", "v"},
                                     {"persistentVolumeClaim", {{"claimName", one.name}}}};
    judge(one, submit(one));
  }

  void add_unbound_volume_case() {
    Case& one = begin();
    add_class(one);
    json& volumes = one.pod["spec"]["volumes"];
    volumes[0] = {{"name", "a"}, {"persistentVolumeClaim", {{"claimName", one.name + "-a"}}}};
    std::vector claims{claim_of(one, one.name + "-a")};
    if (dice_.one_in(3)) {
      claims.push_back(claim_of(one, one.name + "-b"));
      claims[1]["spec"]["resources"]["requests"]["storage"] = "2.5Gi";
      volumes[1]["name"] = "b";
      volumes[1]["ephemeral"]["volumeClaimTemplate"]["spec"] = claims[1]["spec"];
    }
    const Pod pod = submit(one);
    for (json& claim : claims) {
      if (dice_.one_in(4)) claim["spec"]["selector"] = dice_.selector();
      if (dice_.one_in(20)) claim["metadata"]["annotations"][std::string(kSelectedNode)] = "other";
      claim["metadata"]["ownerReferences"][0] = {{"apiVersion", "v1"},
                                                 {"kind", "Pod"},
                                                 {"name", one.name},
                                                 {"uid", dice_.one_in(8) ? "other" : pod.meta.uid},
                                                 {"controller", true}};
      add_claim(claim);
    }
    one.unbound = claims.size();
    for (int i = dice_.below(4); i > 0; --i) add_free_volume(one, i);
    judge(one, pod);
  }

  void compare() {
    plane().up("kube-scheduler");
    std::map<std::string, std::string> refusals;
    std::map<std::string, Writes> writes;
    EXPECT_TRUE(eventually([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(400));
      return observe(refusals, writes);
    }));
    plane().down("kube-scheduler");
    std::size_t feasible = 0;
    for (const Case& one : cases_) {
      const bool refused = refusals.contains(one.name);
      feasible += refused ? 0 : 1;
      EXPECT_EQ(one.refusal.has_value(), refused)
          << "berth: " << one.refusal.value_or("fits") << "\nkube-scheduler: " << refusals[one.name]
          << '\n'
          << one.pod << '\n'
          << one.node;
      EXPECT_EQ(one.writes, writes[one.name]) << one.name;
    }
    EXPECT_GT(feasible, cases_.size() / 4);
    EXPECT_LT(feasible, cases_.size() * 3 / 4);
  }

 private:
  template <class Object>
  Object read(const json& stored) {
    auto object = reader_.read<Object>(stored.dump());
    EXPECT_EQ(object.meta.problem, "");
    return object;
  }

  template <class Object>
  void keep(Storage::ByName<Object>& objects, const json& stored) {
    const auto object = read<Object>(stored);
    objects[object.meta.full_name()] = object;
  }

  json add(const std::string& collection, const json& object) {
    return installed_ ? installed_->add(collection, object) : json();
  }

  Case& begin() {
    Case& one = cases_.emplace_back(Case{"case" + std::to_string(cases_.size())});
    one.node["metadata"] = {{"name", one.name}, {"labels", dice_.labels()}};
    one.node["metadata"]["labels"]["case"] = one.name;
    one.node["status"]["allocatable"]["pods"] = 1;
    one.pod["metadata"]["name"] = one.name;
    one.pod["spec"]["containers"][0] = {{"name", "c"}, {"image", "none"}};
    one.pod["spec"]["nodeSelector"]["case"] = one.name;
    return one;
  }

  Pod submit(const Case& one) { return read<Pod>(plane().create(in_space("pods"), one.pod)); }

  void judge(Case& one, const Pod& pod) {
    const auto node = read<Node>(add("/api/v1/nodes", one.node));
    const VolumeFilter volumes(pod, storage_);
    one.refusal = pod.hold();
    if (!one.refusal) one.refusal = volumes.hold();
    if (!one.refusal) one.refusal = pod.filter->refusal(node);
    if (!one.refusal) one.refusal = volumes.refusal(node);
    if (!one.refusal) one.refusal = lacking(*pod.request, node.allocatable, one.used);
    if (one.refusal) return;
    for (const VolumeWrite& write : volumes.writes(node))
      one.writes[write.claim] = write.volume + write.node;
  }

  json claim_of(const Case& one, const std::string& name) {
    json claim{{"metadata", {{"name", name}}}};
    claim["spec"] = {{"storageClassName", one.name}, {"accessModes", {"ReadWriteOnce"}}};
    claim["spec"]["resources"]["requests"]["storage"] = dice_.any({"1Gi", "2Gi"});
    return claim;
  }

  void add_claim(const json& claim) {
    const std::string claims = in_space("persistentvolumeclaims");
    json stored = plane().create(claims, claim);
    if (dice_.one_in(20))
      stored = plane().remove(claims + "/" + claim["metadata"].value("name", ""));
    keep(storage_.claims, stored);
  }

  json volume_of(const Case& one, const std::string& name) {
    json volume{{"metadata", {{"name", name}, {"labels", dice_.labels()}}}};
    volume["spec"] = {{"storageClassName", one.name},
                      {"accessModes", {dice_.one_in(6) ? "ReadOnlyMany" : "ReadWriteOnce"}},
                      {"capacity", {{"storage", "1Gi"}}},
                      {"volumeMode", dice_.one_in(8) ? "Block" : "Filesystem"},
                      {"csi", {{"driver", "plain"}, {"volumeHandle", name}}}};
    if (dice_.one_in(3)) volume["spec"]["nodeAffinity"]["required"] = dice_.node_selector(one.name);
    return volume;
  }

  /// The volumes of a case differ in size, since kube-scheduler breaks a tie by chance.
  void add_free_volume(const Case& one, int gibibytes) {
    const std::string name = one.name + "-" + std::to_string(gibibytes);
    json volume = volume_of(one, name);
    volume["spec"]["capacity"]["storage"] = std::to_string(gibibytes) + "Gi";
    if (gibibytes == 2 && dice_.one_in(3)) {
      volume["spec"]["claimRef"] = {{"namespace", space()},
                                    {"name", one.name + dice_.any({"-a", "-z"})}};
    }
    json stored = add("/api/v1/persistentvolumes", volume);
    if (!dice_.one_in(8)) {
      stored = plane().patch("/api/v1/persistentvolumes/" + name + "/status",
                             R"({"status": {"phase": "Available"}})"_json);
    }
    keep(storage_.volumes, stored);
  }

  void add_class(const Case& one) {
    json made{{"metadata", {{"name", one.name}}},
              {"provisioner", dice_.any({"kubernetes.io/no-provisioner", "plain", "counting"})},
              {"volumeBindingMode", dice_.one_in(15) ? "Immediate" : "WaitForFirstConsumer"}};
    if (dice_.one_in(3)) {
      made["allowedTopologies"][0]["matchLabelExpressions"][0] = {
          {"key", "a"}, {"values", json::array({"1", "x"})}};
    }
    keep(storage_.classes, add("/apis/storage.k8s.io/v1/storageclasses", made));
    if (made["provisioner"] != "counting") return;
    json capacity{{"metadata", {{"name", one.name}}}, {"storageClassName", one.name}};
    if (!dice_.one_in(8)) capacity["nodeTopology"] = dice_.selector();
    if (!dice_.one_in(8)) capacity["capacity"] = dice_.any({"2Gi", "3Gi"});
    if (dice_.one_in(3)) capacity["maximumVolumeSize"] = dice_.any({"1Gi", "3Gi"});
    keep(storage_.capacities,
         add(in_space("csistoragecapacities", "/apis/storage.k8s.io/v1"), capacity));
  }

  /// What kube-scheduler has done so far, by case. True once it has answered all.
  bool observe(std::map<std::string, std::string>& refusals,
               std::map<std::string, Writes>& writes) {
    const auto items = [](const std::string& path) { return plane().get(path)["items"]; };
    const auto case_of = [](const std::string& name) { return name.substr(0, name.find('-')); };
    for (const json& volume : items("/api/v1/persistentvolumes")) {
      if (!volume.contains("/spec/claimRef/uid"_json_pointer)) continue;
      const std::string claim = volume["spec"]["claimRef"]["name"];
      writes[case_of(claim)][space() + "/" + claim] = volume["metadata"]["name"];
    }
    for (const json& stored : items(in_space("persistentvolumeclaims"))) {
      const auto claim = read<VolumeClaim>(stored);
      const std::string name = case_of(claim.meta.name);
      if (claim.selected_node == name) writes[name][claim.meta.full_name()] = name;
    }
    std::set<std::string> bound;
    for (const json& stored : items(in_space("pods"))) {
      const auto pod = read<Pod>(stored);
      if (!pod.node.empty()) bound.insert(pod.meta.name);
      if (!pod.verdict->reason.empty()) refusals[pod.meta.name] = pod.verdict->message;
    }
    return std::ranges::all_of(cases_, [&](const Case& one) {
      return bound.contains(one.name) || refusals.contains(one.name) ||
             (one.unbound > 0 && writes[one.name].size() == one.unbound);
    });
  }

  /// Other seeds: --gtest_random_seed=N.
  RandomObjects dice_{static_cast<unsigned>(GTEST_FLAG_GET(random_seed))};
  Reader reader_;
  Storage storage_;
  std::vector<Case> cases_;
  std::optional<Installed> installed_;
};

TEST_F(Differential, NodesAreFeasibleJustWhenKubeSchedulerSaysSo) {
  prepare();
  for (int i = 0; i < kCasesOfEachKind; ++i) {
    add_request_case();
    add_label_case();
    add_taint_case();
    add_bound_volume_case();
    add_unbound_volume_case();
  }
  compare();
}

}  // namespace
}  // namespace berth::kube
