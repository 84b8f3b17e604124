#include "berth/kube/objects/pod.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "berth/kube/objects/json.hpp"
#include "berth/kube/objects/request.hpp"

namespace berth::kube {
namespace {

/// The beginnings of the resources of HAMi and of Volcano's two ways of sharing a GPU.
constexpr auto kSharingResources = std::to_array<std::string_view>(
    {"nvidia.com/gpumem", "nvidia.com/gpucores", "volcano.sh/vgpu-", "volcano.sh/gpu-"});

/// KAI's shares, and HAMi's choice of device.
constexpr auto kDeviceAnnotations = std::to_array<std::string_view>(
    {"gpu-fraction", "gpu-memory", "nvidia.com/use-gputype", "nvidia.com/nouse-gputype",
     "nvidia.com/use-gpuuuid", "nvidia.com/nouse-gpuuuid"});

/// Disks named in the pod itself. Kubernetes keeps their users apart, or counts them against a
/// node's limit.
constexpr auto kInlineDisks = std::to_array<std::string_view>(
    {"awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "iscsi", "portworxVolume",
     "rbd", "vsphereVolume"});

/// Each may take a table of all the nodes. Pods have a handful.
constexpr std::size_t kMostTerms = 64;

/// The parts of one pod, until all its fields have come.
class PodReader {
 public:
  explicit PodReader(Pod& pod) : pod_(pod) {}

  void read(const Json& json) {
    json.fields([&](std::string_view part, const Json& content) {
      if (part == "metadata") marks_ = read_meta(content, pod_.meta);
      if (part == "spec") content.fields([&](auto key, const Json& value) { spec(key, value); });
      if (part == "status")
        content.fields([&](auto key, const Json& value) { status(key, value); });
    });
  }

  void finish(PodPools& pools) && {
    if (pod_.meta.ns.empty()) pod_.meta.ns = "default";
    if (!pod_.node.empty()) pod_.nominated_node.clear();
    for (ClaimUse& claim : pod_.claims) {
      if (claim.ephemeral) claim.name.insert(0, pod_.meta.name + '-');
    }
    pod_.request = pools.requests.share(request_.request());
    note_device_wishes();
    pod_.membership = pools.memberships.share(read_membership(marks_, pod_.meta));
    pod_.rank = read_rank(marks_, pod_.meta);

    PodRules rules = std::move(rules_).finish(pod_.meta, marks_.labels);
    rules.ports = request_.host_ports();
    const std::size_t terms = rules.affinity.size() + rules.anti_affinity.size() +
                              rules.preferences.size() + rules.spreads.size();
    if (terms > kMostTerms) {
      pod_.meta.note(fmt::format("the pod has {} rules about other pods; berth takes at most {}",
                                 terms, kMostTerms));
    }
    pod_.rules = pools.rules.share(std::move(rules));
    filter_.wants_nvidia_gpus = pod_.request->of(kNvidiaGpu) > 0;
    pod_.filter = pools.filters.share(std::move(filter_));
    terms_.controller = std::move(marks_.controller);
    pod_.terms = pools.terms.share(std::move(terms_));
    pod_.labels = pools.labels.share(std::move(marks_.labels));
    pod_.annotations = pools.labels.share(lasting_annotations(marks_.annotations));
    pod_.verdict = pools.verdicts.share(std::move(verdict_));
  }

 private:
  void spec(std::string_view key, const Json& value) {
    request_.read_spec_field(key, value);
    if (key == "nodeName") pod_.node = value.text();
    if (key == "schedulerName") terms_.scheduler = value.text();
    if (key == "priority") terms_.priority = value.whole();
    if (key == "priorityClassName") terms_.priority_class = value.text();
    if (key == "preemptionPolicy") terms_.may_preempt = value.text() != "Never";
    if (key == "activeDeadlineSeconds") terms_.time_limit = std::chrono::seconds(value.count());
    if (key == "schedulingGates") value.items([&](const Json& item) { gate(item); });
    if (key == "nodeSelector") filter_.selector = read_required_labels(value);
    if (key == "tolerations") filter_.tolerations = value.list(read_toleration);
    if (key == "affinity") affinity(value);
    if (key == "topologySpreadConstraints") rules_.read_spreads(value);
    if (key == "volumes") value.items([&](const Json& item) { volume(item); });
    if (key == "workloadRef" || key == "schedulingGroup") {
      pod_.meta.note(unspoken_dialect(fmt::format("Kubernetes itself (spec.{})", key)));
    }
    if (key != "resourceClaims") return;
    value.items([](const Json& claim) {
      claim.note("asks for a device by a ResourceClaim, which berth does not implement");
    });
  }

  void gate(const Json& json) {
    json.field("name", [&](const Json& name) { terms_.gates.emplace_back(name.text()); });
  }

  void affinity(const Json& json) {
    json.fields([&](std::string_view key, const Json& value) {
      if (key == "nodeAffinity") {
        read_node_affinity(value, filter_);
      } else if (key == "podAffinity" || key == "podAntiAffinity") {
        rules_.read_affinity(value, key == "podAntiAffinity");
      } else {
        value.note_unimplemented();
      }
    });
  }

  void volume(const Json& json) {
    std::string_view name;
    bool ephemeral = false;
    const auto claim = [&](const Json& value) {
      pod_.claims.push_back({std::string(value.text())});
    };
    json.fields([&](std::string_view key, const Json& value) {
      if (key == "name") name = value.text();
      if (key == "ephemeral") ephemeral = true;
      if (key == "persistentVolumeClaim") value.field("claimName", claim);
      if (std::ranges::count(kInlineDisks, key) == 0) return;
      value.note("is an inline disk, which berth does not implement; use a PersistentVolumeClaim");
    });
    if (ephemeral) pod_.claims.push_back({std::string(name), true});
  }

  void status(std::string_view key, const Json& value) {
    request_.read_status_field(key, value);
    if (key == "nominatedNodeName") pod_.nominated_node = value.text();
    if (key == "startTime") pod_.started = value.time();
    if (key == "conditions") value.items([&](const Json& item) { heed(read_condition(item)); });
    if (key != "phase") return;
    using enum Pod::Phase;
    pod_.phase = value.one_of<Pod::Phase>({{"Pending", kPending},
                                           {"Running", kRunning},
                                           {"Unknown", kRunning},
                                           {"Succeeded", kSucceeded},
                                           {"Failed", kFailed}});
  }

  void heed(const Condition& condition) {
    if (condition.type == "PodScheduled" && condition.status == "False") {
      verdict_ = {std::string(condition.reason), std::string(condition.message)};
    }
    if (condition.type == kGangStarted) pod_.gang_started = condition.status == "True";
    if (condition.type == "PodResizePending" && condition.reason == "Infeasible") {
      request_.resize_is_infeasible();
    }
  }

  void note_device_wishes() {
    const auto note = [&](std::string_view how) {
      pod_.meta.note(fmt::format(
          "the pod asks for a share or choice of GPU by {}, which berth does not implement", how));
    };
    for (const auto& [resource, amount] : pod_.request->entries) {
      for (const std::string_view family : kSharingResources) {
        if (resource.starts_with(family)) note(resource);
      }
    }
    for (const std::string_view key : kDeviceAnnotations) {
      if (marks_.annotations.has(key)) note(key);
    }
  }

  Pod& pod_;
  Marks marks_;
  PodTerms terms_;
  NodeFilter filter_;
  Verdict verdict_;
  RequestReader request_;
  RulesReader rules_;
};

}  // namespace

std::optional<std::string> Pod::hold() const {
  if (!terms->gates.empty()) {
    return fmt::format("the pod is held by the scheduling gate {}",
                       fmt::join(terms->gates, " and "));
  }
  if (!meta.problem.empty()) return meta.problem;
  return std::nullopt;
}

void read_object(const Json& json, Pod& pod, PodPools& pools) {
  PodReader reader(pod);
  reader.read(json);
  std::move(reader).finish(pools);
}

}  // namespace berth::kube
