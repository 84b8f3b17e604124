#pragma once

#include <optional>

#include <absl/functional/function_ref.h>

#include "berth/placement/clearing.hpp"
#include "berth/placement/tiers/gang.hpp"
#include "berth/placement/tiers/vacancies.hpp"

namespace berth {

/// Finds a clearing in which a gang would be as close as it must be, and closer if that costs
/// little more. Domains bid as nodes do in a `ClearingSearch`, for the gang or for one group.
class DomainClearing {
 public:
  /// All three must outlive it.
  DomainClearing(ClearingSearch& search, Vacancies& vacancies, Price price)
      : search_(search), vacancies_(vacancies), network_(vacancies.network()), price_(price) {}

  /// `tightest` is the lowest level at which the gang would fit on the empty cluster.
  std::optional<Clearing> find(const Gang& gang, int tightest);

 private:
  /// So many like things, each to be cleared for within one domain of a level.
  struct Lots {
    std::int64_t count = 1;
    int level = 0;
    /// Of each.
    Share gpus{};
    absl::FunctionRef<bool(DomainId)> clear;
  };
  struct Offer {
    double price;
    Clearing clearing;
  };

  std::optional<Offer> offer(const Gang& gang, int level);
  bool clear_for(const Crew& crew, DomainId domain);
  bool auction(const Lots& lots, DomainId scope);
  std::optional<double> bid(const Lots& lots, DomainId domain);

  ClearingSearch& search_;
  Vacancies& vacancies_;
  const Network& network_;
  Price price_;
};

}  // namespace berth
