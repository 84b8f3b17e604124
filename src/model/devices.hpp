#pragma once

// Devices that are handed out by name: GPUs that a worker chooses among or shares by several
// measures, partitions of GPUs, network cards and the like. A worker that takes any whole GPUs of
// its node needs none of this.

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "berth/model/ids.hpp"
#include "berth/model/shared.hpp"
#include "berth/model/units.hpp"

namespace berth {

/// A device's position in its cluster.
enum class DeviceId : std::uint32_t {};

struct Device {
  /// If it is one of its node's GPUs, which. No other node has it then.
  std::optional<std::uint16_t> gpu{};
  /// What those who share it may take in all, in the driver's own units. Once any is used up,
  /// nobody joins them. The part of a GPU that a portion stands for goes by the first.
  std::vector<std::int64_t> capacities{};
};

/// What is taken of one device.
struct Portion {
  enum class Kind : std::uint8_t {
    kWhole,
    kPart,
    /// Access that neither waits for others nor keeps them out.
    kNothing,
  };

  Kind kind = Kind::kWhole;
  /// Of a part: so much of each of the device's capacities.
  std::vector<std::int64_t> amounts{};

  /// If the device is a GPU, what this takes of it.
  Share share_of(const Device& device) const;
  auto operator<=>(const Portion&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Portion& p) {
    return Hash::combine(std::move(hash), p.kind, p.amounts);
  }
};

/// A small number for each device, such as which of some values it has. Zero stands for none.
using DeviceTable = std::vector<std::uint32_t>;

/// So many distinct devices out of some.
struct DeviceChoice {
  /// For each device that will do, one more than the place in `portions` of what is taken of it.
  Shared<DeviceTable> candidates{};
  std::vector<Portion> portions{};
  /// Nothing for all that the node has, which must be at least one.
  std::optional<int> count = 1;
  /// Places in `DeviceOrder::ties`.
  std::vector<std::size_t> ties{};

  /// Null if the device will not do.
  const Portion* portion_of(DeviceId device) const {
    const std::uint32_t place = (*candidates)[index_of(device)];
    return place == 0 ? nullptr : &portions[place - 1];
  }
  bool operator==(const DeviceChoice&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const DeviceChoice& c) {
    return Hash::combine(std::move(hash), c.candidates, c.portions, c.count.value_or(0), c.ties);
  }
};

/// Each device of the choices that name it must have a value, and all the same or all different.
struct DeviceTie {
  Shared<DeviceTable> values{};
  bool is_distinct = false;

  bool operator==(const DeviceTie&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const DeviceTie& t) {
    return Hash::combine(std::move(hash), t.values, t.is_distinct);
  }
};

/// All the devices that one worker needs. The `gpus` and `share` of its request must be no more
/// than any way of filling the order takes, or be for GPUs of which the order does not speak.
struct DeviceOrder {
  /// One choice of each item is filled: the first with which the later items can be too.
  std::vector<std::vector<DeviceChoice>> items{};
  std::vector<DeviceTie> ties{};
  /// The most GPU that it may take, which is what counts against a quota.
  Share most_gpu{};

  bool operator==(const DeviceOrder&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const DeviceOrder& o) {
    return Hash::combine(std::move(hash), o.items, o.ties, o.most_gpu);
  }
};

/// What a worker has of one device.
struct Grant {
  DeviceId device{};
  Portion portion{};
  /// What it fills of the worker's order, if the engine chose it.
  std::uint16_t item = 0;
  std::uint16_t choice = 0;

  auto operator<=>(const Grant&) const = default;
};

using Grants = std::vector<Grant>;

}  // namespace berth
