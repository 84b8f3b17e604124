#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "berth/kube/cel/expression.hpp"
#include "berth/kube/serve/devices/stock.hpp"

namespace berth::kube {

/// One CEL selector, which is evaluated at most once for each device of a stock.
class Screen {
 public:
  enum class Result : std::uint8_t { kUntried, kPasses, kFails, kError };

  /// `stock` must outlive it.
  Screen(const std::string& expression, const Stock& stock)
      : stock_(stock), expression_(expression), results_(stock.items().size()) {}

  /// See `cel::Expression`.
  const std::string& problem() const { return expression_.problem(); }
  /// The device is a driver's.
  Result test(DeviceId device) {
    Result& result = results_[device];
    if (result != Result::kUntried) return result;
    const cel::Answer answer = evaluate(device);
    if (!answer.error.empty()) return result = Result::kError;
    return result = answer.holds ? Result::kPasses : Result::kFails;
  }
  std::string error_on(DeviceId device) const { return evaluate(device).error; }

 private:
  cel::Answer evaluate(DeviceId device) const {
    const Stock::Item& item = stock_.items()[device];
    return expression_.evaluate(item.slice->driver, *item.device);
  }

  const Stock& stock_;
  cel::Expression expression_;
  IdVector<DeviceId, Result> results_;
};

/// By their expressions.
using Screens = absl::node_hash_map<std::string, Screen>;

}  // namespace berth::kube
