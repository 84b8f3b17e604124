#pragma once

#include <utility>
#include <vector>

#include "berth/model/units.hpp"

namespace berth {

/// What a node has, or a worker needs, apart from GPUs.
struct Resources {
  Millicores cpu{};
  Bytes memory{};
  /// In the order of `Cluster::resource_names`. A node lists them all; a request may stop short.
  std::vector<Count> named{};

  /// See `Amount::rounded_down`.
  Resources rounded_down(int digits) const {
    Resources less{cpu.rounded_down(digits), memory.rounded_down(digits), named};
    for (Count& count : less.named) count = count.rounded_down(digits);
    return less;
  }

  bool operator==(const Resources&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Resources& r) {
    return Hash::combine(std::move(hash), r.cpu, r.memory, r.named);
  }
};

}  // namespace berth
