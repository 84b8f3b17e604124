#include "berth/placement/explain.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/placement/rules/terms.hpp"

namespace berth {
namespace {

std::string_view lack(Obstacle obstacle, const Crew& crew) {
  switch (obstacle) {
    case Obstacle::kConstraint:
      return crew.ask->need->has_node_set || (crew.ask->terms != nullptr && crew.ask->terms->nodes)
                 ? "that it may not use"
                 : "of the wrong GPU model, GPU memory or labels";
    case Obstacle::kGpus:
      return "short of GPU";
    case Obstacle::kCpu:
      return "short of CPU";
    case Obstacle::kMemory:
      return "short of memory";
    case Obstacle::kNamedResource:
      return "short of ";
    case Obstacle::kPort:
      return "with its host port in use";
    case Obstacle::kAntiAffinity:
      return "ruled out by its anti-affinity";
    case Obstacle::kShunned:
      return "ruled out by another worker's anti-affinity";
    case Obstacle::kAffinity:
      return "ruled out by its affinity";
    case Obstacle::kSpread:
      return "ruled out by its topology spread";
    case Obstacle::kDevices:
      return "short of the devices that it asks for";
    case Obstacle::kNone:
      break;
  }
  return "with room";
}

/// Null unless the crew has a node set that pools do not stand for.
const NodeSet* own_nodes(const Crew& crew) {
  const Terms* terms = crew.ask->terms;
  return terms != nullptr && terms->nodes ? &*terms->nodes : nullptr;
}

/// What each node can do for one crew.
class Census {
 public:
  Census(const Cluster& cluster, const Crew& crew) : cluster_(cluster), crew_(crew) {}

  void count(const NodeState& state, std::int64_t nodes) {
    const Obstacle obstacle = state.obstacle_to(*crew_.ask);
    if (state.fenced && obstacle == Obstacle::kNone) {
      fenced_ += nodes;
      return;
    }
    std::string_view resource;
    if (obstacle == Obstacle::kNamedResource) {
      resource = cluster_.resource_names.at(first_short(state.free, crew_.ask->resources));
    }
    nodes_[{obstacle, resource}] += nodes;
    room_ += nodes * state.room_for(*crew_.ask, crew_.workers);
  }

  void refuse(Obstacle obstacle, std::int64_t nodes) {
    if (nodes > 0) nodes_[{obstacle, {}}] += nodes;
  }
  void count_seated(int workers) { room_ += workers; }

  const Crew& crew() const { return crew_; }
  bool is_short() const { return room_ < crew_.workers; }

  std::string words() const {
    std::vector<std::string> parts;
    parts.reserve(nodes_.size());
    for (const auto& [cause, nodes] : nodes_) {
      parts.push_back(
          fmt::format("{} {}{}", counted(nodes, "node"), lack(cause.first, crew_), cause.second));
    }
    if (fenced_ > 0) parts.push_back(counted(fenced_, "node") + " reserved");
    if (crew_.workers == 1) return fmt::format("{}", fmt::join(parts, ", "));
    return fmt::format("room for {} of {} ({})", room_, counted(crew_.workers, "worker"),
                       fmt::join(parts, ", "));
  }

 private:
  const Cluster& cluster_;
  Crew crew_;
  /// By obstacle and, for a named resource, its name.
  std::map<std::pair<Obstacle, std::string_view>, std::int64_t> nodes_;
  std::int64_t fenced_ = 0;
  std::int64_t room_ = 0;
};

template <class CountNodes>
std::string explain_shortage(const Cluster& cluster, std::span<const Crew> crews,
                             CountNodes count_nodes) {
  if (cluster.nodes.empty()) return "the cluster has no nodes";
  for (const Crew& crew : crews) {
    Census census(cluster, crew);
    count_nodes(census);
    if (census.is_short()) return census.words();
  }
  return "room for each kind of worker, but not for all together";
}

/// Calls `visit(state, nodes)` for the crew's own nodes or else all, as they would be with nothing
/// on them, while it returns true.
template <class Visit>
void for_each_empty(const Catalog& catalog, const Crew& crew, Visit visit) {
  const auto visit_one = [&](NodeId node) {
    NodeState state = empty_state(catalog.kinds()[catalog.kind_of()[node]]);
    state.free = catalog.cluster()[node].capacity;
    return visit(state, 1);
  };
  bool goes_on = true;
  if (const NodeSet* nodes = own_nodes(crew)) {
    nodes->for_each([&](NodeId node) { goes_on = goes_on && visit_one(node); });
    return;
  }
  for (auto kind = catalog.kinds().begin(); kind != catalog.kinds().end() && goes_on; ++kind) {
    const NodeState least = empty_state(*kind);
    // What rules out the least node before its memory is read rules out the rest.
    const Obstacle obstacle = least.obstacle_to(*crew.ask);
    const bool are_alike = obstacle != Obstacle::kNone && obstacle < Obstacle::kMemory;
    const std::span<const NodeId> others =
        std::span(kind->larger).first(are_alike ? 0 : kind->larger.size());
    const std::int64_t nodes = kind->nodes - std::ssize(others);
    goes_on = (nodes == 0 || visit(least, nodes)) && std::ranges::all_of(others, visit_one);
  }
}

}  // namespace

std::int64_t room_when_empty(const Catalog& catalog, const Crew& crew) {
  std::int64_t room = 0;
  for_each_empty(catalog, crew, [&](const NodeState& state, std::int64_t nodes) {
    room += nodes * state.room_for(*crew.ask, crew.workers);
    return room < crew.workers;
  });
  return std::min<std::int64_t>(room, crew.workers);
}

std::string explain_never(const Catalog& catalog, std::span<const Crew> crews) {
  return explain_shortage(catalog.cluster(), crews, [&](Census& census) {
    if (const NodeSet* nodes = own_nodes(census.crew())) {
      census.refuse(Obstacle::kConstraint, std::ssize(catalog.kind_of()) - std::ssize(*nodes));
    }
    for_each_empty(catalog, census.crew(), [&](const NodeState& state, std::int64_t nodes) {
      census.count(state, nodes);
      return true;
    });
  });
}

std::string explain_wait(const Ledger& ledger, std::span<const Crew> crews) {
  return explain_shortage(ledger.catalog().cluster(), crews, [&](Census& census) {
    ledger.index().for_each([&](const Cohort& c) { census.count(c.state, c.size()); });
  });
}

std::string explain_refusal(const Ledger& ledger, const Crew& crew, int seated) {
  Census census(ledger.catalog().cluster(), crew);
  census.count_seated(seated);
  const Terms* terms = crew.ask->terms;
  for (const NodeId node : ledger.catalog().kind_of().ids()) {
    const NodeState& state = ledger.index().cohort_of(node).state;
    const Obstacle rule = terms ? terms->obstacle_on(node) : Obstacle::kNone;
    const bool has_room = state.obstacle_to(*crew.ask) == Obstacle::kNone;
    if (rule == Obstacle::kConstraint || (rule != Obstacle::kNone && has_room)) {
      census.refuse(rule, 1);
    } else {
      census.count(state, 1);
    }
  }
  return census.words();
}

std::string explain_choice(const Ledger& ledger, Policy& policy, const Ask& ask, NodeId node) {
  const Cluster& cluster = ledger.catalog().cluster();
  const Cohort& chosen = ledger.index().cohort_of(node);
  std::int64_t fitting = 0;
  std::optional<std::pair<double, NodeId>> rival;
  ledger.index().for_each_fit(ask, 0, [&](const Cohort& cohort, NodeId first, Stamp) {
    fitting += cohort.size();
    if (cohort.id == chosen.id) return;
    const std::pair offer(policy.cost(cohort, ask), first);
    rival = std::min(rival.value_or(offer), offer);
  });

  std::string text = fmt::format("{}: {}; room on {}", cluster[node].name,
                                 policy.describe_cost(chosen, ask), counted(fitting, "node"));
  if (chosen.size() > 1) text += fmt::format(", {} just like this one", chosen.size() - 1);
  if (rival) {
    text += fmt::format("; next best {}: {}", cluster[rival->second].name,
                        policy.describe_cost(ledger.index().cohort_of(rival->second), ask));
  }
  return text;
}

}  // namespace berth
