#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "berth/placement/placer.hpp"

namespace berth {

/// A waiting job's place in line. The lesser ticket goes first: higher priority, then older.
struct Ticket {
  std::int32_t priority = 0;
  std::uint64_t number = 0;
  JobId job{};
  DemandId demand{};

  bool operator<(const Ticket& other) const {
    return std::tie(other.priority, number) < std::tie(priority, other.number);
  }
};

/// WHEN: holds the waiting jobs, and decides which of them may try to start.
class Order {
 public:
  virtual ~Order() = default;

  virtual void add(const Ticket& ticket) = 0;
  /// The ticket must be waiting.
  virtual void remove(const Ticket& ticket) = 0;
  /// Places what may start now, moving those jobs from the queue to the end of `placed`.
  /// `room_freed` says whether anything has been released since the last call.
  virtual void dispatch(bool room_freed, std::vector<JobId>& placed) = 0;
};

struct OrderInfo {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Order> (*make)(Placer&) = nullptr;
};

/// The built-in orders, the default first.
std::span<const OrderInfo> orders();

std::unique_ptr<Order> make_skip_order(Placer& placer);
std::unique_ptr<Order> make_fifo_order(Placer& placer);

}  // namespace berth
