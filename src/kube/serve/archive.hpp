#pragma once

#include <functional>
#include <optional>

#include "berth/kube/serve/lessons.hpp"
#include "berth/kube/serve/outlet.hpp"

namespace berth::kube {

/// Keeps the lessons in a ConfigMap, for the next leader.
class Archive {
 public:
  /// Both must outlive it, but the client must not turn after it has gone.
  Archive(Outlet& outlet, const Settings& settings)
      : outlet_(outlet), settings_(settings), retry_(outlet.client().loop(), [this] { read(); }) {}

  /// `loaded` is called after each try, which takes a few seconds at most. It tries until the
  /// server has said whether there are any.
  void load(std::function<void(std::optional<Lessons>)> loaded);
  /// It leaves alone those that it has not been able to read, or that a later release has stored.
  void save(const Lessons& lessons);
  bool is_busy() const { return ticket_ != 0; }

 private:
  void read();
  void send(Method method, std::string body, Client::Callback answered);

  Outlet& outlet_;
  const Settings& settings_;
  Client::Ticket ticket_ = 0;
  Timer retry_;
  std::function<void(std::optional<Lessons>)> loaded_;
  bool may_overwrite_ = false;
};

}  // namespace berth::kube
