#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "berth/kube/client/config.hpp"
#include "berth/kube/client/event_loop.hpp"
#include "berth/kube/client/request.hpp"

namespace berth::kube {

struct ClientSettings {
  /// An API server on two cores binds no faster with more.
  std::size_t binds_at_once = 16;
  /// No bind for so long ends a burst.
  std::chrono::milliseconds lull{100};
  /// An event that has waited this long goes out even if the binds never stop.
  std::chrono::milliseconds event_patience = std::chrono::seconds(30);
  /// Beyond this the oldest are refused. At under 1 kB each, that is a few MB.
  std::size_t most_waiting_events = 5000;
};

/// Sends requests to one API server. Within a request's timeout it tries again:
///
/// - once after a 401, with fresh credentials;
/// - after a 429 or 5xx that says when to;
/// - with back-off, if nothing was sent, or if a read met a reset or a 5xx.
///
/// Any other write that got no clear answer is `kUnknown`, and left to its sender. A request that
/// waits to be tried again keeps its place, so a lane slows down when the server asks it to.
class Client {
 public:
  /// Names a request until it is answered. Never 0.
  using Ticket = std::uint64_t;
  using Callback = std::function<void(Reply)>;

  Client(EventLoop& loop, const Config& config, const ClientSettings& settings = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  /// Abandons all requests.
  ~Client();

  /// `answered` is called once, in a later turn. It may send and cancel.
  Ticket send(Request request, Callback answered = {});

  /// Its callback will not be called, though the server may still act. Any ticket will do.
  void cancel(Ticket ticket);

  /// Waiting or under way.
  std::size_t unanswered(Lane lane) const;

  /// From now on a write outside the lease's lane goes out only if `term` gives what it gave at
  /// `send`, and not 0. It is asked at the last moment, so this holds after a pause too.
  void fence(std::function<std::uint64_t()> term);

  EventLoop& loop() const;

 private:
  class Lanes;
  std::unique_ptr<Lanes> lanes_;
};

}  // namespace berth::kube
