#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include <absl/container/inlined_vector.h>

#include "berth/placement/catalog.hpp"
#include "berth/topology/gpu_list.hpp"

namespace berth {

/// The devices that a worker has by name.
struct Outfit {
  Grants grants{};
  /// What they take of each GPU among them.
  absl::InlinedVector<std::pair<std::uint16_t, Share>, 1> shares{};
};

/// Where one worker sits.
struct Seat {
  NodeId node{};
  const Ask* ask = nullptr;
  /// Taken of each of `gpus` of which its outfit says nothing.
  Share share{};
  /// In ring order, where the policy minds links.
  GpuList gpus{};
  /// Null for most.
  std::shared_ptr<const Outfit> outfit{};

  /// Null unless its outfit speaks of that GPU.
  const Share* granted(std::uint16_t gpu) const {
    if (!outfit) return nullptr;
    const auto* found =
        std::ranges::find(outfit->shares, gpu, [](const auto& entry) { return entry.first; });
    return found == outfit->shares.end() ? nullptr : &found->second;
  }
  /// `gpu` is one of `gpus`.
  Share share_of(std::uint16_t gpu) const {
    const Share* const its = granted(gpu);
    return its ? *its : share;
  }
  Share gpu_volume() const {
    if (!outfit) return static_cast<std::int64_t>(gpus.size()) * share;
    Share volume;
    for (const auto gpu : gpus) volume += share_of(gpu);
    return volume;
  }
  bool operator==(const Seat&) const = default;
};

/// A seat for each of a job's workers, in the order of its roles.
using Placement = absl::InlinedVector<Seat, 1>;

}  // namespace berth
