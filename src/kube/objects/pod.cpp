#include "berth/kube/objects/pod.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "berth/formats/span.hpp"
#include "berth/kube/objects/json.hpp"
#include "berth/kube/objects/request.hpp"

namespace berth::kube {
namespace {

/// The beginnings and ends of resources whose device plugins wait to be told a device by their own
/// scheduler: Volcano's two ways of sharing a GPU, and HAMi's for other makers.
constexpr auto kSharingResources =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"volcano.sh/vgpu-", ""},
                                                                  {"volcano.sh/gpu-", ""},
                                                                  {"amd.com/gpu", "mem"},
                                                                  {"amd.com/gpu", "cores"},
                                                                  {"cambricon.com/vmlu", ""},
                                                                  {"cambricon.com/mlu.smlu.", ""},
                                                                  {"huawei.com/Ascend", "-memory"},
                                                                  {"huawei.com/Ascend", "-core"},
                                                                  {"hygon.com/", "cunum"},
                                                                  {"iluvatar.ai/", "vgpu"},
                                                                  {"kunlunxin.com/vxpu", ""},
                                                                  {"metax-tech.com/sgpu", ""},
                                                                  {"mthreads.com/vgpu", ""}});

/// KAI's.
constexpr auto kSharingAnnotations =
    std::to_array<std::string_view>({"gpu-fraction", "gpu-memory"});

/// Disks named in the pod itself. Kubernetes keeps their users apart, or counts them against a
/// node's limit.
constexpr auto kInlineDisks = std::to_array<std::string_view>(
    {"awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "iscsi", "portworxVolume",
     "rbd", "vsphereVolume"});

/// Each may take a table of all the nodes. Pods have a handful.
constexpr std::size_t kMostTerms = 64;

/// Joins the ResourceClaims that a pod's spec wants with those that its status says were made.
class DeviceClaimsReader {
 public:
  void read_wanted(const Json& json) {
    json.items([&](const Json& item) {
      const Entry& entry = wanted_.emplace_back(read_entry(item));
      if (entry.claim.empty() == entry.from.empty()) {
        item.note("needs either a resourceClaimName or a resourceClaimTemplateName");
      }
    });
  }

  void read_made(const Json& json) { made_ = json.list(read_entry); }

  /// kube-scheduler makes one claim for the extended resources that DRA provides on a pod's node.
  void read_extended(const Json& json) {
    const auto mapping = [&](const Json& item) {
      item.field("resourceName", [&](const Json& name) { resources_.push_back(name.text()); });
    };
    json.fields([&](std::string_view key, const Json& value) {
      if (key == "resourceClaimName") extended_ = value.text();
      if (key == "requestMappings") value.items(mapping);
    });
  }

  bool stands_for(std::string_view resource) const {
    return std::ranges::count(resources_, resource) > 0;
  }

  /// Until the pod is bound, a claim for its extended resources is only what an attempt has left.
  std::vector<DeviceClaimUse> uses(bool is_bound) const {
    std::vector<DeviceClaimUse> all;
    const auto add = [&](std::string_view claim, std::string_view from) {
      if (!claim.empty() && std::ranges::count(all, claim, &DeviceClaimUse::name) > 0) return;
      all.push_back({std::string(claim), std::string(from)});
    };
    for (const auto& [name, claim, from] : wanted_) {
      const auto made = std::ranges::find(made_, name, &Entry::name);
      if (from.empty() || made == made_.end()) {
        add(claim, from);
      } else if (!made->claim.empty()) {
        add(made->claim, from);
      }
    }
    if (is_bound && !extended_.empty()) add(extended_, "");
    return all;
  }

 private:
  struct Entry {
    /// Within the pod.
    std::string_view name{};
    std::string_view claim{};
    std::string_view from{};
  };

  static Entry read_entry(const Json& json) {
    Entry entry;
    json.fields([&](std::string_view key, const Json& value) {
      if (key == "name") entry.name = value.text();
      if (key == "resourceClaimName") entry.claim = value.text();
      if (key == "resourceClaimTemplateName") entry.from = value.text();
    });
    return entry;
  }

  std::vector<Entry> wanted_;
  std::vector<Entry> made_;
  std::string_view extended_;
  std::vector<std::string_view> resources_;
};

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
    if (pod_.has_ended()) pod_.finished = parse_date(request_.last_finish());
    for (ClaimUse& claim : pod_.claims) {
      if (claim.ephemeral) claim.name.insert(0, pod_.meta.name + '-');
    }
    finish_request(pools);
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
    if (key == "resourceClaims") claims_.read_wanted(value);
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
    if (key == "resourceClaimStatuses") claims_.read_made(value);
    if (key == "extendedResourceClaimStatus") claims_.read_extended(value);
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
    if (condition.type == "PodScheduled" && condition.status == "True") {
      pod_.scheduled = parse_date(condition.since);
    }
    if (condition.type == kGangStarted) pod_.gang_started = condition.status == "True";
    if (condition.type == "PodResizePending" && condition.reason == "Infeasible") {
      request_.resize_is_infeasible();
    }
  }

  void note_other_sharing() {
    const auto note = [&](std::string_view how) {
      pod_.meta.note(fmt::format(
          "the pod asks for a share of a GPU by {}, which berth does not implement", how));
    };
    for (const auto& [resource, amount] : pod_.request->entries) {
      if (resource.find('/') == std::string::npos) continue;
      for (const auto& [start, end] : kSharingResources) {
        if (resource.starts_with(start) && resource.ends_with(end)) note(resource);
      }
    }
    for (const std::string_view key : kSharingAnnotations) {
      if (marks_.annotations.has(key)) note(key);
    }
  }

  void finish_request(PodPools& pools) {
    const bool is_bound = !pod_.node.empty();
    Amounts request = request_.request();
    std::vector<HamiContainer> containers = request_.hami_containers(pod_.meta);
    pod_.device_claims = claims_.uses(is_bound);
    // Otherwise its devices would count twice.
    if (is_bound) {
      std::erase_if(request.entries,
                    [&](const auto& one) { return claims_.stands_for(one.first); });
      if (claims_.stands_for(kNvidiaGpu)) containers.clear();
    }
    pod_.request = pools.requests.share(std::move(request));
    note_other_sharing();

    pod_.hami =
        pools.hami.share(read_hami_request(std::move(containers), marks_.annotations, pod_.meta));
    if (is_bound && !pod_.hami->containers.empty()) {
      pod_.hami_shares =
          read_hami_shares(marks_.annotations, *pod_.hami, pod_.phase == Pod::Phase::kRunning);
    }
    // HAMi's webhook refuses such a pod too.
    if (const auto name = request_.privileged_container(); name && pod_.hami->needs_hami()) {
      pod_.meta.note(fmt::format(
          "the container {} is privileged and would see every GPU, so HAMi cannot keep the pod to "
          "its share; take away the privilege, or ask only for {}",
          *name, kNvidiaGpu));
    }
  }

  Pod& pod_;
  Marks marks_;
  PodTerms terms_;
  NodeFilter filter_;
  Verdict verdict_;
  RequestReader request_;
  RulesReader rules_;
  DeviceClaimsReader claims_;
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
