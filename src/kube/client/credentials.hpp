#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "berth/kube/client/config.hpp"
#include "berth/kube/client/event_loop.hpp"

namespace berth::kube {

struct Identity {
  std::string token{};
  std::string certificate{};
  std::string key{};
  /// Why there is none, if there should be.
  std::string problem{};
  /// Counts the fetches.
  std::uint64_t serial = 0;
};

/// Keeps an identity fresh, by reading its files again or running its plugin, and only when it is
/// asked for. A plugin runs beside the loop, and writes its complaints to our stderr.
class Credentials {
 public:
  /// `fetched` is called each time the plugin has ended.
  Credentials(EventLoop& loop, Config config, std::function<void()> fetched);

  /// Null while the plugin runs. Valid until the next call or turn.
  const Identity* current();

  /// The server did not accept that one. Gives whether there may be a better one.
  bool reject(std::uint64_t serial);

 private:
  void read_files();
  void start_plugin(const Plugin& plugin);
  void read_plugin();
  void check_plugin();
  void adopt(Identity identity, Clock::Duration life);

  EventLoop& loop_;
  Config config_;
  std::function<void()> fetched_;
  Identity identity_;
  Clock::Time stale_at_;

  /// The last is the one that runs. Any others were killed, and are yet to be reaped.
  std::list<Child> plugins_;
  bool running_ = false;
  Clock::Time plugin_deadline_;
  std::optional<Listener> output_;
  Timer check_;
};

}  // namespace berth::kube
