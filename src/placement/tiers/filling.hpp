#pragma once

#include <optional>
#include <span>

#include "berth/placement/ranking.hpp"
#include "berth/placement/tiers/vacancies.hpp"

namespace berth {

/// A policy, and its ranking of all the nodes. Without them the fullest nodes are taken, and the
/// answer depends only on the ledger.
struct Taste {
  Policy* policy = nullptr;
  Ranking* ranking = nullptr;
};

/// How well a domain suits workers that it has room for. The least is best.
struct Fit {
  /// Of a single node.
  double ring_lack = 0;
  int unused_domains = 0;
  std::int64_t room = 0;
  std::int64_t free_gpu = 0;

  auto operator<=>(const Fit&) const = default;
};

/// For workers that take so many whole `gpus` between them.
Fit fit_of(Vacancies& vacancies, const Vacancies::Table& room, DomainId domain, int gpus,
           Taste taste);

/// A few of the seats, evenly spread, to stand for them all.
Placement sample_of(std::span<const Seat> seats);

/// Seats one crew inside a domain, in as few of its parts as will do. The policy chooses among the
/// nodes of the narrowest tier, unless the job has asked to be on few nodes.
class Filling {
 public:
  struct Options {
    Taste taste{};
    /// The level whose domains are to be fewest. By default the widest level counts most.
    std::optional<int> prefer{};
  };

  /// Seats are added to `taken`. All must outlive the filling.
  Filling(Ledger& ledger, Vacancies& vacancies, const Crew& crew, Options options, Placement& taken)
      : ledger_(ledger),
        vacancies_(vacancies),
        network_(vacancies.network()),
        crew_(crew),
        options_(options),
        taken_(taken) {}

  /// Beside one of the `near` seats if there is room. False if the domain has too little.
  bool seat(DomainId domain, std::span<const Seat> near);

 private:
  struct Part {
    std::int64_t room;
    DomainId domain;
  };

  DomainId nearest(DomainId domain, std::span<const Seat> near);
  void fill(DomainId domain, std::int64_t workers);
  /// Of the narrowest parts of the domain that take all the workers, if any does.
  std::optional<DomainId> snuggest(DomainId domain, std::int64_t workers);
  /// Fills whole parts until the rest of the workers fit in one more. Returns how many those are.
  std::int64_t fill_parts(DomainId domain, int level, std::int64_t workers);
  void fill_by_cost(DomainId domain, std::int64_t workers);

  /// The level of the domains within which the policy chooses.
  int finest() const { return options_.prefer == 0 || group_level_ == 0 ? 0 : 1; }
  const Vacancies::Table& room() { return vacancies_.room(crew_, group_level_); }

  Ledger& ledger_;
  Vacancies& vacancies_;
  const Network& network_;
  const Crew& crew_;
  Options options_;
  Placement& taken_;
  /// What each group keeps to, for the workers now being seated.
  std::optional<int> group_level_;
};

}  // namespace berth
