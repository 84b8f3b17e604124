#pragma once

// Finding nodes for an ask that has `Terms`.

#include <optional>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "berth/placement/ranking.hpp"
#include "berth/placement/rules/terms.hpp"
#include "berth/topology/network.hpp"

namespace berth {

/// Where a worker goes that would go to `usual` but for its terms: there, or to a node of the same
/// cost that it likes better; and if it is not admitted there, to the cheapest node that admits it.
/// A node with the devices that it would rather have comes before any without.
std::optional<NodeId> choose_by_terms(const Ledger& ledger, Ranking& ranking, Policy& policy,
                                      const Ask& ask, NodeId usual);

/// Whether the node is unfenced, has room for the worker and admits it.
bool takes(const Ledger& ledger, NodeId node, const Ask& ask);

/// No more than so many such workers could join the node.
std::int64_t most_workers(const Ledger& ledger, NodeId node, const Ask& ask);

/// The unfenced nodes of `scope` that the ask's constraint allows.
std::vector<NodeId> allowed_nodes(const Ledger& ledger, const Network& network, const Ask& ask,
                                  DomainId scope);

/// Some nodes of one domain.
struct Patch {
  /// The sum of `most_workers`.
  std::int64_t room = 0;
  std::vector<NodeId> nodes{};
};

/// Parts `nodes` by their domains, the least room first. Those outside any are left out.
std::vector<Patch> patches(const Ledger& ledger, std::span<const NodeId> nodes, const Ask& ask,
                           absl::FunctionRef<int(NodeId)> domain_of);

}  // namespace berth
