#pragma once

#include <cstdint>
#include <vector>

#include "berth/placement/seat.hpp"

namespace berth {

/// What is in use of each of the cluster's devices. Like the ledger that owns it, it records and
/// never refuses.
class Inventory {
 public:
  /// `cluster` must outlive it.
  explicit Inventory(const Cluster& cluster);

  /// `sign` is -1 to take the seat and +1 to give it back. GPUs count whether or not it has them by
  /// name.
  void add(const Seat& seat, int sign) {
    if (!uses_.empty()) count(seat, -sign);
  }

  const Cluster& cluster() const { return cluster_; }
  /// The device that is this GPU of the node. Nothing if the node's GPUs have no names.
  std::optional<DeviceId> device_of(NodeId node, std::uint16_t gpu) const;
  /// How many have it, whole or in part.
  int users(DeviceId device) const { return uses_[device].wholes + uses_[device].parts; }
  /// Whether more is taken of any of the seat's own devices than there is.
  bool is_oversold(const Seat& seat) const;

  /// What is taken of one device.
  struct Use {
    int wholes = 0;
    int parts = 0;
    absl::InlinedVector<std::int64_t, 3> amounts{};

    void add(const Portion& portion, int times);
    bool has_room_for(const Portion& portion, const Device& device) const;
  };
  const Use& use(DeviceId device) const { return uses_[device]; }

 private:
  void count(const Seat& seat, int times);

  const Cluster& cluster_;
  IdVector<DeviceId, Use> uses_;
  IdVector<NodeId, std::vector<DeviceId>> gpus_;
};

}  // namespace berth
