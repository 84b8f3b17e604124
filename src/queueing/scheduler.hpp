#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "berth/queueing/order.hpp"

namespace berth {

/// The engine as a driver sees it: events in, decisions out. It has no clock, thread or file, and
/// the same calls always give the same decisions.
///
///     submit -> waiting -> decide -> proposed -> confirm -> running -> end
///                  ^-------- reject ----'
class Scheduler {
 public:
  /// `placer` must outlive the scheduler.
  Scheduler(Placer& placer, const OrderInfo& order) : placer_(placer), order_(order.make(placer)) {}

  /// Queues a job, unless it can never fit; `Placer::blocker` then says why.
  [[nodiscard]] bool submit(JobId job, DemandId demand, std::int32_t priority = 0);

  /// The jobs that can start now, valid until the next call. The placer holds their room until
  /// the driver confirms or rejects each.
  std::span<const JobId> decide();

  void confirm(JobId job);
  /// The job could not be started. It waits again, and keeps its place in line.
  void reject(JobId job);
  /// Takes on a job that the placer has observed running, so that it can `end` like any other.
  void adopt(JobId job);
  /// The job has finished or been withdrawn, in whatever state. Its id may be used again.
  void end(JobId job);

 private:
  enum class Stage : std::uint8_t { kAbsent, kWaiting, kProposed, kRunning };
  struct Entry {
    Ticket ticket;
    Stage stage = Stage::kAbsent;
  };

  /// Throws `std::logic_error` if the job is not at stage `from`.
  Entry& advance(JobId job, Stage from, Stage to);

  Placer& placer_;
  std::unique_ptr<Order> order_;
  IdVector<JobId, Entry> jobs_;
  std::vector<JobId> proposed_;
  std::uint64_t tickets_issued_ = 0;
  bool room_freed_ = false;
};

}  // namespace berth
