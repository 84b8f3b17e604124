#pragma once

#include <vector>

#include "berth/placement/pricing/forecast.hpp"

namespace berth::pricing {

/// Shares the expected workers out among the kinds of node, so that all kinds would run out
/// together. A kind that too many workers depend on, for its model or its CPU and memory, has to
/// be made dearer to keep the others away; that is its scarcity.
class Scarcity {
 public:
  /// `supply` is in GPUs, and above zero for each kind that has any.
  Scarcity(const Catalog& catalog, const Forecast& forecast,
           const IdVector<KindId, double>& supply);

  /// What a GPU of this kind is worth, if a typical one is worth 1.
  double price(KindId kind) const;

  /// The part of a class, by its position in the forecast, that would go to this kind.
  double part(std::size_t position, KindId kind) const {
    return suits_[position * kinds_ + index_of(kind)] * pull_[index_of(kind)] * spread_[position];
  }

 private:
  void balance(const std::vector<double>& volumes, const IdVector<KindId, double>& supply);

  std::size_t kinds_;
  double power_;
  /// By class, then kind.
  std::vector<double> suits_;
  /// By kind: supply times the factor that balances it.
  std::vector<double> pull_;
  std::vector<double> log_price_;
  /// By class: what makes its parts add up to 1.
  std::vector<double> spread_;
};

}  // namespace berth::pricing
