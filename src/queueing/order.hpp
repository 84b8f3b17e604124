#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "berth/queueing/books.hpp"
#include "berth/queueing/lessons.hpp"

namespace berth {

/// The fenced room that a job may use.
struct Access {
  Site open{};
  /// It is held for this very job, so jobs that are moved for it may go there too.
  bool is_own = false;
};

/// How an order starts jobs. Quotas, moves and preemption are behind it.
class Starter {
 public:
  virtual ~Starter() = default;

  /// False only if no job with this demand, or in this family, could start in any queue.
  virtual bool might_start(DemandId demand, Site open) = 0;
  /// False only if `try_start` would fail, for this ticket and all behind it in its queue and line.
  /// The ticket's demand may be a family of the job's.
  virtual bool may_start(const Ticket& ticket, Access access) = 0;
  /// If so, the job has room or the promise of it, and the order is to forget its ticket.
  virtual bool try_start(const Ticket& ticket, Access access) = 0;
};

/// A job of an earlier workload, and how long it ran.
struct PastJob {
  QueueId queue{};
  Share gpus{};
  std::optional<Time> time_limit{};
  Time ran{};
};

/// WHEN: holds the waiting jobs, and decides which of them may try to start.
class Order {
 public:
  virtual ~Order() = default;

  virtual void add(const Ticket& ticket) = 0;
  /// The ticket must be waiting.
  virtual void remove(const Ticket& ticket) = 0;
  /// Starts what may start now. Unless `retry`, a job that could not start before still cannot.
  virtual void dispatch(Starter& starter, bool retry) = 0;

  /// A job's queue has been charged for it, or refunded.
  virtual void on_charge(JobId /*job*/) {}
  virtual void on_refund(JobId /*job*/, bool /*finished*/) {}
  /// A running job has lost or gained a worker.
  virtual void on_resize(JobId /*job*/) {}
  virtual void recall(const PastJob& /*job*/) {}
  virtual OrderLessons save() const { return {}; }
  virtual void restore(const OrderLessons& /*lessons*/) {}

  /// When `dispatch` may do something new though nothing else has happened.
  virtual std::optional<Time> alarm() const { return std::nullopt; }
  /// All that it has fenced.
  virtual Site reserved() const { return {}; }
  /// What the order is doing for this waiting job, if anything.
  virtual std::string describe(JobId /*job*/) const { return {}; }
};

struct OrderContext {
  /// Outlives the order.
  const Books& books;
  /// Whether a job can start where a job of another queue, with the same demand, cannot.
  bool queues_differ = false;
  /// Whether running jobs may be moved to make room.
  bool moves = false;
};

struct OrderInfo {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Order> (*make)(const OrderContext&) = nullptr;
};

/// The built-in orders, the default first.
std::span<const OrderInfo> orders();

std::unique_ptr<Order> make_berth_order(const OrderContext& context);
std::unique_ptr<Order> make_skip_order(const OrderContext& context);
std::unique_ptr<Order> make_fifo_order(const OrderContext& context);

}  // namespace berth
