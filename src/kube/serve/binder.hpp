#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "berth/kube/objects/reader.hpp"
#include "berth/kube/serve/devices/claim_writer.hpp"
#include "berth/kube/serve/devices/node_locks.hpp"
#include "berth/kube/serve/mirror.hpp"
#include "berth/kube/serve/orders.hpp"
#include "berth/kube/serve/outlet.hpp"
#include "berth/kube/serve/pace.hpp"
#include "berth/kube/serve/rounds.hpp"
#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

/// Carries out starts: first their volumes, then a last look at their nodes, then their claims,
/// and then their binds, each under its node's lock if that is HAMi's.
///
/// A pod stays assumed until it is known not to be bound and not about to be. One that is taken
/// back rests, and then waits like any other.
class Binder {
 public:
  struct Callbacks {
    /// Whether the mirror and the tracker may be relied on. No bind is sent while they may not.
    std::function<bool()> is_current{};
    /// How soon another might lead. The server is told to give each bind up by then.
    std::function<Time()> time_in_office{};
    /// A start is over.
    std::function<void()> changed{};
  };

  /// All that it is given must outlive it, but the client must not turn after it has gone.
  Binder(Outlet& outlet, Mirror& mirror, Tracker& tracker, const Settings& settings,
         Callbacks callbacks);

  /// Takes in changes to claims, whoever made them.
  void mind_claims(std::span<const std::string> keys);

  void begin(Start start);
  /// Goes on with the starts that wait, for their volumes, their claims or their turn.
  void advance();
  /// When to call that even if nothing has happened.
  std::optional<Time> alarm() const;

  /// Takes back the starts of which no pod has been sent.
  void drop_unsent();
  /// Also sends no pod again, as its room may be given away by the next leader.
  void abandon();

  bool has_backlog() const { return !ready_.empty(); }
  bool is_binding() const { return !attempts_.empty(); }
  bool is_idle() const { return !is_binding() && claim_writer_.is_idle() && locks_.is_idle(); }

 private:
  struct Bind {
    enum class State : std::uint8_t {
      kOpen,
      /// Nothing has been sent, as another pod has its node's lock.
      kQueued,
      kBound,
      /// It was not bound, and might be if it were sent again.
      kRefused,
      /// It is gone or leaving, or its node will no longer do.
      kLost,
    };

    Meta pod{};
    std::string node{};
    State state = State::kOpen;
    /// Until then, a request that got no clear answer may still bind it.
    std::optional<Time> doubtful_until{};
    std::string problem{};
    /// For each of its claims, the devices that berth chose, or null.
    std::vector<std::shared_ptr<const PlannedAllocation>> plans{};
    /// It has asked for its node's lock, and has it.
    bool wants_lock = false;
    bool has_lock = false;
  };

  struct Attempt;
  using Attempts = std::list<Attempt>;
  using Handle = Attempts::iterator;

  struct Attempt {
    Start start{};
    std::vector<Bind> binds{};
    /// Nothing until its binds are sent.
    std::optional<Rounds> rounds{};
    /// When its present stage began: the wait for volumes or for claims, or the binds.
    Time since{};
    /// Those that have yet to be answered.
    int volume_writes = 0;
    bool is_abandoned = false;
    /// Why its volumes or its claims will not come.
    std::string fault{};
  };

  void write_volumes(Handle attempt);
  std::string look_at_volumes(Attempt& attempt);
  void check_volumes();
  std::optional<Time> volume_alarm() const;
  void set_delay(const Bind& bind, const Verdict& delay);
  std::optional<std::string> obstacle_to(const Bind& bind);
  void launch(Handle attempt);
  std::optional<std::string> obstacle_to(const Attempt& attempt);
  void set_awaits_claims(const Attempt& attempt, bool awaits);
  bool has_claims_written(Attempt& attempt);
  void check_claims();
  void begin_binds(Handle attempt);
  void send_round(Attempt& attempt, Rounds& rounds);
  void ask_for_lock(Attempt& attempt, Rounds& rounds, Bind& bind);
  void send_bind(Attempt& attempt, Rounds& rounds, Bind& bind);
  void give_up_lock(Bind& bind);
  void take_answer(Rounds& rounds, Bind& bind, const Reply& reply);
  void read_back(Rounds& rounds, Bind& bind);
  void judge_round(Handle attempt, Rounds& rounds);
  static bool may_resend(const Attempt& attempt);
  void give_up(Handle attempt, const std::string& why);
  void finish(Handle attempt);
  void settle(Tracked& tracked, const Bind& bind);

  Outlet& outlet_;
  Mirror& mirror_;
  Tracker& tracker_;
  const Settings& settings_;
  Callbacks callbacks_;
  Reader reader_;
  ClaimWriter claim_writer_;
  NodeLocks locks_;

  Attempts attempts_;
  std::vector<Handle> awaiting_volumes_;
  std::deque<Handle> ready_;
  std::vector<Handle> awaiting_claims_;
  /// Binds that the client has.
  std::size_t under_way_ = 0;
  Pace volume_checks_{std::chrono::milliseconds(20), 10};
  /// The storage's, as of the last check. Nothing if there is other news.
  std::optional<std::uint64_t> checked_revision_;
};

}  // namespace berth::kube
