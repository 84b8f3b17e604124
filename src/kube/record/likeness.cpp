#include "berth/kube/record/likeness.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/objects/volume_filter.hpp"
#include "berth/placement/devices/outfitting.hpp"

namespace berth::kube {
namespace {

/// Kubernetes and the autoscalers put these on a node for a while, as they would a cordon.
constexpr auto kPassingTaints = std::to_array<std::string_view>(
    {"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeletedByClusterAutoscaler",
     "karpenter.sh/disrupt", "karpenter.sh/unregistered"});
/// A translator that remembers more is replaced.
constexpr std::size_t kMostDrawnShapes = 50'000;

bool is_passing(const Taint& taint) {
  return taint.effect != Effect::kPreferNoSchedule &&
         std::ranges::any_of(kPassingTaints,
                             [&](std::string_view start) { return taint.key.starts_with(start); });
}

bool is_closed_for_now(const Node& node) {
  return node.cordoned || std::ranges::any_of(node.taints, is_passing);
}

Terrain calm_terrain(Mirror& mirror, const Settings& settings, const Vocabulary& words) {
  auto real = mirror.nodes;
  for (auto& [name, node] : mirror.nodes) {
    if (!is_closed_for_now(*node)) continue;
    const auto calm = std::make_shared<Node>(*node);
    calm->cordoned = false;
    std::erase_if(calm->taints, is_passing);
    node = calm;
  }
  Terrain terrain(mirror, settings, words);
  mirror.nodes = std::move(real);
  return terrain;
}

/// Those that have columns of their own are left out, as are the slots for pods, and the parts of
/// a GPU that no node offers as a resource.
NamedAmounts named_among(const Amounts& amounts, const Settings& settings) {
  NamedAmounts named;
  for (const auto& [name, amount] : amounts.entries) {
    const bool is_told = name == kCpu || name == kMemory || name == kPodSlots ||
                         name == settings.gpu_resource || name.starts_with("nvidia.com/gpumem") ||
                         name == "nvidia.com/gpucores" || name == "nvidia.com/priority";
    if (!is_told && amount > 0) named[name] = amount;
  }
  return named;
}

/// The same for all pods that would judge a new node alike, in any process.
std::string wishes_in_words(const Pod& pod) {
  const NodeFilter& filter = *pod.filter;
  std::vector<std::string> parts;
  parts.reserve(filter.selector.requirements.size() + filter.tolerations.size());
  for (const Requirement& one : filter.selector.requirements) parts.push_back(describe(one));
  if (filter.affinity) parts.push_back(describe(*filter.affinity));
  for (const auto& [key, op, value, effect] : filter.tolerations) {
    parts.push_back(fmt::format("tolerates {} {} {} {}", key, static_cast<int>(op), value,
                                effect ? name_of(*effect) : "any"));
  }
  if (!pod.claims.empty()) parts.emplace_back("volumes");
  for (const DeviceClaimUse& use : pod.device_claims)
    parts.push_back("claims " + use.template_name);
  if (pod.hami->needs_hami()) {
    parts.push_back(fmt::format("HAMi {} not {}", fmt::join(pod.hami->types, ","),
                                fmt::join(pod.hami->shunned_types, ",")));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

/// For claims that no node could fill, so that no device tells what they are of.
Share gpus_by_class_name(const Tracked& tracked) {
  Share gpus;
  for (const TrackedClaim* claim : tracked.claims) {
    if (!claim || !claim->seen) continue;
    for (const DeviceRequest& request : claim->seen->spec->requests) {
      if (request.options.empty() || !request.options[0].device_class.starts_with("gpu.")) continue;
      gpus +=
          std::min<std::int64_t>(request.options[0].count.value_or(1), kMaxGpusPerNode) * kWholeGpu;
    }
  }
  return gpus;
}

bool may_use(const berth::Request& shape, NodeId node) {
  return !shape.constraint.nodes || shape.constraint.nodes->contains(node);
}

/// A jobs file has whole GPUs, or a share of one.
Share as_a_job_asks(Share gpu) {
  return gpu <= kWholeGpu ? gpu : (gpu + kWholeGpu - Share{1}) / kWholeGpu * kWholeGpu;
}

}  // namespace

bool is_daemon(const Pod& pod, const Settings& settings) {
  const std::string& kind = pod.terms->controller.kind;
  return (kind == "DaemonSet" || kind == "Node") && pod.device_claims.empty() &&
         pod.request->of(settings.gpu_resource) == 0;
}

Portraitist::Portraitist(Mirror& mirror, const Tracker& tracker, const Settings& settings,
                         NodeLog& log)
    : mirror_(mirror),
      tracker_(tracker),
      settings_(settings),
      log_(log),
      revision_(mirror.revisions.terrain),
      words_(Vocabulary::of(tracker, mirror, settings)),
      terrain_(calm_terrain(mirror, settings, words_)),
      translator_(terrain_, mirror, settings) {}

bool Portraitist::is_stale_for(std::span<Unit* const> units) {
  return revision_ != mirror_.revisions.terrain ||
         translator_.size() + sets_.size() > kMostDrawnShapes ||
         std::ranges::any_of(
             units, [&](const Unit* unit) { return words_.learn(*unit, mirror_, settings_); });
}

std::vector<RecordedNode> Portraitist::nodes() const {
  std::vector<RecordedNode> nodes;
  for (const NodeId id : terrain_.ids()) {
    if (!terrain_.is_in_pool(id)) continue;
    const Node& object = terrain_.node(id);
    RecordedNode& added = nodes.emplace_back(
        RecordedNode{terrain_.cluster()[id], named_among(object.allocatable, settings_),
                     is_closed_for_now(*mirror_.node(object.meta.name)), object.meta.created});
    added.node.labels = terrain_.tiers().domains_of(index_of(id));
    for (const Tracked* tracked : tracker_.on_node(object.meta.name)) {
      if (!is_daemon(tracked->pod, settings_)) continue;
      const Amounts& taken = *tracked->pod.request;
      added.node.capacity.cpu -= {taken.of(kCpu)};
      added.node.capacity.memory -= {taken.of(kMemory)};
      for (auto& [name, left] : added.named)
        left = std::max<std::int64_t>(left - taken.of(name), 0);
    }
  }
  return nodes;
}

/// What the pod would ask if it were submitted now, as far as that can be told.
Shape Portraitist::shape_of(const Tracked& tracked, Likeness& likeness) {
  const Pod& pod = tracked.pod;
  if (pod.claims.empty() && pod.device_claims.empty() && !pod.hami->needs_hami()) {
    return translator_.waiting(tracked);
  }
  Tracked anew = tracked;
  if (VolumeFilter(pod, mirror_.storage).hold()) anew.pod.claims.clear();
  // A claim is the pod's to fill unless it is shared, or had its devices before the pod started.
  std::deque<TrackedClaim> unfilled;
  for (TrackedClaim*& claim : anew.claims) {
    if (!claim || !claim->seen || claim->users.size() > 1) continue;
    if (pod.node.empty() && !claim->is_reserved_for(pod.meta.uid)) continue;
    TrackedClaim& copy = unfilled.emplace_back(*claim);
    if (copy.seen) {
      copy.seen->allocation.reset();
      copy.seen->meta.terminating = false;
    }
    claim = &copy;
  }
  if (translator_.outfitter().hold(anew)) {
    likeness.is_sure = false;
    anew.claims.clear();
  }
  return translator_.waiting(anew);
}

/// What it holds, where the cluster says, and otherwise the most that it would.
void Portraitist::draw_gpus(const Tracked& tracked, const berth::Request& shape,
                            Likeness& likeness) {
  const Cluster& cluster = terrain_.cluster();
  likeness.place = tracked.pod.node;
  const std::optional<NodeId> home = terrain_.find(tracked.pod.node);
  Seat seat;
  if (home) seat = seat_with(cluster, *home, {}, translator_.outfitter().grants_of(tracked, *home));
  Share gpu = seat.gpu_volume();
  if (seat.gpus.empty()) {
    gpu = shape.gpus * (shape.share > Share{} ? shape.share : kWholeGpu);
    if (shape.devices && shape.devices->most_gpu > Share{}) gpu = shape.devices->most_gpu;
    if (shape.constraint.nodes && shape.constraint.nodes->size() == 0) {
      gpu = std::max(gpu, gpus_by_class_name(tracked));
    }
  } else if (seat.gpus.size() == 1 && gpu < kWholeGpu) {
    likeness.place += fmt::format(":{}", seat.gpus.front());
  }
  likeness.worker.gpu = as_a_job_asks(gpu);
}

std::size_t Portraitist::node_set_of(const Pod& pod, const berth::Request& shape, Time now) {
  // Whatever its node has become since, the pod could evidently use it.
  const std::optional<NodeId> home = terrain_.find(pod.node);
  const std::string besides = home && !may_use(shape, *home) ? pod.node : "";
  const auto [set, is_new] =
      sets_.try_emplace({pod.filter, shape.constraint.nodes, shape.devices, besides});
  if (!is_new) return set->second;
  const auto pass = [&](const std::string& name) {
    const std::optional<NodeId> node = terrain_.find(name);
    return node && (name == besides || may_use(shape, *node));
  };
  return set->second = log_.set_of(wishes_in_words(pod), pass, now);
}

Likeness Portraitist::draw(const Tracked& tracked, Time now) {
  static const Taint cordon{"node.kubernetes.io/unschedulable"};
  const Pod& pod = tracked.pod;
  const bool takes_all = settings_.pool.requirements.empty();
  if (!takes_all && !pod.node.empty()) {
    const auto place = log_.places.find(pod.node);
    if (place == log_.places.end()) return {};
    // The log also has the nodes that have left the pool.
    const NodeLog::Entry& node = log_.nodes[place->second];
    if (!node.is_present() && pod.scheduled.value_or(pod.meta.created) > node.absent.back().first)
      return {};
  }

  Likeness likeness{
      {.cpu = {pod.request->of(kCpu)},
       .memory = {pod.request->of(kMemory)},
       .named = named_among(*pod.request, settings_),
       .tolerates_cordon = std::ranges::any_of(
           pod.filter->tolerations, [](const Toleration& one) { return one.tolerates(cordon); })}};
  const berth::Request& shape = *shape_of(tracked, likeness);
  draw_gpus(tracked, shape, likeness);
  likeness.worker.node_set = node_set_of(pod, shape, now);
  likeness.is_in_pool =
      takes_all || !pod.node.empty() || !log_.sets[likeness.worker.node_set].members.empty();
  return likeness;
}

}  // namespace berth::kube
