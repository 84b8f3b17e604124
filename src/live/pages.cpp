#include "berth/live/pages.hpp"

#include <csignal>

#include <httplib.h>

namespace berth::live {
namespace {

/// A request that has already arrived, and its response.
class Exchange : public httplib::Stream {
 public:
  explicit Exchange(std::string_view request) : unread_(request) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* bytes, std::size_t size) override {
    const std::size_t count = unread_.copy(bytes, size);
    unread_.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* bytes, std::size_t size) override {
    response_.append(bytes, size);
    return static_cast<ssize_t>(size);
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return INVALID_SOCKET; }

  const std::string& response() const { return response_; }

 private:
  std::string_view unread_;
  std::string response_;
};

void fill_page(const Vitals& vitals, const httplib::Request& request, httplib::Response& response) {
  const auto say = [&](int status, const std::string& text) {
    response.status = status;
    response.set_content(text + '\n', "text/plain; charset=utf-8");
  };
  const auto report = [&](const std::string& trouble) {
    trouble.empty() ? say(200, "ok") : say(503, trouble);
  };
  if (request.method != "GET" && request.method != "HEAD") {
    response.set_header("Allow", "GET, HEAD");
    say(405, "these pages can only be read");
  } else if (request.path == "/healthz") {
    report(vitals.is_alive() ? "" : "the scheduler is stuck");
  } else if (request.path == "/readyz") {
    report(vitals.unready());
  } else if (request.path == "/metrics") {
    response.status = 200;
    response.set_content(vitals.metrics(), "text/plain; version=0.0.4; charset=utf-8");
  } else {
    say(404, "the pages are /healthz, /readyz and /metrics");
  }
}

}  // namespace

/// cpp-httplib without its sockets, each of which would hold a thread for as long as its client
/// liked.
class Pages::Site : public httplib::Server {
 public:
  explicit Site(const Vitals& vitals) {
    // This runs before a body would be read, and so none is ever unpacked.
    set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
      fill_page(vitals, request, response);
      return HandlerResponse::Handled;
    });
  }

  std::string answer(std::string_view request) {
    Exchange exchange(request);
    bool closed = false;
    process_request(exchange, true, closed, [](httplib::Request& parsed) {
      // With either, a short request could cost megabytes.
      parsed.ranges.clear();
      parsed.headers.erase("Accept-Encoding");
    });
    return exchange.response();
  }
};

Pages::Pages(const Vitals& vitals) : site_(std::make_unique<Site>(vitals)) {
  // cpp-httplib has just had the signal ignored, which children would inherit, unlike a handler.
  std::signal(SIGPIPE, [](int) {});
}

Pages::~Pages() = default;

std::string Pages::respond(std::string_view request) { return site_->answer(request); }

}  // namespace berth::live
