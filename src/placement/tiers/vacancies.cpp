#include "berth/placement/tiers/vacancies.hpp"

#include <algorithm>
#include <functional>

#include "berth/placement/rules/choice.hpp"

namespace berth {
namespace {

/// Tables are a cache. Where most requests are unique it is emptied whenever it passes 32 MB.
constexpr std::size_t kMostCells = std::size_t{1} << 21;

bool are_built_alike(const Node& a, const Node& b) {
  return a.links == b.links && a.gpu_model == b.gpu_model;
}

template <class Tables>
auto& table_for(Tables& tables, const typename Tables::key_type& key, std::size_t cells) {
  if (tables.size() * cells > kMostCells && !tables.contains(key)) tables.clear();
  return tables[key];
}

}  // namespace

Vacancies::Vacancies(const Ledger& ledger, const Network& network)
    : ledger_(ledger),
      network_(network),
      no_steps_(network.top() + 1, 1),
      capacity_(network.size()),
      most_capacity_(network.top() + 1) {
  for (const DomainId domain : capacity_.ids()) {
    for (const NodeId node : network.nodes(domain)) {
      capacity_[domain] += ledger.catalog().cluster()[node].gpus * kWholeGpu;
    }
    Share& most = most_capacity_[network.level(domain)];
    most = std::max(most, capacity_[domain]);
  }
  auto with_gpus = ledger.catalog().cluster().nodes |
                   std::views::filter([](const Node& node) { return node.gpus > 0; });
  has_mixed_hardware_ =
      std::ranges::adjacent_find(with_gpus, std::not_fn(are_built_alike)) != with_gpus.end();
}

bool Vacancies::suits(const Crew& crew, const NodeState& node) const {
  const Catalog& catalog = ledger_.catalog();
  return !crew.built_like || are_built_alike(catalog.cluster()[*crew.built_like],
                                             catalog.cluster()[catalog.kinds()[node.kind].sample]);
}

int Vacancies::unused_domains(DomainId domain) {
  const Table& free = free_gpu();
  if (network_.level(domain) == 0) domain = network_.parent(domain);
  int unused = 0;
  for (; domain != network_.root() && free[domain] == capacity_[domain].count; ++unused) {
    domain = network_.parent(domain);
  }
  return unused;
}

void Vacancies::set(Table& table, const Steps& steps, NodeId node, std::int64_t value) const {
  DomainId domain = network_.domain_of(node);
  std::int64_t change = value - table.cells_[domain].sum;
  for (const auto* step = steps.begin(); step != steps.end() && change != 0; ++step) {
    Table::Cell& cell = table.cells_[domain];
    cell.sum += change;
    change = (*step == 1 ? cell.sum : cell.sum - cell.sum % *step) - cell.value;
    cell.value += change;
    domain = network_.parent(domain);
  }
}

template <class Measure>
const Vacancies::Table& Vacancies::catch_up(Table& table, const Steps& steps, Measure measure) {
  const Index& index = ledger_.index();
  const auto value_of = [&](const NodeState& node) { return node.fenced ? 0 : measure(node); };
  if (const auto changed = table.seen_ ? ledger_.journal().since(*table.seen_) : std::nullopt) {
    for (const NodeId node : *changed)
      set(table, steps, node, value_of(index.cohort_of(node).state));
  } else {
    table.cells_.clear();
    table.cells_.resize(network_.size());
    index.for_each([&](const Cohort& cohort) {
      const std::int64_t value = value_of(cohort.state);
      if (value == 0) return;
      for (const NodeId node : cohort.nodes) set(table, steps, node, value);
    });
  }
  table.seen_ = ledger_.journal().now();
  return table;
}

const Vacancies::Table& Vacancies::room(const Crew& crew, std::optional<int> group_level,
                                        std::optional<int> crew_level) {
  Steps steps = no_steps_;
  if (group_level) steps[*group_level] = crew.groups.size;
  if (crew_level) steps[*crew_level] = crew.workers;
  if (is_picky(*crew.ask)) return picky_room(crew, steps);
  return catch_up(table_for(rooms_, {crew.ask->id, steps, crew.built_like}, network_.size()), steps,
                  [&](const NodeState& node) {
                    return suits(crew, node) ? node.room_for(*crew.ask, kEndlessRoom) : 0;
                  });
}

const Vacancies::Table& Vacancies::picky_room(const Crew& crew, const Steps& steps) {
  const Ask& ask = *crew.ask;
  const std::tuple key(&ask, steps, crew.built_like);
  if (picky_.seen_ == ledger_.journal().now() && picky_key_ == key) return picky_;
  picky_.seen_ = ledger_.journal().now();
  picky_key_ = key;
  picky_.cells_.clear();
  picky_.cells_.resize(network_.size());
  for (const NodeId node : allowed_nodes(ledger_, network_, ask, network_.root())) {
    if (!suits(crew, ledger_.index().cohort_of(node).state)) continue;
    set(picky_, steps, node, most_workers(ledger_, node, ask));
  }
  return picky_;
}

const Vacancies::Table& Vacancies::free_gpu() {
  return catch_up(free_gpu_, no_steps_,
                  [](const NodeState& node) { return node.free_gpu().count; });
}

const Vacancies::Table& Vacancies::idle_like(const NodeState& node) {
  return catch_up(
      table_for(idle_, {node.kind, node.free}, network_.size()), no_steps_,
      [&](const NodeState& other) -> std::int64_t {
        return other.kind == node.kind && other.tenants == 0 && other.free == node.free ? 1 : 0;
      });
}

}  // namespace berth
