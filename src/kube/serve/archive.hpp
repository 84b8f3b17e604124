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
  Archive(Outlet& outlet, const Settings& settings) : outlet_(outlet), settings_(settings) {}

  /// `loaded` is called once, with nothing if there are none or they cannot be had in a few
  /// seconds.
  void load(std::function<void(std::optional<Lessons>)> loaded);
  /// It leaves alone those that a later release has stored.
  void save(const Lessons& lessons);
  bool is_busy() const { return ticket_ != 0; }

 private:
  void send(Method method, std::string body, Client::Callback answered);

  Outlet& outlet_;
  const Settings& settings_;
  Client::Ticket ticket_ = 0;
  bool holds_newer_ = false;
};

}  // namespace berth::kube
