#include "berth/kube/client/transport.hpp"

#include <system_error>

#include <fmt/format.h>

#include "berth/kube/client/url.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

/// More than all lanes and watches use. By default libcurl closes most of them after a burst.
constexpr long kKeptConnections = 128;

}  // namespace

Transport::Transport(EventLoop& loop, const Config& config)
    : loop_(loop),
      authority_(config.authority),
      timer_(loop, [this] { act(CURL_SOCKET_TIMEOUT, 0); }) {
  const std::optional<Url> url = parse_url(config.server);
  if (!url) throw InputError("the API server's address is not a URL; write https://HOST:PORT");
  address_ = url->host + ":" + url->port;
  std::string name = config.server_name.empty() ? url->host : config.server_name;
  if (name.find(':') != std::string::npos && !name.starts_with('[')) name = "[" + name + "]";
  base_ = fmt::format("{}://{}:{}{}", url->scheme, name, url->port, url->path);

  if (!config.proxy.empty() || url->is_loopback()) proxy_ = config.proxy;
  // To kubectl, socks5 means that the proxy looks the name up.
  if (proxy_ && proxy_->starts_with("socks5:")) proxy_->insert(proxy_->find(':'), "h");

  if (::curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
    throw std::runtime_error("cannot start libcurl");
  }
  multi_ = ::curl_multi_init();
  ::curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
  ::curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  ::curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
  ::curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  ::curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, kKeptConnections);
}

Transport::~Transport() {
  for (CURL* handle : spare_handles_) ::curl_easy_cleanup(handle);
  ::curl_multi_cleanup(multi_);
  ::curl_global_cleanup();
}

CURL* Transport::take_handle() {
  if (spare_handles_.empty()) return ::curl_easy_init();
  CURL* const handle = spare_handles_.back();
  spare_handles_.pop_back();
  return handle;
}

int Transport::on_socket(CURL* /*easy*/, curl_socket_t socket, int what, void* self,
                         void* /*unused*/) {
  auto& transport = *static_cast<Transport*>(self);
  transport.sockets_.erase(socket);
  if (what == CURL_POLL_REMOVE) return 0;
  try {
    transport.sockets_.try_emplace(
        socket, transport.loop_, socket,
        Listener::Ready{(what & CURL_POLL_IN) != 0, (what & CURL_POLL_OUT) != 0},
        [&transport, socket](Listener::Ready ready) {
          transport.act(socket,
                        (ready.read ? CURL_CSELECT_IN : 0) | (ready.write ? CURL_CSELECT_OUT : 0));
        });
  } catch (const std::system_error&) {
    // The transfer then runs into its timeout. An error from here would fail all the others too.
    return 0;
  }
  return 0;
}

int Transport::on_timer(CURLM* /*multi*/, long milliseconds, void* self) {
  Timer& timer = static_cast<Transport*>(self)->timer_;
  if (milliseconds < 0) {
    timer.cancel();
  } else {
    timer.set_in(std::chrono::milliseconds(milliseconds));
  }
  return 0;
}

void Transport::act(curl_socket_t socket, int ready) {
  int count = 0;
  ::curl_multi_socket_action(multi_, socket, ready, &count);
  if (socket == CURL_SOCKET_TIMEOUT) {
    // libcurl's clock may be a little behind ours, and it does not ask twice for one deadline.
    long left = -1;
    ::curl_multi_timeout(multi_, &left);
    on_timer(multi_, left, this);
  }
  while (const CURLMsg* message = ::curl_multi_info_read(multi_, &count)) {
    Transfer* transfer = nullptr;
    ::curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
    transfer->result_ = message->data.result;
    transfer->stir();
  }
  while (!stirred_.empty()) {
    Transfer* transfer = stirred_.front();
    stirred_.erase(stirred_.begin());
    transfer->report();
  }
}

}  // namespace berth::kube
