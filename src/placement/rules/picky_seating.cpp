#include "berth/placement/rules/picky_seating.hpp"

#include <algorithm>
#include <numeric>

#include "berth/placement/seating.hpp"
#include "berth/placement/tiers/ranks.hpp"

namespace berth {
namespace {

/// Each attempt after the first begins with a crew that found no room.
constexpr std::size_t kMostAttempts = 8;

int fallbacks_of(const Ask& ask, NodeId node) {
  return ask.terms ? ask.terms->fallbacks_on(node) : 0;
}

const Tally* founded_by(const Crew& crew) {
  return crew.ask->terms ? crew.ask->terms->founds() : nullptr;
}

}  // namespace

bool PickySeating::seat(DomainId domain, Placement& placement) {
  const std::span<const Crew> crews = gang_.crews;
  const auto suitable = [&](const Crew& crew, std::vector<NodeId> nodes) {
    std::erase_if(nodes, [&](NodeId node) {
      return !vacancies_.suits(crew, ledger_.index().cohort_of(node).state);
    });
    return nodes;
  };
  std::vector<std::vector<NodeId>> allowed;
  allowed.reserve(crews.size());
  for (const Crew& crew : crews) {
    allowed.push_back(suitable(crew, allowed_nodes(ledger_, network_, *crew.ask, domain)));
  }
  const auto founder = std::ranges::find_if(crews, founded_by);
  if (founder == crews.end()) {
    return seat_crews([&](std::size_t crew) { return std::span(allowed[crew]); }, placement);
  }

  // The first of a set that keeps together settles where the rest go, so each domain is tried.
  const Tally* set = founded_by(*founder);
  std::vector<bool> is_in_set;
  is_in_set.reserve(crews.size());
  for (const Crew& crew : crews) is_in_set.push_back(founded_by(crew) == set);
  const auto has_room = [&](const Patch& patch) {
    std::vector<NodeId> nodes;
    const auto nodes_for = [&](std::size_t crew) -> std::span<const NodeId> {
      if (!is_in_set[crew]) return allowed[crew];
      return nodes = suitable(crews[crew], patch.nodes);
    };
    return patch.room >= founder->workers && seat_crews(nodes_for, placement);
  };
  return std::ranges::any_of(patches(ledger_, network_.nodes(domain), *founder->ask,
                                     [set](NodeId node) { return set->domain_of(node); }),
                             has_room);
}

bool PickySeating::seat_crews(NodesFor nodes_for, Placement& placement) {
  std::vector<std::size_t> order(gang_.crews.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t attempt = 0; attempt < std::min(order.size(), kMostAttempts); ++attempt) {
    Ledger::Transaction transaction(ledger_);
    anchor_ = gang_.near.empty() ? std::nullopt : std::optional(gang_.near.front().node);
    std::vector<Placement> seats(order.size());
    // A crew that finds no room may yet find it beside a later one.
    std::vector<std::size_t> left = order;
    for (std::size_t before = 0; left.size() != before;) {
      before = left.size();
      for (const std::size_t crew : std::exchange(left, {})) {
        if (!seat_crew(gang_.crews[crew], nodes_for(crew), seats[crew])) left.push_back(crew);
      }
    }
    if (left.empty()) {
      transaction.commit();
      placement.clear();
      for (const Placement& some : seats)
        placement.insert(placement.end(), some.begin(), some.end());
      return true;
    }
    if (left.front() == order.front()) break;
    const auto stuck = std::ranges::find(order, left.front());
    std::rotate(order.begin(), stuck, stuck + 1);
  }
  return false;
}

bool PickySeating::seat_crew(const Crew& crew, std::span<const NodeId> nodes, Placement& taken) {
  const Ask& ask = *crew.ask;
  const std::optional<int> level = crew.groups.closeness.require;
  if (!level) return seat_workers(ask, crew.workers, nodes, taken);

  Ledger::Transaction transaction(ledger_);
  std::vector<Patch> parts = patches(ledger_, nodes, ask, [&](NodeId node) {
    return static_cast<int>(network_.domain_of(node, *level));
  });
  const int size = crew.groups.size;
  for (int seated = 0; seated < crew.workers; seated += size) {
    const auto part = std::ranges::find_if(parts, [&](const Patch& patch) {
      return patch.room >= size && seat_workers(ask, size, patch.nodes, taken);
    });
    if (part == parts.end()) {
      taken.clear();
      return false;
    }
    part->room -= size;
  }
  transaction.commit();
  return true;
}

bool PickySeating::seat_workers(const Ask& ask, int workers, std::span<const NodeId> nodes,
                                Placement& taken) {
  Ledger::Transaction transaction(ledger_);
  const std::size_t first = taken.size();
  std::vector<Offer> open = offers(ask, nodes);
  for (int worker = 0; worker < workers; ++worker) {
    Offer* best = nullptr;
    for (Offer& offer : open) {
      if (worker > 0 && leans(ask)) offer.dislike = -liking(ask, offer.node);
      if ((best == nullptr || offer < *best) && takes(ledger_, offer.node, ask)) best = &offer;
    }
    if (best == nullptr) {
      taken.resize(first);
      return false;
    }
    taken.push_back(take_seat(ledger_, best->node, ask, options_.policy));
    best->fallbacks = fallbacks_of(ask, best->node);
    if (most_workers(ledger_, best->node, ask) == 0) {
      *best = open.back();
      open.pop_back();
    } else if (gang_.closeness.prefer != 0) {
      best->cost = cost(ask, best->node);
    }
  }
  if (options_.gathers) {
    order_ranks(ledger_, network_, options_.policy, std::span(taken).subspan(first));
  }
  if (!anchor_ && !taken.empty()) anchor_ = taken.front().node;
  transaction.commit();
  return true;
}

std::vector<PickySeating::Offer> PickySeating::offers(const Ask& ask,
                                                      std::span<const NodeId> nodes) const {
  std::vector<Offer> all;
  absl::flat_hash_map<DomainId, std::int64_t> rooms;
  for (const NodeId node : nodes) {
    const std::int64_t room = most_workers(ledger_, node, ask);
    if (room == 0) continue;
    // A job that asks to be on few nodes takes the roomiest.
    const double its_cost =
        gang_.closeness.prefer == 0 ? -static_cast<double>(room) : cost(ask, node);
    Offer& offer = all.emplace_back();
    offer = {.fallbacks = fallbacks_of(ask, node),
             .cost = its_cost,
             .dislike = -liking(ask, node),
             .node = node};
    offer.tilts =
        options_.policy == nullptr && ask.terms != nullptr && ask.terms->tilts_spread_on(node);
    if (!options_.gathers) continue;
    offer.domain = network_.domain_of(node, 1);
    rooms[offer.domain] += room;
    if (offer.domain != network_.root()) rooms[network_.parent(offer.domain)] += room;
  }
  if (!options_.gathers) return all;
  for (Offer& offer : all) {
    offer.lack = -rooms[offer.domain];
    offer.wide_lack = -rooms[network_.parent(offer.domain)];
    if (!anchor_) continue;
    offer.distance = network_.level(
        network_.joining(network_.domain_of(offer.node), network_.domain_of(*anchor_)));
  }
  return all;
}

double PickySeating::cost(const Ask& ask, NodeId node) const {
  const Cohort& cohort = ledger_.index().cohort_of(node);
  return options_.policy ? options_.policy->cost(cohort, ask) : cohort.state.free_gpu().real();
}

}  // namespace berth
