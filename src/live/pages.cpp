#include "berth/live/pages.hpp"

#include <csignal>

#include <absl/strings/ascii.h>
#include <httplib.h>

#include "berth/live/address.hpp"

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

void say(httplib::Response& response, int status, const std::string& text) {
  response.status = status;
  response.set_content(text + '\n', "text/plain; charset=utf-8");
}

/// Any site can have a browser here ask for the page under a name of its own, and then read it.
bool names_this_machine(const httplib::Request& request) {
  const std::string header = absl::AsciiStrToLower(request.get_header_value("Host"));
  const std::string host = parse_address(header).value_or(Address{header}).host;
  return host == "localhost" || host == "127.0.0.1" || host == "::1" || host == "[::1]";
}

}  // namespace

/// cpp-httplib without its sockets, each of which would hold a thread for as long as its client
/// liked.
class Pages::Site : public httplib::Server {
 public:
  Site(const Vitals& vitals, Window& window) : vitals_(vitals), window_(window) {
    // This runs before a body would be read, and so none is ever unpacked.
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      fill_page(request, response);
      return HandlerResponse::Handled;
    });
  }

  std::optional<std::string> answer(std::string_view request, bool is_from_this_machine) {
    is_from_this_machine_ = is_from_this_machine;
    is_too_soon_ = false;
    Exchange exchange(request);
    bool closed = false;
    process_request(exchange, true, closed, [](httplib::Request& parsed) {
      // With either, a short request could cost megabytes.
      parsed.ranges.clear();
      parsed.headers.erase("Accept-Encoding");
    });
    return is_too_soon_ ? std::nullopt : std::optional(exchange.response());
  }

 private:
  void fill_page(const httplib::Request& request, httplib::Response& response) {
    const auto report = [&](const std::string& trouble) {
      trouble.empty() ? say(response, 200, "ok") : say(response, 503, trouble);
    };
    if (request.method != "GET" && request.method != "HEAD") {
      response.set_header("Allow", "GET, HEAD");
      say(response, 405, "these pages can only be read");
    } else if (request.path == "/healthz") {
      report(vitals_.is_alive() ? "" : "the scheduler is stuck");
    } else if (request.path == "/readyz") {
      report(vitals_.unready());
    } else if (request.path == "/metrics") {
      response.status = 200;
      response.set_content(vitals_.metrics(), "text/plain; version=0.0.4; charset=utf-8");
    } else if (request.path == "/" || request.path == "/inspect.json") {
      fill_from_window(request, response);
    } else {
      say(response, 404, "the pages are /, /inspect.json, /healthz, /readyz and /metrics");
    }
  }

  void fill_from_window(const httplib::Request& request, httplib::Response& response) {
    using enum Window::Audience;
    response.set_header("Cache-Control", "no-store");
    response.set_header("X-Content-Type-Options", "nosniff");
    if (window_.audience() == kNobody) {
      say(response, 404, "this page is turned off; start berth with --page local");
    } else if (window_.audience() != kAnyone &&
               !(is_from_this_machine_ && names_this_machine(request))) {
      say(response, 403,
          "this page names everyone's pods, so it is shown only as localhost; use kubectl "
          "port-forward, or start berth with --page all");
    } else if (const std::string trouble = vitals_.unready(); !trouble.empty()) {
      say(response, 503, trouble);
    } else if (const std::shared_ptr<const Window::View> view = window_.look(); !view) {
      is_too_soon_ = true;
      say(response, 503, "");
    } else if (!view->problem.empty()) {
      say(response, 500, view->problem);
    } else if (response.status = 200; request.path == "/") {
      response.set_content(view->html, "text/html; charset=utf-8");
    } else {
      response.set_content(view->json, "application/json");
    }
  }

  const Vitals& vitals_;
  Window& window_;
  /// Both of the request in hand.
  bool is_from_this_machine_ = false;
  bool is_too_soon_ = false;
};

Pages::Pages(const Vitals& vitals, Window& window) : site_(std::make_unique<Site>(vitals, window)) {
  // cpp-httplib has just had the signal ignored, which children would inherit, unlike a handler.
  std::signal(SIGPIPE, [](int) {});
}

Pages::~Pages() = default;

std::optional<std::string> Pages::respond(std::string_view request, bool is_from_this_machine) {
  return site_->answer(request, is_from_this_machine);
}

}  // namespace berth::live
