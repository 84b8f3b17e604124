#include "berth/live/server.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <deque>
#include <utility>
#include <vector>

#include <poll.h>
#include <sys/socket.h>

namespace berth::live {
namespace {

/// As nginx allows for a line of a request. Probes and scrapes send a few hundred bytes in all.
constexpr std::size_t kMaxRequest = 8192;
/// While the process is out of descriptors, the listener stays readable.
constexpr std::chrono::milliseconds kAcceptPause{100};

/// One request and its response. Its socket is closed when there is nothing more to do.
class Visit {
 public:
  explicit Visit(Descriptor socket) : socket_(std::move(socket)) {}

  bool is_over() const { return !socket_.is_open(); }
  ::pollfd interest() const {
    if (is_parked_) return {socket_.number(), 0, 0};
    return {socket_.number(), static_cast<short>(unsent_.empty() ? POLLIN : POLLOUT), 0};
  }

  void advance(Pages& pages) {
    if (is_parked_) {
      // Only an error stirs it.
      socket_.close();
      return;
    }
    if (unsent_.empty()) receive(pages);
    if (!unsent_.empty()) send();
  }

  void unpark(Pages& pages) {
    if (is_parked_ && !is_over()) answer(pages);
  }

 private:
  void answer(Pages& pages) {
    std::optional<std::string> response = pages.respond(request_, is_from_this_machine(socket_));
    is_parked_ = !response;
    unsent_ = std::move(response).value_or("");
  }

  void receive(Pages& pages) {
    std::array<char, kMaxRequest> bytes{};
    const ssize_t count = ::recv(socket_.number(), bytes.data(), kMaxRequest - request_.size(), 0);
    if (count < 0 && errno == EAGAIN) return;
    if (count > 0) {
      request_.append(bytes.data(), static_cast<std::size_t>(count));
      if (request_.size() < kMaxRequest && request_.find("\r\n\r\n") == std::string::npos) return;
      answer(pages);
    }
    if (unsent_.empty() && !is_parked_) socket_.close();
  }

  void send() {
    const ssize_t count = ::send(socket_.number(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) return;
    if (count > 0) unsent_.erase(0, static_cast<std::size_t>(count));
    if (count < 0 || unsent_.empty()) socket_.close();
  }

  Descriptor socket_;
  std::string request_;
  std::string unsent_;
  /// It waits for the window to be drawn.
  bool is_parked_ = false;
};

void admit(const Descriptor& listener, std::deque<Visit>& visits) {
  Descriptor socket(::accept4(listener.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (socket.is_open()) {
    if (visits.size() == Server::kMaxClients) visits.pop_front();
    visits.emplace_back(std::move(socket));
  } else if (errno != EAGAIN && errno != ECONNABORTED) {
    visits.empty() ? std::this_thread::sleep_for(kAcceptPause) : visits.pop_front();
  }
}

/// A thread that is started meanwhile keeps the mask.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    ::sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  ::sigset_t before_{};
};

}  // namespace

Server::Server(Address address, const Vitals& vitals, Window& window)
    : address_(std::move(address)),
      listener_(listen_on(address_)),
      window_(window),
      pages_(vitals, window) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
}

Server::~Server() {
  closing_.set();
  thread_.join();
}

void Server::run() {
  // The oldest first.
  std::deque<Visit> visits;
  std::vector<::pollfd> polled;
  while (true) {
    polled = {{closing_.descriptor(), POLLIN, 0},
              {listener_.number(), POLLIN, 0},
              {window_.drawn().descriptor(), POLLIN, 0}};
    for (const Visit& visit : visits) polled.push_back(visit.interest());
    ::poll(polled.data(), polled.size(), -1);
    if (polled[0].revents != 0) return;
    for (std::size_t i = 0; i < visits.size(); ++i) {
      if (polled[i + 3].revents != 0) visits[i].advance(pages_);
    }
    if (polled[2].revents != 0) {
      window_.drawn().clear();
      for (Visit& visit : visits) visit.unpark(pages_);
    }
    std::erase_if(visits, [](const Visit& visit) { return visit.is_over(); });
    // One a turn, so that a flood of newcomers cannot push a client out before it has been heard.
    if (polled[1].revents != 0) admit(listener_, visits);
  }
}

}  // namespace berth::live
