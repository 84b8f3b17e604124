#include "berth/placement/rules/choice.hpp"

#include <algorithm>
#include <array>

namespace berth {
namespace {

/// The best of the nodes offered that admit a worker: by its devices, then cost, liking and
/// position.
class Shortlist {
 public:
  Shortlist(const Terms& terms, std::optional<double> only_cost)
      : terms_(terms), most_liking_(terms.most_liking()), only_cost_(only_cost) {}

  /// The nodes are in the cluster's order.
  template <class Nodes>
  void offer(double cost, const Nodes& nodes) {
    if (cost != only_cost_.value_or(cost) || (best_ && best_->fallbacks == 0 && cost > best_->cost))
      return;
    for (const NodeId node : nodes) {
      const std::int64_t liking = terms_.liking(node);
      Entry entry{0, cost, -liking, node};
      if (!best_ || entry < *best_) {
        if (!terms_.admits(node)) continue;
        entry.fallbacks = terms_.fallbacks_on(node);
        best_ = std::min(best_.value_or(entry), entry);
        if (entry.fallbacks > 0) continue;
      }
      if (liking == most_liking_) return;
    }
  }

  std::optional<NodeId> best() const { return best_ ? std::optional(best_->node) : std::nullopt; }

 private:
  struct Entry {
    int fallbacks;
    double cost;
    std::int64_t dislike;
    NodeId node;

    auto operator<=>(const Entry&) const = default;
  };

  const Terms& terms_;
  std::int64_t most_liking_;
  std::optional<double> only_cost_;
  std::optional<Entry> best_;
};

}  // namespace

std::optional<NodeId> choose_by_terms(const Ledger& ledger, Ranking& ranking, Policy& policy,
                                      const Ask& ask, NodeId usual) {
  const Terms& terms = *ask.terms;
  const bool is_admitted = terms.admits(usual) && terms.fallbacks_on(usual) == 0;
  if (is_admitted && terms.liking(usual) == terms.most_liking()) return usual;

  const Index& index = ledger.index();
  const auto cost_of = [&](NodeId node) { return policy.cost(index.cohort_of(node), ask); };
  Shortlist shortlist(terms, is_admitted ? std::optional(cost_of(usual)) : std::nullopt);
  if (terms.nodes && terms.nodes->size() <= index.cohort_count()) {
    terms.nodes->for_each([&](NodeId node) {
      if (takes(ledger, node, ask)) shortlist.offer(cost_of(node), std::array{node});
    });
  } else {
    ranking.for_each_offer(ask, [&](double cost, const Cohort& cohort) {
      if (cohort.state.is_open_to(ask)) shortlist.offer(cost, cohort.nodes);
    });
  }
  const std::optional<NodeId> node = shortlist.best();
  return is_admitted && (!node || terms.liking(*node) <= terms.liking(usual)) ? usual : node;
}

bool takes(const Ledger& ledger, NodeId node, const Ask& ask) {
  return ledger.index().cohort_of(node).state.is_open_to(ask) && admits(ask, node);
}

std::int64_t most_workers(const Ledger& ledger, NodeId node, const Ask& ask) {
  const NodeState& state = ledger.index().cohort_of(node).state;
  const std::int64_t room = state.fenced ? 0 : state.room_for(ask, kEndlessRoom);
  return ask.terms ? ask.terms->most_on(node, room) : room;
}

std::vector<NodeId> allowed_nodes(const Ledger& ledger, const Network& network, const Ask& ask,
                                  DomainId scope) {
  const NodeSet* set = ask.terms != nullptr && ask.terms->nodes ? &*ask.terms->nodes : nullptr;
  std::vector<NodeId> nodes;
  const auto consider = [&](NodeId node) {
    const NodeState& state = ledger.index().cohort_of(node).state;
    if (!state.fenced && ask.share(state.pool) != Need::kBarred) nodes.push_back(node);
  };
  if (set != nullptr && scope == network.root()) {
    set->for_each(consider);
    return nodes;
  }
  for (const NodeId node : network.nodes(scope)) {
    if (set == nullptr || set->contains(node)) consider(node);
  }
  return nodes;
}

std::vector<Patch> patches(const Ledger& ledger, std::span<const NodeId> nodes, const Ask& ask,
                           absl::FunctionRef<int(NodeId)> domain_of) {
  std::vector<Patch> all;
  absl::flat_hash_map<int, std::size_t> positions;
  for (const NodeId node : nodes) {
    const int domain = domain_of(node);
    if (domain == Partition::kOutside) continue;
    const auto [position, is_new] = positions.try_emplace(domain, all.size());
    Patch& patch = is_new ? all.emplace_back() : all[position->second];
    patch.room += most_workers(ledger, node, ask);
    patch.nodes.push_back(node);
  }
  std::ranges::stable_sort(all, {}, &Patch::room);
  return all;
}

}  // namespace berth
