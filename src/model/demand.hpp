#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "berth/model/rules.hpp"

namespace berth {

/// Which nodes a worker may use, whatever is free on them.
struct Constraint {
  /// Any one of these GPU models, in any letter case. Empty allows all.
  std::vector<std::string> gpu_models{};
  /// All of these labels.
  Labels selector{};
  /// Only these, as a driver has worked them out. Nothing allows all.
  Shared<NodeSet> nodes{};
  std::vector<Preference> preferred{};

  /// By its model and labels; `nodes` is not read.
  bool allows(const Node& node) const;
  bool operator==(const Constraint&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Constraint& c) {
    return Hash::combine(std::move(hash), c.gpu_models, c.selector, c.nodes, c.preferred);
  }
};

/// What one worker needs, all on one node.
struct Request {
  /// Devices. Zero for a CPU-only worker.
  int gpus = 0;
  /// Of each device. Under `kWholeGpu` only when `gpus` is 1; zero when `gpus` is 0, or when
  /// `gpu_memory` alone sizes the share.
  Share share{};
  /// Of each device. It enlarges `share` where it has to, and rules out smaller devices.
  Bytes gpu_memory{};
  Resources resources{};
  Constraint constraint{};
  Shared<Rules> rules{};
  Shared<DeviceOrder> devices{};

  /// The share taken of each device that has `device_memory` (zero: not known), or nothing if
  /// such a device cannot serve this request.
  std::optional<Share> share_of(Bytes device_memory) const;
  bool operator==(const Request&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Request& r) {
    return Hash::combine(std::move(hash), r.gpus, r.share, r.gpu_memory, r.resources, r.constraint,
                         r.rules, r.devices);
  }
};

/// How close together some workers are to be. Each is a level of the cluster, below the top.
struct Closeness {
  /// They wait until one domain of this level has room for them all.
  std::optional<int> require{};
  /// They keep to as few domains of this level as they can, and wait little for that.
  std::optional<int> prefer{};

  bool operator==(const Closeness&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Closeness& c) {
    return Hash::combine(std::move(hash), c.require, c.prefer);
  }
};

/// Parts a role's workers into sub-groups of consecutive ranks.
struct Grouping {
  /// It divides both the role's fewest workers and its elastic ones.
  int size = 1;
  /// Of each group.
  Closeness closeness{};

  bool operator==(const Grouping&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Grouping& g) {
    return Hash::combine(std::move(hash), g.size, g.closeness);
  }
};

/// Workers that are alike.
struct Role {
  /// The fewest that the job can run with.
  int workers = 1;
  Request request{};
  /// How many more it can use. A driver submits each group of these as a member of the gang.
  int elastic = 0;
  Grouping groups{};

  bool operator==(const Role&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Role& role) {
    return Hash::combine(std::move(hash), role.workers, role.request, role.elastic, role.groups);
  }
};

/// All that a job needs: its workers start together or not at all.
struct Demand {
  /// They are placed in order, so the largest workers come first.
  std::vector<Role> roles{};
  /// Of all the workers, elastic ones too.
  Closeness closeness{};

  /// A job of so many like workers.
  static Demand of(int workers, Request request) { return {{{workers, std::move(request)}}}; }

  bool operator==(const Demand&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Demand& demand) {
    return Hash::combine(std::move(hash), demand.roles, demand.closeness);
  }
};

/// The GPU capacity that `demand` takes on devices of `device_memory`.
Share gpu_volume(const Demand& demand, Bytes device_memory);

}  // namespace berth
