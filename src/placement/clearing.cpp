#include "berth/placement/clearing.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <ranges>
#include <tuple>
#include <utility>

#include "berth/placement/rules/terms.hpp"
#include "berth/placement/seating.hpp"

namespace berth {

ClearingSearch::Trial::Trial(ClearingSearch& search)
    : search_(search),
      never_committed_(search.ledger_),
      first_leaver_(search.leavers_.size()),
      first_node_(search.site_.size()) {}

ClearingSearch::Trial::~Trial() {
  for (auto& leavers = search_.leavers_; leavers.size() > first_leaver_; leavers.pop_back()) {
    search_.tenancy_.set_lifted(leavers.back().first, false);
  }
  search_.site_.resize(first_node_);
}

double ClearingSearch::Trial::price() const {
  double total = 0;
  for (const auto& [job, price] : std::span(search_.leavers_).subspan(first_leaver_))
    total += price;
  return total;
}

Clearing ClearingSearch::Trial::clearing() const {
  Clearing clearing;
  for (const auto& [job, price] : std::span(search_.leavers_).subspan(first_leaver_)) {
    clearing.leavers.push_back(job);
  }
  const std::span nodes = std::span(search_.site_).subspan(first_node_);
  std::vector<NodeId>& site = clearing.site = {nodes.begin(), nodes.end()};
  std::ranges::sort(site);
  site.erase(std::ranges::unique(site).begin(), site.end());
  return clearing;
}

std::optional<Clearing> ClearingSearch::find(std::span<const Crew> crews, Price price) {
  const Trial trial(*this);
  const auto clear = [&](const Crew& crew) { return clear_for(crew, network_.root(), price); };
  return std::ranges::all_of(crews, clear) ? std::optional(trial.clearing()) : std::nullopt;
}

bool ClearingSearch::clear_for(Crew crew, DomainId scope, Price price) {
  if (is_picky(*crew.ask)) return clear_for_picky(crew, scope, price);
  seat_what_fits(crew, scope, network_.nodes(scope));
  if (crew.workers > 0) gather_bids(crew, scope, price);
  while (crew.workers > 0) {
    if (bids_.empty()) return false;
    std::ranges::pop_heap(bids_, std::greater{});
    const Bid best = bids_.back();
    bids_.pop_back();
    // The node may have changed since it bid, as when a gang that was also on it has left.
    std::optional<double> current = bid(best.node, crew, price);
    if (current && *current <= best.price) {
      let_leavers_go(price);
      seat_what_fits(crew, scope, nodes_);
      current = crew.workers > 0 ? bid(best.node, crew, price) : std::nullopt;
    }
    if (current) {
      bids_.push_back({*current, best.node});
      std::ranges::push_heap(bids_, std::greater{});
    }
  }
  return true;
}

void ClearingSearch::let_leavers_go(Price price) {
  nodes_.clear();
  for (const Occupant& occupant : occupants_) {
    if (!occupant.leaves) continue;
    leavers_.emplace_back(occupant.job, price(occupant.job).value_or(0));
    tenancy_.set_lifted(occupant.job, true);
    for (const Seat& seat : tenancy_.of(occupant.job)) {
      ledger_.give_back(seat);
      nodes_.push_back(seat.node);
    }
  }
}

void ClearingSearch::seat_what_fits(Crew& crew, DomainId scope, std::span<const NodeId> nodes) {
  const Ask& ask = *crew.ask;
  const auto has_room = [&](NodeId node) {
    return ledger_.index().cohort_of(node).state.is_open_to(ask) && network_.contains(scope, node);
  };
  for (auto node = nodes.begin(); crew.workers > 0; --crew.workers, ++effort_) {
    std::optional<Seat> seat;
    if (scope == network_.root()) {
      seat = take_tightest_seat(ledger_, ask);
    } else if (node = std::find_if(node, nodes.end(), has_room); node != nodes.end()) {
      seat = take_seat(ledger_, *node, ask, nullptr);
    }
    if (!seat) return;
    site_.push_back(seat->node);
  }
}

void ClearingSearch::gather_bids(const Crew& crew, DomainId scope, Price price) {
  bids_.clear();
  std::int64_t left_to_ask = kSpareNodes + 2 * std::int64_t{crew.workers};
  const auto ask = [&](NodeId node) {
    if (const std::optional<double> offer = bid(node, crew, price)) bids_.push_back({*offer, node});
    return --left_to_ask > 0 || std::ssize(bids_) < crew.workers;
  };
  const auto is_allowed = [&](const NodeState& node) {
    ++effort_;
    return !node.fenced && crew.ask->share(node.pool) != Need::kBarred;
  };
  if (scope == network_.root()) {
    ledger_.index().for_each_emptiest([&](const Cohort& cohort) {
      return !is_allowed(cohort.state) || std::ranges::all_of(cohort.nodes, ask);
    });
  } else {
    const auto state_of = [&](NodeId node) -> auto& {
      return ledger_.index().cohort_of(node).state;
    };
    nodes_.clear();
    std::ranges::copy_if(network_.nodes(scope), std::back_inserter(nodes_), is_allowed, state_of);
    if (std::ssize(nodes_) > left_to_ask) {
      std::ranges::stable_sort(nodes_, {}, [&](NodeId node) { return -state_of(node).whole; });
    }
    std::ignore = std::ranges::all_of(nodes_, ask);
  }
  std::ranges::make_heap(bids_, std::greater{});
}

std::optional<double> ClearingSearch::bid(NodeId node, const Crew& crew, Price price) {
  if (!list_occupants(node, crew, price)) return std::nullopt;
  if (const std::optional<double> all = evict_all_if_needed(node, *crew.ask)) return all;
  const std::optional<double> plain = evict_cheaply(node, *crew.ask, 1);
  if (!plain || !minds_links_ || crew.ask->gpus() < 2 || !ledger_.kind(node).irregular)
    return plain;
  return evict_for_links(node, *crew.ask, *plain);
}

template <class Test>
double ClearingSearch::shortfall_without(NodeId node, const Ask& ask, Test leaves) {
  room_ = ledger_.room(node);
  for (const Occupant& occupant : occupants_ | std::views::filter(leaves)) {
    for (const Seat* seat : occupant.seats) room_.add(*seat, +1);
  }
  return ledger_.shortfall(node, room_.gpus, ask.gpus());
}

/// Weighs the occupants now marked against the cheapest that would free the best links.
std::optional<double> ClearingSearch::evict_for_links(NodeId node, const Ask& ask,
                                                      double plain_price) {
  const auto weighed = [](double price, double shortfall) {
    return price * (1 + (kWorthOfCloseness - 1) * shortfall);
  };
  const double shortfall = shortfall_without(node, ask, &Occupant::leaves);
  const double plain = weighed(plain_price, shortfall);
  const double least = shortfall_without(node, ask, [](const Occupant&) { return true; });
  if (least >= shortfall) return plain;
  const std::optional<double> linked = evict_cheaply(node, ask, least);
  if (linked && weighed(*linked, least) <= plain) return weighed(*linked, least);
  evict_cheaply(node, ask, 1);
  return plain;
}

std::optional<double> ClearingSearch::evict_cheaply(NodeId node, const Ask& ask,
                                                    double most_shortfall) {
  const auto cheapest = [](const Occupant& o) { return std::pair(o.price, o.job); };
  std::ranges::sort(occupants_, {}, cheapest);
  const std::optional<double> first = evict_in_turn(node, ask, most_shortfall);

  // One large job may cost less than several small ones.
  const auto stays = [](const Occupant& o) { return !o.leaves; };
  if (!first || std::ranges::none_of(occupants_, stays)) return first;
  const auto best_value = [](const Occupant& o) {
    return std::pair(o.price / (o.gpus + Share{1}).real(), o.job);
  };
  if (std::ranges::is_sorted(occupants_, {}, best_value)) return first;
  first_choice_ = occupants_;
  std::ranges::sort(occupants_, {}, best_value);
  const std::optional<double> second = evict_in_turn(node, ask, most_shortfall);
  if (second < first) return second;
  occupants_.swap(first_choice_);
  return first;
}

bool ClearingSearch::list_occupants(NodeId node, const Crew& crew, Price price) {
  occupants_.clear();
  ++effort_;
  Share spare = std::ssize(ledger_.free_gpus(node)) * kWholeGpu -
                crew.ask->gpus() * crew.ask->share(ledger_.index().cohort_of(node).state.pool);
  const std::span<const Tenancy::Tenant> tenants = tenancy_.on(node);
  for (auto tenant = tenants.begin(); tenant != tenants.end() && spare >= Share{}; ++tenant) {
    ++effort_;
    if (tenancy_.is_lifted(tenant->job)) continue;
    const Placement& placement = tenancy_.of(tenant->job);
    const Seat& seat = placement[tenant->rank];
    const std::optional<double> whole = price(tenant->job);
    if (!whole) {
      if (crew.ask->gpus() > 0) spare -= seat.gpu_volume();
      continue;
    }
    auto occupant = placement.size() == 1
                        ? occupants_.end()
                        : std::ranges::find(occupants_, tenant->job, &Occupant::job);
    if (occupant == occupants_.end()) {
      // A gang's leaving may make room for several workers, who then share its price.
      const auto sharers = std::min<std::int64_t>(std::ssize(placement), crew.workers);
      occupant = occupants_.insert(occupant, {tenant->job, *whole / static_cast<double>(sharers)});
    }
    occupant->seats.push_back(&seat);
    occupant->gpus += seat.gpu_volume();
  }
  return spare >= Share{};
}

/// The usual case, made quick: the worker takes every GPU, and nothing else is short.
std::optional<double> ClearingSearch::evict_all_if_needed(NodeId node, const Ask& ask) {
  const NodeState& state = ledger_.index().cohort_of(node).state;
  const Share all = std::ssize(ledger_.free_gpus(node)) * kWholeGpu;
  if (ask.gpus() * ask.share(state.pool) != all ||
      shortage(state.free, ask.resources) != Obstacle::kNone) {
    return std::nullopt;
  }
  // Promised seats have no occupant, and may lie over those that have.
  Share freed = ledger_.room(node).free_gpu();
  double total = 0;
  for (Occupant& occupant : occupants_) {
    occupant.leaves = occupant.gpus > Share{};
    freed += occupant.gpus;
    total += occupant.leaves ? occupant.price : 0;
  }
  return freed == all ? std::optional(total) : std::nullopt;
}

/// Lets occupants go, first to last, until the worker fits; then brings back any that can stay.
std::optional<double> ClearingSearch::evict_in_turn(NodeId node, const Ask& ask,
                                                    double most_shortfall) {
  room_ = ledger_.room(node);
  const Share share = ask.share(ledger_.index().cohort_of(node).state.pool);
  const auto fits = [&] {
    return room_.fits(ask, share) &&
           (most_shortfall >= 1 ||
            ledger_.shortfall(node, room_.gpus, ask.gpus()) <= most_shortfall);
  };
  const auto set_leaves = [&](Occupant& occupant, bool leaves) {
    occupant.leaves = leaves;
    for (const Seat* seat : occupant.seats) room_.add(*seat, leaves ? 1 : -1);
  };
  for (Occupant& occupant : occupants_) occupant.leaves = false;

  std::size_t gone = 0;
  for (; !fits(); ++gone) {
    if (gone == occupants_.size()) return std::nullopt;
    set_leaves(occupants_[gone], true);
  }
  double total = 0;
  for (std::size_t i = gone; i-- > 0;) {
    Occupant& occupant = occupants_[i];
    if (i + 1 < gone) {
      set_leaves(occupant, false);
      if (fits()) continue;
      set_leaves(occupant, true);
    }
    total += occupant.price;
  }
  return total;
}

}  // namespace berth
