#include "berth/placement/ledger.hpp"

#include <algorithm>
#include <numeric>

#include "berth/placement/rules/terms.hpp"
#include "berth/topology/chooser.hpp"

namespace berth {
namespace {

template <class Unit>
void add_to(Amount<Unit>& free, Amount<Unit> amount) {
  if (!free.is_unlimited()) free += amount;
}

}  // namespace

GpuList whole_gpus(std::span<const Share> free) {
  GpuList gpus;
  for (std::size_t gpu = 0; gpu < free.size(); ++gpu) {
    if (free[gpu] == kWholeGpu) gpus.push_back(gpu);
  }
  return gpus;
}

Share Room::free_gpu() const { return std::accumulate(gpus.begin(), gpus.end(), Share{}); }

void Room::add(const Seat& seat, int sign) {
  const Resources& used = seat.ask->resources;
  add_to(free.cpu, sign * used.cpu);
  add_to(free.memory, sign * used.memory);
  for (std::size_t i = 0; i < used.named.size(); ++i) add_to(free.named[i], sign * used.named[i]);
  for (const auto gpu : seat.gpus) gpus[gpu] += sign * seat.share_of(gpu);
}

bool Room::fits(const Ask& ask, Share share) const {
  return std::ranges::count_if(gpus, [share](Share hole) { return hole >= share; }) >= ask.gpus() &&
         shortage(free, ask.resources) == Obstacle::kNone;
}

Ledger::Transaction::Transaction(Ledger& ledger) : ledger_(ledger), start_(ledger.undo_.size()) {
  ++ledger_.open_transactions_;
}

Ledger::Transaction::~Transaction() {
  auto& undo = ledger_.undo_;
  for (; !committed_ && undo.size() > start_; undo.pop_back()) {
    ledger_.apply(undo.back().first, -undo.back().second);
  }
  if (--ledger_.open_transactions_ == 0) undo.clear();
}

Ledger::Ledger(const Cluster& cluster)
    : catalog_(cluster),
      inventory_(cluster),
      rulebook_(inventory_),
      index_(cluster.nodes.size()),
      journal_(cluster.nodes.size()) {
  for (const Node& node : cluster.nodes) {
    const Kind& its = kind(static_cast<NodeId>(accounts_.size()));
    accounts_.add({Room::of(node), node.capacity.memory - its.capacity.memory});
  }
  refile_all();
}

const Ask& Ledger::ask(const Request& request) {
  const std::size_t pools = catalog_.pools().size();
  const Ask& ask = catalog_.ask(request);
  if (catalog_.pools().size() != pools) refile_all();
  const Shared<NodeSet>& nodes = request.constraint.nodes;
  const bool has_own_nodes = nodes && !catalog_.has_pools_for(nodes);
  if (!has_own_nodes && !request.rules && !request.devices &&
      request.constraint.preferred.empty()) {
    return ask;
  }
  return rulebook_.ask(ask, request, has_own_nodes ? nodes : Shared<NodeSet>());
}

const Ask& Ledger::with_rules(const Ask& ask, const Shared<Rules>& rules) {
  const Shared<DeviceOrder> devices = ask.terms ? ask.terms->devices : Shared<DeviceOrder>();
  return rulebook_.ask(ask, {.rules = rules, .devices = devices}, {});
}

double Ledger::shortfall(const Cohort& cohort, int gpus) const {
  const Kind& its = catalog_.kinds()[cohort.state.kind];
  return its.irregular ? its.chooser->shortfall(list_of(cohort.state.layout), gpus) : 0;
}

double Ledger::shortfall(NodeId node, std::span<const Share> free, int gpus) const {
  return kind(node).irregular ? chooser(node)->shortfall(whole_gpus(free), gpus) : 0;
}

void Ledger::fence(NodeId node, bool fenced) {
  if (std::exchange(accounts_[node].fenced, fenced) == fenced) return;
  fenced_free_ += (fenced ? 1 : -1) * accounts_[node].free_gpu();
  refile(node);
}

void Ledger::change(const Seat& seat, int sign) {
  if (open_transactions_ > 0) undo_.emplace_back(seat, sign);
  apply(seat, sign);
}

void Ledger::count_in_terms(const Seat& seat, int sign) {
  if (Terms* terms = seat.ask->terms) sign < 0 ? terms->apply(seat.node) : terms->undo(seat.node);
  inventory_.add(seat, sign);
}

void Ledger::apply(const Seat& seat, int sign) {
  Account& account = accounts_[seat.node];
  for (const auto gpu : seat.gpus) {
    const Share before = account.gpus[gpu];
    overbooked_ += std::min(before, {}) - std::min(before + sign * seat.share_of(gpu), {});
  }
  account.add(seat, sign);
  count_in_terms(seat, sign);
  allocated_ -= sign * seat.gpu_volume();
  if (account.fenced) fenced_free_ += sign * seat.gpu_volume();

  account.tenants -= sign;
  const std::uint64_t bit = size_bit(seat.ask->gpus(), seat.share);
  auto* size = std::ranges::find(account.sizes, bit, [](const auto& entry) { return entry.first; });
  if (size == account.sizes.end()) size = &account.sizes.emplace_back(bit, 0);
  size->second -= sign;
  refile(seat.node);
}

void Ledger::refile(NodeId node) {
  const Account& account = accounts_[node];
  NodeState& state = scratch_;
  state.kind = catalog_.kind_of()[node];
  const Kind& its = catalog_.kinds()[state.kind];
  state.pool = its.pool;
  state.layout = its.irregular ? its.chooser->canonical(set_of(whole_gpus(account.gpus))) : 0;
  state.free = account.free;
  state.surplus = account.surplus;
  state.tenants = account.tenants;
  state.fenced = account.fenced;
  state.tenant_sizes = 0;
  for (const auto& [bit, tenants] : account.sizes) state.tenant_sizes |= tenants > 0 ? bit : 0;
  state.whole = 0;
  state.holes.resize(0);
  for (const Share free : account.gpus) {
    if (free == kWholeGpu) {
      ++state.whole;
    } else if (free > Share{}) {
      state.holes.push_back(free);
    }
  }
  std::ranges::sort(state.holes);
  index_.update(node, state);
  journal_.note(node);
}

void Ledger::refile_all() {
  for (std::size_t i = 0; i < accounts_.size(); ++i) refile(static_cast<NodeId>(i));
}

}  // namespace berth
