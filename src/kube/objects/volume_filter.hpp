#pragma once

#include <optional>
#include <string>
#include <vector>

#include "berth/kube/objects/label_index.hpp"
#include "berth/kube/objects/pod.hpp"
#include "berth/kube/objects/volume_writes.hpp"

namespace berth::kube {

/// Which nodes a pod's claims let it use, and what must be written before it is bound to one.
///
/// It refers into `storage`, and holds only until that changes. It looks at one pod alone, so two
/// may be offered the same volume until the first one's writes are assumed.
class VolumeFilter {
 public:
  VolumeFilter(const Pod& pod, const Storage& storage);

  /// Why the pod can use no node, however many more there were.
  const std::optional<std::string>& hold() const { return hold_; }
  /// Whether some claim has yet to be bound. Then so must it be before the pod is.
  bool has_unbound_claims() const { return !unbound_.empty(); }

  /// These three are for a pod without a hold. The reason follows "the node".
  std::optional<std::string> refusal(const Node& node) const;
  /// The same text for all filters that are tied alike, and so refuse the same nodes. Nothing while
  /// it has unbound claims.
  std::optional<std::string> ties() const;
  /// For a node without a refusal. It leaves out what is written already.
  std::vector<VolumeWrite> writes(const Node& node) const;

 private:
  struct Unbound {
    const VolumeClaim* claim = nullptr;
    const StorageClass* storage_class = nullptr;
    /// Those that suit it on some node, the smallest first, or just the one set aside for it.
    std::vector<const Volume*> volumes{};
    LabelIndex volume_index{};
    bool needs_capacity = false;
    /// Those with room for it.
    std::vector<const Selector*> capacities{};
    LabelIndex capacity_index{};

    void find_volumes(const Storage& storage);
    void find_capacities(const Storage& storage);
    std::optional<std::string> cannot_be_made(const Node& node) const;
  };

  /// Returns what is wrong with the claim.
  std::optional<std::string> add(const VolumeClaim& claim, const Storage& storage);
  /// For each of `unbound_`, the volume that it would take, or null.
  std::vector<const Volume*> match(const Node& node) const;

  std::optional<std::string> hold_;
  std::vector<const Volume*> bound_;
  /// The smallest first.
  std::vector<Unbound> unbound_;
};

/// One of a pod's claims, as the rules between pods see it.
struct Attachment {
  /// Its `Meta::full_name`. Pods that share a claim on one node attach it once.
  std::string claim{};
  /// It counts against this driver's limit in the node's `CsiNode`. Empty if it has none.
  std::string driver{};
  /// `ReadWriteOncePod`: no two pods may use it, on any nodes.
  bool exclusive = false;

  bool operator==(const Attachment&) const = default;
};

/// Of the claims that exist.
std::vector<Attachment> attachments(const Pod& pod, const Storage& storage);

}  // namespace berth::kube
