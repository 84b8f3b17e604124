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
      return "short of a named resource";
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
  explicit Census(const Crew& crew) : crew_(crew) {}

  void count(const NodeState& state, std::int64_t nodes) {
    const Obstacle obstacle = state.obstacle_to(*crew_.ask);
    if (state.fenced && obstacle == Obstacle::kNone) {
      fenced_ += nodes;
      return;
    }
    nodes_[obstacle] += nodes;
    room_ += nodes * state.room_for(*crew_.ask, crew_.workers);
  }

  void refuse(Obstacle obstacle, std::int64_t nodes) {
    if (nodes > 0) nodes_[obstacle] += nodes;
  }
  void count_seated(int workers) { room_ += workers; }

  const Crew& crew() const { return crew_; }
  bool is_short() const { return room_ < crew_.workers; }

  std::string words() const {
    std::vector<std::string> parts;
    parts.reserve(nodes_.size());
    for (const auto& [obstacle, nodes] : nodes_) {
      parts.push_back(fmt::format("{} {}", counted(nodes, "node"), lack(obstacle, crew_)));
    }
    if (fenced_ > 0) parts.push_back(counted(fenced_, "node") + " reserved");
    if (crew_.workers == 1) return fmt::format("{}", fmt::join(parts, ", "));
    return fmt::format("room for {} of {} ({})", room_, counted(crew_.workers, "worker"),
                       fmt::join(parts, ", "));
  }

 private:
  Crew crew_;
  std::map<Obstacle, std::int64_t> nodes_;
  std::int64_t fenced_ = 0;
  std::int64_t room_ = 0;
};

template <class CountNodes>
std::string explain_shortage(std::span<const Crew> crews, CountNodes count_nodes) {
  for (const Crew& crew : crews) {
    Census census(crew);
    count_nodes(census);
    if (census.is_short()) return census.words();
  }
  return "room for each kind of worker, but not for all together";
}

}  // namespace

std::int64_t room_when_empty(const Catalog& catalog, const Crew& crew) {
  std::int64_t room = 0;
  if (const NodeSet* nodes = own_nodes(crew)) {
    nodes->for_each([&](NodeId node) {
      const Kind& kind = catalog.kinds()[catalog.kind_of()[node]];
      room += empty_state(kind).room_for(*crew.ask, crew.workers - room);
    });
    return room;
  }
  for (const Kind& kind : catalog.kinds()) {
    room += kind.nodes * empty_state(kind).room_for(*crew.ask, crew.workers);
    if (room >= crew.workers) return crew.workers;
  }
  return room;
}

std::string explain_never(const Catalog& catalog, std::span<const Crew> crews) {
  return explain_shortage(crews, [&](Census& census) {
    const NodeSet* nodes = own_nodes(census.crew());
    if (nodes == nullptr) {
      for (const Kind& kind : catalog.kinds()) census.count(empty_state(kind), kind.nodes);
      return;
    }
    census.refuse(Obstacle::kConstraint, std::ssize(catalog.kind_of()) - std::ssize(*nodes));
    nodes->for_each([&](NodeId node) {
      census.count(empty_state(catalog.kinds()[catalog.kind_of()[node]]), 1);
    });
  });
}

std::string explain_wait(const Ledger& ledger, std::span<const Crew> crews) {
  return explain_shortage(crews, [&](Census& census) {
    ledger.index().for_each([&](const Cohort& c) { census.count(c.state, c.size()); });
  });
}

std::string explain_refusal(const Ledger& ledger, const Crew& crew, int seated) {
  Census census(crew);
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
