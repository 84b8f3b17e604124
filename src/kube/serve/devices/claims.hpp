#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "berth/kube/objects/claim.hpp"
#include "berth/model/units.hpp"

namespace berth::kube {

struct Tracked;

/// The devices that berth has chosen for a claim.
struct PlannedAllocation {
  Allocation allocation{};
  /// For each result, its slice as it was then.
  std::vector<std::shared_ptr<const ResourceSlice>> slices{};
};

/// A claim as last seen, and what berth has done about it that the claim may not show yet. There is
/// one for every name that some pod gives, whether or not such a claim exists.
struct TrackedClaim {
  /// "NAMESPACE/NAME".
  std::string key{};
  std::optional<ResourceClaim> seen{};
  /// The pods that name it, the earliest first.
  std::vector<Tracked*> users{};
  /// From the decision until the claim is seen allocated, or it is known that it will not be.
  std::shared_ptr<const PlannedAllocation> assumed{};

  /// The last write. Each is for one version, so at most one of those sent on it can land.
  struct Writing {
    std::string version{};
    bool is_under_way = false;
    /// The claim has moved on, and its watch should say how by then.
    std::optional<Time> overtaken_until{};
    /// Until then, a request that got no clear answer may still land.
    std::optional<Time> doubtful_until{};
    Time rests_until{};
    /// Why it was refused.
    std::string fault{};
  } writing{};
  /// Versions that berth's own writes have replaced, which the watch may have yet to show.
  std::vector<std::string> superseded{};

  /// What it holds, or null. In a dry run, a claim of followed pods holds only what berth chose.
  const Allocation* allocation() const;
  const Allocation* seen_allocation() const;
  bool is_reserved_for(const std::string& uid) const;

 private:
  friend class Claims;
  /// The devices under which it is listed.
  std::vector<std::string> filed_;
};

/// The ResourceClaims of all schedulers' pods, and which have changed. Each stays where it is in
/// memory for as long as it has a user or a write under way.
class Claims {
 public:
  /// It is made if there is none.
  TrackedClaim& at(const std::string& key);
  TrackedClaim* find(const std::string& key);
  const absl::node_hash_map<std::string, TrackedClaim>& all() const { return claims_; }
  /// Those whose allocations have that device.
  std::span<const TrackedClaim* const> holders_of(const DeviceResult& result) const;

  /// Must follow any change to it.
  void touch(TrackedClaim& claim);
  void touch_all();
  bool has_changes() const { return !changed_.empty(); }
  /// In the order of their keys. It forgets those that are no more.
  std::vector<std::string> take_changed();

 private:
  absl::node_hash_map<std::string, TrackedClaim> claims_;
  absl::flat_hash_map<std::string, std::vector<const TrackedClaim*>> holders_;
  std::set<std::string> changed_;
};

/// "DRIVER/POOL/DEVICE".
std::string device_name(const DeviceResult& result);

}  // namespace berth::kube
