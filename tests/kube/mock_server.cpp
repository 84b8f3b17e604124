#include "kube/mock_server.hpp"

#include <cerrno>
#include <system_error>

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "kube/turning.hpp"

namespace berth::kube {
namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "mock server");
  return result;
}

Descriptor new_socket() {
  Descriptor socket(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)));
  const int on = 1;
  checked(::setsockopt(socket.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
  checked(::setsockopt(socket.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  return socket;
}

::sockaddr_in loopback(int port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
}

::sockaddr* generic(::sockaddr_in& address) { return reinterpret_cast<::sockaddr*>(&address); }

}  // namespace

Wire::Wire(EventLoop& loop, Descriptor socket, std::function<void(Wire&)> received)
    : loop_(loop), socket_(std::move(socket)), received_(std::move(received)) {
  listen();
}

void Wire::listen() {
  listener_.emplace(loop_, socket_.number(), Listener::Ready{true, !output_.empty()},
                    [this](Listener::Ready ready) { serve(ready); });
}

void Wire::serve(Listener::Ready ready) {
  if (ready.write) write({});
  if (!ready.read) return;
  if (socket_.read_into(input)) {
    received_(*this);
  } else {
    reset();
  }
}

void Wire::write(std::string_view bytes) {
  if (!is_open()) return;
  output_ += bytes;
  const ::ssize_t count = ::send(socket_.number(), output_.data(), output_.size(), MSG_DONTWAIT);
  if (count > 0) output_.erase(0, static_cast<std::size_t>(count));
  listen();
}

void Wire::reset() {
  const ::linger at_once{1, 0};
  ::setsockopt(socket_.number(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  listener_.reset();
  socket_.close();
}

void Asked::answer(int status, std::string_view text, std::string_view headers) const {
  wire->write(fmt::format("HTTP/1.1 {} Mock\r\nContent-Length: {}\r\n{}\r\n{}", status, text.size(),
                          headers, text));
}

void Asked::open_stream() const {
  wire->write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
}

void Asked::chunk(std::string_view text) const {
  wire->write(fmt::format("{:x}\r\n{}\r\n", text.size(), text));
}

MockServer::MockServer(EventLoop& loop) : loop_(loop), socket_(new_socket()) {
  ::sockaddr_in address = loopback(0);
  ::socklen_t size = sizeof address;
  checked(::bind(socket_.number(), generic(address), size));
  checked(::getsockname(socket_.number(), generic(address), &size));
  port_ = ntohs(address.sin_port);
  open();
}

void MockServer::open() {
  checked(::listen(socket_.number(), SOMAXCONN));
  listener_.emplace(
      loop_, socket_.number(), Listener::Ready{.read = true}, [this](Listener::Ready) {
        wires_.emplace_back(
            loop_, Descriptor(checked(::accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC))),
            [this](Wire& wire) { receive(wire); });
      });
}

void MockServer::shut() {
  // Bound again without listening, so that the port stays ours.
  listener_.reset();
  socket_.close();
  socket_ = new_socket();
  ::sockaddr_in address = loopback(port_);
  checked(::bind(socket_.number(), generic(address), sizeof address));
}

void MockServer::receive(Wire& wire) {
  if (wire.peer) {
    wire.peer->write(std::exchange(wire.input, {}));
    return;
  }
  const std::size_t gap = wire.input.find("\r\n\r\n");
  if (gap == std::string::npos) return;
  const std::string head = wire.input.substr(0, gap + 4);
  constexpr std::string_view kLength = "Content-Length: ";
  const std::size_t at = head.find(kLength);
  const std::size_t length =
      at == std::string::npos ? 0 : std::stoul(head.substr(at + kLength.size()));
  if (wire.input.size() < head.size() + length) return;
  asked_.push_back({head, wire.input.substr(head.size(), length), &wire});
  wire.input.erase(0, head.size() + length);
}

Asked MockServer::next() {
  run_until(loop_, [&] { return !asked_.empty(); });
  Asked asked = std::move(asked_.front());
  asked_.pop_front();
  return asked;
}

bool MockServer::stays_quiet(Clock::Duration time) {
  return !run_for(loop_, time, [&] { return !asked_.empty(); });
}

void MockServer::tunnel(const Asked& asked, int port) {
  Descriptor socket = new_socket();
  ::sockaddr_in address = loopback(port);
  checked(::connect(socket.number(), generic(address), sizeof address));
  Wire& far = wires_.emplace_back(loop_, std::move(socket), [this](Wire& wire) { receive(wire); });
  far.peer = asked.wire;
  asked.wire->peer = &far;
  asked.wire->write("HTTP/1.1 200 OK\r\n\r\n");
}

}  // namespace berth::kube
