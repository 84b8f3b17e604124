#include "berth/placement/catalog.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

/// Twice as many as the most varied published trace has.
constexpr std::size_t kExactAsks = 1024;
/// In binary, for the asks after those.
constexpr int kRoundedDigits = 4;
/// A node set that splits pools is priced by the policy and costs nothing for each decision, but
/// takes a pass over all nodes and makes every price list longer. So only so many do, while the
/// pools are so few, and none so small that its nodes are quickly tried one by one.
constexpr std::size_t kMostPooledSets = 64;
constexpr std::size_t kMostPoolsToSplit = 64;
constexpr std::size_t kLeastPooledNodes = 4;
/// Amounts that differ by no more than one part in so many are of one kind. That is far less than a
/// memory module, and far more than firmware and kernels set aside on one machine and not the next.
constexpr std::int64_t kPartsOfOneKind = 1024;

/// Lowers `part(capacity)` of each to the least of the amounts that are nearly the same.
template <class Part>
void level_down(IdVector<NodeId, Resources>& capacities, Part part) {
  std::vector<std::int64_t*> amounts;
  amounts.reserve(capacities.size());
  for (Resources& capacity : capacities) amounts.push_back(&part(capacity).count);
  std::ranges::sort(amounts, {}, [](const std::int64_t* amount) { return *amount; });
  for (std::size_t i = 1; i < amounts.size(); ++i) {
    const std::int64_t least = *amounts[i - 1];
    if (*amounts[i] - least <= least / kPartsOfOneKind) *amounts[i] = least;
  }
}

IdVector<NodeId, Resources> nominal_capacities(const Cluster& cluster) {
  IdVector<NodeId, Resources> capacities;
  for (const Node& node : cluster.nodes) capacities.add(node.capacity);
  level_down(capacities, [](Resources& it) -> Bytes& { return it.memory; });
  for (std::size_t i = 0; i < cluster.resource_names.size(); ++i) {
    level_down(capacities, [i](Resources& it) -> Count& { return it.named.at(i); });
  }
  return capacities;
}

bool allows(const Constraint& constraint, const Cluster& cluster, NodeId node) {
  return (!constraint.nodes || constraint.nodes->contains(node)) &&
         constraint.allows(cluster[node]);
}

auto all_but_name(const LinkGraph& graph) {
  return std::tie(graph.links, graph.switched, graph.numa_nodes, graph.nics);
}

}  // namespace

struct Catalog::Lookup {
  Chooser* chooser_for(const LinkGraph* graph) {
    if (!graph) return nullptr;
    Chooser*& found = chooser_of[graph];
    if (found) return found;
    const auto same = std::ranges::find(choosers, all_but_name(*graph),
                                        [](const Chooser& it) { return all_but_name(it.graph()); });
    return found = same != choosers.end() ? &*same : &choosers.emplace_back(*graph);
  }

  std::deque<Chooser> choosers;
  absl::flat_hash_map<const LinkGraph*, Chooser*> chooser_of;
  absl::flat_hash_map<Request, Need*> needs;
  absl::flat_hash_map<std::pair<NeedId, Resources>, Ask*> asks;
  absl::flat_hash_map<Constraint, std::size_t> constraints;
  absl::flat_hash_set<Shared<NodeSet>> pooled_sets;
  IdVector<NeedId, Request> requests;
};

/// Parts the nodes of each pool by `key(node)`, and says whether that made any new pool. The first
/// part keeps the pool's id.
template <class Key>
bool Catalog::split_pools(Key key) {
  const std::size_t before = pools_.size();
  std::vector<bool> is_claimed(before);
  absl::flat_hash_map<std::pair<PoolId, std::int64_t>, PoolId> parts;
  for (const NodeId id : pool_of_.ids()) {
    const PoolId pool = pool_of_[id];
    const auto [part, is_new] = parts.try_emplace({pool, key(id)}, pool);
    if (is_new && is_claimed[index_of(pool)]) {
      part->second = pools_.add({id});
      for (Need& need : needs_) need.share.add(need.share[pool]);
    }
    is_claimed[index_of(pool)] = true;
    pool_of_[id] = part->second;
  }
  return pools_.size() != before;
}

Catalog::Catalog(const Cluster& cluster)
    : cluster_(cluster),
      pools_(cluster.nodes.empty() ? 0 : 1),
      pool_of_(cluster.nodes.size()),
      kind_of_(cluster.nodes.size()),
      nominal_(nominal_capacities(cluster)),
      lookup_(std::make_unique<Lookup>()) {
  split_pools([&](NodeId node) { return cluster[node].gpu_memory.count; });
  sort_into_kinds();
}

Catalog::~Catalog() = default;

const Ask& Catalog::ask(const Request& request) {
  const std::size_t known = asks_.size();
  Ask& ask = intern(need(request), request.resources);
  if (asks_.size() > known && known >= kExactAsks) {
    ask.rounded = &intern(*ask.need, request.resources.rounded_down(kRoundedDigits));
  }
  return ask;
}

Request Catalog::portable(const Ask& ask) const {
  Request request = lookup_->requests[ask.need->id];
  request.resources = {ask.resources.cpu, ask.resources.memory};
  request.constraint.nodes = {};
  return request;
}

bool Catalog::has_pools_for(const Shared<NodeSet>& nodes) {
  auto& pooled = lookup_->pooled_sets;
  if (nodes->size() >= kLeastPooledNodes && pooled.size() < kMostPooledSets &&
      pools_.size() < kMostPoolsToSplit) {
    pooled.insert(nodes);
  }
  return pooled.contains(nodes);
}

Ask& Catalog::intern(const Need& need, const Resources& resources) {
  const auto [entry, is_new] = lookup_->asks.try_emplace({need.id, resources});
  if (is_new) {
    entry->second = &asks_.emplace_back(static_cast<AskId>(asks_.size()), &need, resources);
    entry->second->rounded = entry->second;
  }
  return *entry->second;
}

const Need& Catalog::need(Request request) {
  request.resources = {};
  request.rules = {};
  request.devices = {};
  request.constraint.preferred.clear();
  if (auto& nodes = request.constraint.nodes; nodes && !has_pools_for(nodes)) nodes = {};
  if (const auto known = lookup_->needs.find(request); known != lookup_->needs.end()) {
    return *known->second;
  }
  const auto [constraint, is_new] =
      lookup_->constraints.try_emplace(request.constraint, lookup_->constraints.size());
  if (is_new && split_pools([&](NodeId node) {
        return allows(request.constraint, cluster_, node) ? 1 : 0;
      })) {
    sort_into_kinds();
  }
  Need& added = needs_.emplace_back(static_cast<NeedId>(needs_.size()), constraint->second,
                                    request.gpus, request.gpu_memory);
  added.has_node_set = static_cast<bool>(request.constraint.nodes);
  work_out(request, added);
  lookup_->requests.add(request);
  lookup_->needs.emplace(std::move(request), &added);
  return added;
}

void Catalog::sort_into_kinds() {
  absl::flat_hash_map<std::tuple<PoolId, int, Resources, Chooser*>, KindId> known;
  kinds_.clear();
  for (const NodeId id : kind_of_.ids()) {
    const Node& node = cluster_[id];
    Chooser* chooser = lookup_->chooser_for(node.links.get());
    const auto [kind, is_new] = known.try_emplace({pool_of_[id], node.gpus, nominal_[id], chooser});
    if (is_new) {
      const bool irregular =
          chooser != nullptr && node.gpus <= kMostGpusInSet && chooser->is_irregular();
      kind->second = kinds_.add({pool_of_[id], node.gpus, nominal_[id], 0, id, chooser, irregular});
    }
    kind_of_[id] = kind->second;
    ++kinds_[kind->second].nodes;
    if (node.capacity != nominal_[id]) kinds_[kind->second].larger.push_back(id);
  }
}

void Catalog::work_out(const Request& request, Need& need) const {
  for (const Pool& pool : pools_) {
    const Node& node = cluster_[pool.sample];
    need.share.add(allows(request.constraint, cluster_, pool.sample)
                       ? request.share_of(node.gpu_memory).value_or(Need::kBarred)
                       : Need::kBarred);
  }
  need.least_share = need.share.empty() ? Need::kBarred : std::ranges::min(need.share);
}

}  // namespace berth
