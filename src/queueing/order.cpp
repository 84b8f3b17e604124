#include "berth/queueing/order.hpp"

#include <array>

namespace berth {

std::span<const OrderInfo> orders() {
  static constexpr auto kOrders = std::to_array<OrderInfo>({
      {"berth", "fair between queues; short jobs first; reserves for large ones", make_berth_order},
      {"skip", "oldest first, passing over jobs that do not fit", make_skip_order},
      {"fifo", "oldest first; a job that does not fit holds up the rest", make_fifo_order},
  });
  return kOrders;
}

}  // namespace berth
