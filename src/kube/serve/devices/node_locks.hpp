#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "berth/kube/objects/reader.hpp"
#include "berth/kube/serve/mirror.hpp"
#include "berth/kube/serve/outlet.hpp"
#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

/// HAMi's device plugin finds the pod that it is to serve through a lock on its node, and takes the
/// lock off when it has. This hands each node's lock to berth's pods in turn.
class NodeLocks {
 public:
  struct Answer {
    enum class Kind : std::uint8_t { kTaken, kBusy, kFailed };

    Kind kind{};
    /// Unless it was taken.
    std::string why{};
  };

  /// All that it is given must outlive it, but the client must not turn after it has gone.
  NodeLocks(Outlet& outlet, const Mirror& mirror, Tracker& tracker);

  /// It answers later, and within a few seconds unless the server is slow.
  void take(const std::string& node, const Meta& pod, std::function<void(const Answer&)> answer);
  /// For a pod that will not be bound there. It does nothing unless the lock names the pod.
  void give_up(const std::string& node, const Meta& pod);
  bool is_idle() const { return lines_.empty(); }

 private:
  struct Waiter {
    Meta pod{};
    std::function<void(const Answer&)> answer{};
    Time deadline{};
  };
  struct Line {
    std::deque<Waiter> waiters{};
    /// The full names of the pods whose locks are to be taken off, until then.
    std::set<std::string> quitters{};
    Time quitters_deadline{};
    bool is_under_way = false;
    Time rests_until{};
    /// A lock whose pod will never be served.
    std::optional<HamiLock> dead{};
    Time next_inquiry{};
  };

  void poll();
  void advance(const std::string& node, Line& line);
  bool is_free(const std::string& node, Line& line, const std::optional<HamiLock>& lock);
  void inquire(const std::string& node, Line& line, const HamiLock& lock);
  void write(const std::string& node, Line& line, std::optional<Waiter> waiter);

  Outlet& outlet_;
  const Mirror& mirror_;
  Tracker& tracker_;
  Reader reader_;
  std::map<std::string, Line> lines_;
  /// For each node, a version that is known to be past, while the mirror still has it.
  std::map<std::string, std::string> spent_;
  Timer timer_;
};

}  // namespace berth::kube
