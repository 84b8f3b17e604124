#pragma once

#include <cstdint>
#include <string_view>

#include "berth/kube/client/client.hpp"
#include "berth/kube/serve/settings.hpp"
#include "berth/kube/serve/wall_clock.hpp"
#include "berth/kube/serve/writes.hpp"
#include "berth/live/vitals.hpp"

namespace berth::kube {

/// Where the driver's parts send their requests, and tell of what came of them.
class Outlet {
 public:
  /// All three must outlive it.
  Outlet(Client& client, live::Vitals& vitals, const Settings& settings)
      : client_(client), vitals_(vitals), settings_(settings) {}

  Client& client() const { return client_; }
  live::Vitals& vitals() const { return vitals_; }

  void tell(const Meta& pod, const EventKind& kind, std::string_view note);
  /// Counts a request that failed, and logs it unless many others just have.
  void troubled(const Reply& reply);

 private:
  Client& client_;
  live::Vitals& vitals_;
  const Settings& settings_;
  Time second_began_{};
  int logged_this_second_ = 0;
};

/// The object has gone or changed since it was seen, and its watch will say how.
inline bool is_overtaken(const Reply& reply) {
  return reply.status == http::kNotFound || reply.status == http::kConflict;
}

/// Until when a bind or a claim's write that has just got no clear answer may still land. The
/// margin is for one that the server had begun when its time ran out.
inline Time doubtful_until(const Settings& settings) {
  return wall_time() + settings.bind_timeout + std::chrono::seconds(2);
}

/// Before a write that failed so is thought of again.
inline Time pause_after(const Reply& reply) {
  return is_overtaken(reply) ? std::chrono::milliseconds(100) : std::chrono::seconds(2);
}

}  // namespace berth::kube
