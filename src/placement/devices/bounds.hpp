#pragma once

#include "berth/model/demand.hpp"

namespace berth {

/// How much GPU an order takes, however it is filled.
struct OrderBounds {
  /// The least, as a request has it.
  int gpus = 0;
  Share share{};
  Share most_gpu{};
  /// Any `gpus` whole GPUs of any of the nodes would fill it.
  bool is_plain = false;
};

/// On these nodes.
OrderBounds bounds_of(const DeviceOrder& order, const Cluster& cluster, const NodeSet& nodes);

}  // namespace berth
