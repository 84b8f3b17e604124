#include "berth/kube/serve/feeds.hpp"

#include <concepts>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "berth/kube/client/watch.hpp"

namespace berth::kube {
namespace {

/// Served from Kubernetes 1.34 on.
constexpr std::string_view kDeviceApi = "/apis/resource.k8s.io/v1/";

/// A pod that is made again under its old name is another pod.
std::string feed_key(const Pod& pod) { return pod.meta.uid; }
std::string feed_key(const auto& object) { return object.meta.full_name(); }

/// Where an object can be compared, an update that changes nothing that was read is no change.
template <class Object>
bool is_same_but_for_version(Object& known, const Object& update) {
  if constexpr (std::equality_comparable<Object>) {
    known.meta.version = update.meta.version;
    return known == update;
  }
  return false;
}

}  // namespace

/// One collection. It remembers the keys that it has passed on, so that a list can tell which are
/// gone.
class Feeds::Feed final : public Consumer {
 public:
  struct Sink {
    /// Both give the object's key.
    std::function<std::string(simdjson::ondemand::object)> put{};
    std::function<std::string(simdjson::ondemand::object)> identify{};
    std::function<void(const std::string& key)> erase{};
  };

  Feed(Client& client, std::string path, Sink sink, const Callbacks& callbacks)
      : path_(std::move(path)),
        sink_(std::move(sink)),
        callbacks_(callbacks),
        watch_(client, {.path = path_, .optional = may_be_absent(path_)}, *this) {}

  const std::string& path() const { return path_; }
  Watch& watch() { return watch_; }
  bool is_forbidden() const {
    return last_status_ == http::kForbidden && !watch_.problem().empty();
  }
  bool is_of_pods_or_nodes() const { return path_ == "/api/v1/pods" || path_ == "/api/v1/nodes"; }

  /// Nothing is decided while this one's copy may be stale.
  bool is_vital = false;
  std::function<void()> on_listed;

  void list_began() override { ++lists_; }

  void list_ended() override {
    absl::erase_if(last_list_, [&](const auto& entry) {
      if (entry.second != lists_) sink_.erase(entry.first);
      return entry.second != lists_;
    });
    if (on_listed) on_listed();
    callbacks_.changed();
  }

  void changed(simdjson::ondemand::object object) override {
    last_list_[sink_.put(object)] = lists_;
    callbacks_.changed();
  }

  void deleted(simdjson::ondemand::object object) override {
    const std::string key = sink_.identify(object);
    if (last_list_.erase(key) > 0) sink_.erase(key);
    callbacks_.changed();
  }

  void troubled(const Reply& reply) override {
    last_status_ = reply.status;
    callbacks_.troubled(reply);
  }

 private:
  static bool may_be_absent(std::string_view path) {
    return path.starts_with(kDeviceApi) || path.find(".volcano.sh/") != std::string_view::npos ||
           path.find(".x-k8s.io/") != std::string_view::npos;
  }

  std::string path_;
  Sink sink_;
  const Callbacks& callbacks_;
  Watch watch_;
  int lists_ = 0;
  int last_status_ = 0;
  absl::flat_hash_map<std::string, int> last_list_;
};

template <class Object, class Put, class Erase>
Feeds::Feed& Feeds::follow(std::string path, Put put, Erase erase) {
  Feed::Sink sink{
      [this, put](simdjson::ondemand::object source) {
        auto object = reader_.read<Object>(source);
        std::string key = feed_key(object);
        put(key, std::move(object));
        return key;
      },
      [this](simdjson::ondemand::object source) { return feed_key(reader_.read<Object>(source)); },
      erase};
  return *feeds_.emplace_back(
      std::make_unique<Feed>(client_, std::move(path), std::move(sink), callbacks_));
}

template <class Object>
Feeds::Feed& Feeds::copy(std::string path, Mirror::ByName<Object>& objects,
                         std::uint64_t& revision) {
  return follow<Object>(
      std::move(path),
      [&objects, &revision](const std::string& key, Object update) {
        const auto [known, is_new] = objects.try_emplace(key);
        if (!is_new && is_same_but_for_version(known->second, update)) return;
        known->second = std::move(update);
        ++revision;
      },
      [&objects, &revision](const std::string& key) { revision += objects.erase(key); });
}

template <class Group>
void Feeds::follow_groups(std::string path, Dialect dialect, Tracker& tracker) {
  follow<Group>(
      std::move(path),
      [&tracker](const std::string&, PodGroup group) { tracker.put(std::move(group)); },
      [&tracker, dialect](const std::string& key) {
        const std::size_t slash = key.find('/');
        tracker.erase(GangKey{dialect, key.substr(0, slash), key.substr(slash + 1)});
      });
}

void Feeds::follow_nodes(Mirror& mirror) {
  const auto put = [&mirror](const std::string& name, Node update) {
    if (update.hami) mirror.locks[name] = {update.meta.version, update.hami_lock};
    std::shared_ptr<const Node>& known = mirror.nodes[name];
    if (known && known->schedules_like(update)) return;
    known = std::make_shared<const Node>(std::move(update));
    ++mirror.revisions.terrain;
  };
  const auto erase = [&mirror](const std::string& name) {
    mirror.locks.erase(name);
    mirror.revisions.terrain += mirror.nodes.erase(name);
  };
  follow<Node>("/api/v1/nodes", put, erase).is_vital = true;
}

void Feeds::follow_devices(Mirror& mirror, Tracker& tracker) {
  const std::string api(kDeviceApi);
  const auto put = [&mirror](const std::string& name, ResourceSlice update) {
    std::shared_ptr<const ResourceSlice>& known = mirror.slices[name];
    if (known) update.meta.version = known->meta.version;
    if (known && *known == update) return;
    known = std::make_shared<const ResourceSlice>(std::move(update));
    ++mirror.revisions.terrain;
  };
  follow<ResourceSlice>(api + "resourceslices", put, [&mirror](const std::string& name) {
    mirror.revisions.terrain += mirror.slices.erase(name);
  });
  copy(api + "deviceclasses", mirror.device_classes, mirror.revisions.terrain);
  follow<ResourceClaim>(
      api + "resourceclaims",
      [&tracker](const std::string&, ResourceClaim claim) { tracker.put(std::move(claim)); },
      [&tracker](const std::string& key) { tracker.erase_claim(key); })
      .is_vital = true;
}

Feeds::Feeds(Client& client, const Settings& settings, Mirror& mirror, Tracker& tracker,
             Callbacks callbacks)
    : client_(client), callbacks_(std::move(callbacks)), only_looks_(settings.only_looks) {
  follow<Pod>(
      "/api/v1/pods", [&tracker](const std::string&, Pod pod) { tracker.put(std::move(pod)); },
      [&tracker](const std::string& uid) { tracker.erase(uid); })
      .is_vital = true;
  follow_nodes(mirror);
  follow_devices(mirror, tracker);
  follow_groups<VolcanoPodGroup>("/apis/scheduling.volcano.sh/v1beta1/podgroups", Dialect::kVolcano,
                                 tracker);
  follow_groups<PluginsPodGroup>("/apis/scheduling.x-k8s.io/v1alpha1/podgroups",
                                 Dialect::kSchedulerPlugins, tracker);

  Mirror::Revisions& revisions = mirror.revisions;
  copy("/api/v1/namespaces", mirror.namespaces, revisions.namespaces);
  copy("/apis/scheduling.k8s.io/v1/priorityclasses", mirror.priorities, revisions.priorities);

  const std::string api = "/apis/storage.k8s.io/v1/";
  Storage& storage = mirror.storage;
  copy("/api/v1/persistentvolumeclaims", storage.claims, revisions.storage);
  copy("/api/v1/persistentvolumes", storage.volumes, revisions.storage);
  copy(api + "storageclasses", storage.classes, revisions.storage);
  copy(api + "csidrivers", storage.drivers, revisions.storage);
  copy(api + "csistoragecapacities", storage.capacities, revisions.storage);
  copy(api + "csinodes", mirror.csi_nodes, revisions.terrain);

  if (settings.may_evict()) {
    copy("/apis/policy/v1/poddisruptionbudgets", mirror.budgets, revisions.budgets);
  }
  if (settings.tiers.empty()) {
    copy("/apis/topology.volcano.sh/v1alpha1/hypernodes", mirror.hyper_nodes, revisions.terrain);
  }
  if (settings.queues) return;
  Feed& queues =
      copy("/apis/scheduling.volcano.sh/v1beta1/queues", mirror.queues, revisions.terrain);
  queues.on_listed = [&mirror, &queues] {
    const bool is_installed = !queues.watch().is_absent();
    if (std::exchange(mirror.has_volcano_queues, is_installed) != is_installed) {
      ++mirror.revisions.terrain;
    }
  };
}

Feeds::~Feeds() = default;

std::string Feeds::lag() const {
  for (const auto& feed : feeds_) {
    if (only_looks_ && feed->is_forbidden() && !feed->is_of_pods_or_nodes()) continue;
    const Watch& watch = feed->watch();
    if (!watch.problem().empty() && (feed->is_vital || !watch.is_synced())) return watch.problem();
    if (!watch.is_synced()) return "reading " + feed->path();
  }
  return {};
}

std::string Feeds::ban() const {
  for (const auto& feed : feeds_) {
    if (feed->is_forbidden() && feed->is_of_pods_or_nodes()) return feed->watch().problem();
  }
  return {};
}

void Feeds::relist() {
  for (const auto& feed : feeds_) feed->watch().relist();
}

}  // namespace berth::kube
