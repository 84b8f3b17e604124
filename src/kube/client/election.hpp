#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "berth/kube/client/client.hpp"

namespace berth::kube {

/// The times are kube-scheduler's. Each must be less than the one before.
struct LeaseSettings {
  std::string space{};
  std::string name{};
  /// No other process, not even an earlier one in the same pod, may have the same.
  std::string identity{};
  /// Others wait so long after they last saw the lease change.
  std::chrono::seconds duration{15};
  /// The holder trusts it for so long after it last set out to renew it. The difference is for
  /// writes to land that were sent at the last moment.
  std::chrono::milliseconds trust = std::chrono::seconds(10);
  std::chrono::milliseconds retry = std::chrono::seconds(2);
};

/// Competes for a Lease, by the same protocol as client-go, and again after losing it. No two
/// machines' clocks are compared. It fences the client, which must outlive it: from now on writes
/// go out only within the term in which they were sent.
class Election {
 public:
  /// No callback may destroy the election.
  struct Callbacks {
    /// True and false take turns, starting with true. A new leader must relist before it writes.
    std::function<void(bool leads)> changed{};
    /// For the log. The election tries again by itself.
    std::function<void(const Reply&)> troubled{};
  };

  /// Throws `std::invalid_argument`.
  Election(Client& client, LeaseSettings settings, Callbacks callbacks);
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  /// Leaves the lease to expire, unless it has resigned.
  ~Election();

  /// By the clock, so it is false after a pause even before `changed` has been called.
  bool leads() const { return term() != 0; }
  /// Counts the times that it has come to lead. 0 while it does not.
  std::uint64_t term() const;
  /// While it leads: how long it is until another could.
  Clock::Duration lease_left() const {
    return trusted_until_ - settings_.trust + settings_.duration - Clock::now();
  }
  /// As last seen.
  std::string holder() const;

  /// Stops leading and competing at once. When the writes under way have been answered, it frees
  /// the lease, so that the next leader need not wait. It gives that up after `trust`.
  void resign();
  bool has_resigned() const { return stage_ == Stage::kResigned; }

 private:
  enum class Stage : std::uint8_t { kCompeting, kResigning, kResigned };
  struct Lease;

  void step();
  void take_reading(const Reply& reply);
  void claim();
  void take_claim(const Reply& reply, Clock::Time sent);
  void release();
  bool observe(const Reply& reply);
  void failed(const Reply& reply);
  void step_down();
  void finish();
  void send(Method method, std::string body, Client::Callback answered);

  Client& client_;
  LeaseSettings settings_;
  Callbacks callbacks_;
  Timer step_;
  /// The end of trust, or of the time to resign in.
  Timer deadline_;
  Client::Ticket ticket_ = 0;

  Stage stage_ = Stage::kCompeting;
  std::unique_ptr<Lease> lease_;
  /// As `changed` was last told.
  bool leading_ = false;
  std::uint64_t terms_ = 0;
  Clock::Time trusted_until_;
};

}  // namespace berth::kube
