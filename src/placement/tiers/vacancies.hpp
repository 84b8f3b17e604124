#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include <absl/container/node_hash_map.h>

#include "berth/placement/ledger.hpp"
#include "berth/topology/network.hpp"

namespace berth {

/// What is free in each domain of the network, fenced nodes apart. Each table catches up with the
/// ledger when it is asked for, at the cost of the nodes that have changed since.
class Vacancies {
  /// By level: its domains count only whole multiples of this, and pass on no more.
  using Steps = absl::InlinedVector<int, 6>;

 public:
  /// A sum over each domain's nodes, as of when it was asked for.
  class Table {
   public:
    std::int64_t operator[](DomainId domain) const { return cells_[domain].value; }

   private:
    friend Vacancies;

    struct Cell {
      std::int64_t sum = 0;
      /// The sum, rounded down to its level's step.
      std::int64_t value = 0;
    };

    std::optional<Journal::Mark> seen_;
    IdVector<DomainId, Cell> cells_;
  };

  /// Both must outlive the vacancies.
  Vacancies(const Ledger& ledger, const Network& network);

  /// For how many of the crew's workers there is room, if each of its groups is to be within one
  /// domain of `group_level`, and the whole crew within one of `crew_level`. Valid until the next
  /// call with other arguments. For a picky crew it is only an upper bound.
  const Table& room(const Crew& crew, std::optional<int> group_level,
                    std::optional<int> crew_level = std::nullopt);
  /// With the groups only as close as they must be.
  const Table& room(const Crew& crew) { return room(crew, crew.groups.closeness.require); }
  /// In units of `Share`.
  const Table& free_gpu();
  /// Counts the nodes that are in the same state as this one, which must have no tenants.
  const Table& idle_like(const NodeState& node);

  /// How many of the tiers' domains that are or hold this one have all their GPUs free.
  int unused_domains(DomainId domain);

  /// Whether the nodes that have GPUs differ in model or links.
  bool has_mixed_hardware() const { return has_mixed_hardware_; }
  /// See `Crew::built_like`.
  bool suits(const Crew& crew, const NodeState& node) const;
  Share capacity(DomainId domain) const { return capacity_[domain]; }
  /// Of the largest domain of this level.
  Share most_capacity(int level) const { return most_capacity_[level]; }
  const Ledger& ledger() const { return ledger_; }
  const Network& network() const { return network_; }

 private:
  template <class Measure>
  const Table& catch_up(Table& table, const Steps& steps, Measure measure);
  const Table& picky_room(const Crew& crew, const Steps& steps);
  void set(Table& table, const Steps& steps, NodeId node, std::int64_t value) const;

  const Ledger& ledger_;
  const Network& network_;
  const Steps no_steps_;
  IdVector<DomainId, Share> capacity_;
  std::vector<Share> most_capacity_;
  bool has_mixed_hardware_ = false;
  Table free_gpu_;
  absl::node_hash_map<std::pair<KindId, Resources>, Table> idle_;
  absl::node_hash_map<std::tuple<AskId, Steps, std::optional<NodeId>>, Table> rooms_;
  /// For the picky ask last seen. A seat changes what other nodes admit, so it cannot catch up.
  Table picky_;
  std::tuple<const Ask*, Steps, std::optional<NodeId>> picky_key_;
};

}  // namespace berth
