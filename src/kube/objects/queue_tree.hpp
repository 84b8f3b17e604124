#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "berth/kube/objects/amounts.hpp"
#include "berth/kube/objects/meta.hpp"
#include "berth/model/queues.hpp"

namespace berth::kube {

struct VolcanoQueue {
  Meta meta{};
  std::string parent{};
  int weight = 1;
  std::int32_t priority = 0;
  bool reclaimable = true;
  Amounts capability{};
  Amounts deserved{};
  Amounts guarantee{};
  /// Without Volcano's controller it has no state, and is open.
  bool open = true;

  bool operator==(const VolcanoQueue&) const = default;
};

void read_object(const Json& json, VolcanoQueue& queue);

/// The part of it that queues share out.
Quota to_quota(const Amounts& amounts, std::string_view gpu_resource);

/// Volcano's queues as berth's: `capability` is the cap, `deserved` the guarantee, and `guarantee`
/// what is kept. Volcano's `root` is the cluster itself, and `default` always exists.
///
/// Amounts that disagree are settled, not refused: a parent claims at least what its children do,
/// and a cap cuts down the claims under it. A queue with a missing parent, or in a cycle, stands at
/// the top, so that what runs in it is counted, but it takes no more.
class QueueTree {
 public:
  /// The order of `objects` does not matter, and nothing refers to them afterwards.
  explicit QueueTree(std::span<const VolcanoQueue* const> objects,
                     std::string_view gpu_resource = kNvidiaGpu);

  const Queues& queues() const { return queues_; }
  /// An empty name means `default`.
  std::optional<QueueId> find(std::string_view name) const;
  /// Why a pod with this request may not be admitted to that queue, or nothing.
  std::optional<std::string> refusal(std::string_view name, const Amounts& request) const;

 private:
  /// Each holds for the queues under it too.
  struct Limits {
    std::string refusal{};
    /// Capped, but not among what berth's queues count.
    std::vector<std::string> uncounted{};
  };

  void add(const VolcanoQueue& object, std::optional<QueueId> parent,
           std::string_view gpu_resource);
  void settle_amounts();

  Queues queues_;
  IdVector<QueueId, Limits> limits_;
  IdVector<QueueId, std::size_t> children_;
  std::map<std::string, QueueId, std::less<>> ids_;
};

}  // namespace berth::kube
