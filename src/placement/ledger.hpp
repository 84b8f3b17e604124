#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "berth/placement/devices/inventory.hpp"
#include "berth/placement/index.hpp"
#include "berth/placement/journal.hpp"
#include "berth/placement/rules/rulebook.hpp"

namespace berth {

/// The numbers of the GPUs that are wholly free, in rising order. `free` is by device number.
GpuList whole_gpus(std::span<const Share> free);

/// What is free of one node.
struct Room {
  Resources free{};
  /// By device number.
  absl::InlinedVector<Share, 8> gpus{};

  /// With nothing on it.
  static Room of(const Node& node) { return {node.capacity, decltype(gpus)(node.gpus, kWholeGpu)}; }

  Share free_gpu() const;
  /// `sign` is -1 to take the seat and +1 to give it back.
  void add(const Seat& seat, int sign);
  /// `share` is what the ask takes of each of this node's devices.
  bool fits(const Ask& ask, Share share) const;
};

/// The one record of what is free, with an index that is always in step with it.
///
/// The ledger records and never refuses: use that a driver observes is a fact, even above
/// capacity. Whoever proposes a seat finds it through the index, which offers only nodes that fit.
class Ledger {
 public:
  /// Undoes every change made during its life, unless committed. Transactions nest; the outermost
  /// has the last word.
  class Transaction {
   public:
    explicit Transaction(Ledger& ledger);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    void commit() { committed_ = true; }

   private:
    Ledger& ledger_;
    std::size_t start_;
    bool committed_ = false;
  };

  /// `cluster` must outlive the ledger.
  explicit Ledger(const Cluster& cluster);

  /// See `Catalog::ask` and `Rulebook::ask`. Each change to a seat is applied to its ask's terms or
  /// undone there, so rules are always in step with the ledger too.
  const Ask& ask(const Request& request);
  /// For a worker that is seated: `ask`, with these rules for its only terms.
  const Ask& with_rules(const Ask& ask, const Shared<Rules>& rules);

  void take(const Seat& seat) { change(seat, -1); }
  /// `seat` must have been taken.
  void give_back(const Seat& seat) { change(seat, +1); }
  /// Has only rules and devices take the seat, or give it back. Transactions do not undo this, so
  /// whoever asks what a node would admit without some seats must set it right again.
  void count_in_terms(const Seat& seat, int sign);
  /// See `NodeState::fenced`. Transactions do not undo this.
  void fence(NodeId node, bool fenced);

  const Catalog& catalog() const { return catalog_; }
  const Index& index() const { return index_; }
  const Journal& journal() const { return journal_; }
  const Inventory& inventory() const { return inventory_; }
  const Room& room(NodeId node) const { return accounts_[node]; }
  const Resources& free(NodeId node) const { return accounts_[node].free; }
  /// What is free of each of the node's GPUs, by device number.
  std::span<const Share> free_gpus(NodeId node) const { return accounts_[node].gpus; }
  const Kind& kind(NodeId node) const { return catalog_.kinds()[catalog_.kind_of()[node]]; }
  /// Null if the node's links are not known.
  Chooser* chooser(NodeId node) const { return kind(node).chooser; }
  /// How far the best ring through so many wholly free GPUs falls short of the best on an empty
  /// node of the kind, from 0 to 1. Always 0 unless the kind is irregular.
  double shortfall(const Cohort& cohort, int gpus) const;
  /// The same, if `free` were free of the node's GPUs.
  double shortfall(NodeId node, std::span<const Share> free, int gpus) const;
  Share allocated_gpu() const { return allocated_; }
  /// What is taken of GPUs beyond the whole of each.
  Share overbooked_gpu() const { return overbooked_; }
  /// On all fenced nodes together.
  Share fenced_free_gpu() const { return fenced_free_; }

 private:
  struct Account : Room {
    Bytes surplus{};
    int tenants = 0;
    bool fenced = false;
    /// How many tenants have each `size_bit`.
    absl::InlinedVector<std::pair<std::uint64_t, int>, 4> sizes{};
  };

  void change(const Seat& seat, int sign);
  void apply(const Seat& seat, int sign);
  void refile(NodeId node);
  void refile_all();

  Catalog catalog_;
  Inventory inventory_;
  Rulebook rulebook_;
  Index index_;
  Journal journal_;
  IdVector<NodeId, Account> accounts_;
  Share allocated_;
  Share overbooked_;
  Share fenced_free_;
  int open_transactions_ = 0;
  std::vector<std::pair<Seat, int>> undo_;
  NodeState scratch_;
};

}  // namespace berth
