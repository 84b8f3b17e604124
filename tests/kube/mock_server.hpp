#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "berth/kube/client/config.hpp"
#include "berth/kube/client/event_loop.hpp"

namespace berth::kube {

/// One end of a TCP connection.
class Wire {
 public:
  Wire(EventLoop& loop, Descriptor socket, std::function<void(Wire&)> received);

  void write(std::string_view bytes);
  /// With a TCP reset.
  void reset();
  bool is_open() const { return socket_.is_open(); }

  std::string input;
  /// Where input goes, once this is a tunnel.
  Wire* peer = nullptr;

 private:
  void serve(Listener::Ready ready);
  void listen();

  EventLoop& loop_;
  Descriptor socket_;
  std::function<void(Wire&)> received_;
  std::string output_;
  std::optional<Listener> listener_;
};

/// A request, which the test answers when and how it likes.
struct Asked {
  /// The first line and the headers.
  std::string head;
  std::string body;
  Wire* wire = nullptr;

  /// Each of `headers` ends in CRLF.
  void answer(int status, std::string_view text = "{}", std::string_view headers = "") const;
  void open_stream() const;
  /// An empty one ends the stream.
  void chunk(std::string_view text) const;
};

/// Plain HTTP on loopback, on the client's own loop, for faults that a real API server cannot be
/// made to have.
class MockServer {
 public:
  explicit MockServer(EventLoop& loop);

  Config config() const { return {.server = "http://127.0.0.1:" + std::to_string(port_)}; }

  /// Turns the loop until there is a request that has not been given out.
  Asked next();
  /// Whether none comes for a while.
  bool stays_quiet(Clock::Duration time = std::chrono::milliseconds(200));
  std::size_t connections() const { return wires_.size(); }

  /// Grants a CONNECT, as a proxy would, but always to this port of loopback.
  void tunnel(const Asked& asked, int port);
  /// Refuses new connections.
  void shut();
  void open();

 private:
  void receive(Wire& wire);

  EventLoop& loop_;
  int port_ = 0;
  Descriptor socket_;
  std::optional<Listener> listener_;
  std::list<Wire> wires_;
  std::deque<Asked> asked_;
};

}  // namespace berth::kube
