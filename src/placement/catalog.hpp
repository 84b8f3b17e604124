#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "berth/model/demand.hpp"

namespace berth {

class Chooser;
struct Terms;

enum class PoolId : std::uint32_t {};
enum class KindId : std::uint32_t {};
enum class NeedId : std::uint32_t {};
enum class AskId : std::uint32_t {};

/// Nodes with the same GPU memory that no constraint seen so far tells apart.
struct Pool {
  /// Stands for all of them.
  NodeId sample{};
};

/// Nodes of one pool with the same links and all but the same capacity: machines of one model often
/// report a few KiB more or less. They are priced alike, and each is still filled to its own limit.
struct Kind {
  PoolId pool{};
  int gpus = 0;
  /// No node of the kind has less.
  Resources capacity{};
  int nodes = 0;
  /// Stands for all of them.
  NodeId sample{};
  /// Null if the links are not known. Kinds with the same links share one.
  Chooser* chooser = nullptr;
  /// Its links differ, so that which GPUs are free is part of a node's state. Never so for a node
  /// of more than `kMostGpusInSet`.
  bool irregular = false;
  /// Those of its nodes that have more than `capacity`.
  std::vector<NodeId> larger{};
};

/// The GPUs and constraint of a request, worked out for each pool.
struct Need {
  static constexpr Share kBarred = Share::unlimited();

  NeedId id{};
  /// Equal for needs with equal constraints.
  std::size_t constraint = 0;
  int gpus = 0;
  Bytes gpu_memory{};
  /// Taken of each device, or `kBarred` where the pool is not allowed.
  IdVector<PoolId, Share> share{};
  Share least_share{};
  /// Its constraint has one, for which pools stand.
  bool has_node_set = false;
};

/// A request in the form that the hot path reads.
struct Ask {
  AskId id{};
  const Need* need = nullptr;
  Resources resources{};
  /// This ask itself or, once the catalog holds very many, one with up to a ninth less CPU and
  /// memory that it shares with others.
  const Ask* rounded = nullptr;
  /// Null in the catalog's own asks. One with terms has the id, and so the caches, of one without.
  Terms* terms = nullptr;

  int gpus() const { return need->gpus; }
  Share share(PoolId pool) const { return need->share[pool]; }
};

/// A `Role`, with its request in that form.
struct Crew {
  const Ask* ask = nullptr;
  int workers = 0;
  int elastic = 0;
  Grouping groups{};
  /// Keeps it to nodes with the GPU model and links of this one. Only `tiers/` sets it.
  std::optional<NodeId> built_like{};
};

/// What does not change as jobs come and go: the kinds of node and the distinct requests.
///
/// Constraints are evaluated here and nowhere else. A new one splits the pools that it cuts across,
/// so "may this worker use that node" is one array read from then on.
class Catalog {
 public:
  /// `cluster` must outlive the catalog.
  explicit Catalog(const Cluster& cluster);
  ~Catalog();

  /// Equal requests give the same `Ask`, which stays valid as long as the catalog. If the number
  /// of pools grows, kinds have been numbered anew.
  /// Of its node set it heeds only one that `has_pools_for`, and of its rules, devices and
  /// preferences none.
  const Ask& ask(const Request& request);
  /// Whether pools stand for this set, or will. The answer for a set never changes.
  bool has_pools_for(const Shared<NodeSet>& nodes);

  /// What any cluster would make of the ask: its GPUs, CPU, memory, models and labels.
  Request portable(const Ask& ask) const;

  const Cluster& cluster() const { return cluster_; }
  const IdVector<PoolId, Pool>& pools() const { return pools_; }
  const IdVector<KindId, Kind>& kinds() const { return kinds_; }
  const IdVector<NodeId, KindId>& kind_of() const { return kind_of_; }

 private:
  struct Lookup;

  const Need& need(Request request);
  Ask& intern(const Need& need, const Resources& resources);
  template <class Key>
  bool split_pools(Key key);
  void sort_into_kinds();
  void work_out(const Request& request, Need& need) const;

  const Cluster& cluster_;
  IdVector<PoolId, Pool> pools_;
  IdVector<KindId, Kind> kinds_;
  IdVector<NodeId, PoolId> pool_of_;
  IdVector<NodeId, KindId> kind_of_;
  /// The `capacity` of each node's kind.
  IdVector<NodeId, Resources> nominal_;
  std::deque<Need> needs_;
  std::deque<Ask> asks_;
  std::unique_ptr<Lookup> lookup_;
};

}  // namespace berth
