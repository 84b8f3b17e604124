#pragma once

// libcurl on the event loop: single attempts, over HTTP/1.1 connections that are kept. libcurl
// forbids calls into it from its own callbacks, so those only take note, and ours run afterwards.

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <curl/curl.h>

#include "berth/kube/client/credentials.hpp"
#include "berth/kube/client/event_loop.hpp"
#include "berth/kube/client/request.hpp"

namespace berth::kube {

class Transfer;

/// Owns the connections to one server. Outlives its transfers.
class Transport {
 public:
  Transport(EventLoop& loop, const Config& config);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  /// "HOST:PORT", for messages.
  const std::string& address() const { return address_; }

 private:
  friend Transfer;

  static int on_socket(CURL* easy, curl_socket_t socket, int what, void* self, void* unused);
  static int on_timer(CURLM* multi, long milliseconds, void* self);
  void act(curl_socket_t socket, int ready);
  CURL* take_handle();

  EventLoop& loop_;
  std::string address_;
  /// What stands before a request's path. Its host is the one that the certificate must name.
  std::string base_;
  std::string authority_;
  /// Nothing for the environment's; empty for none.
  std::optional<std::string> proxy_;

  std::map<curl_socket_t, Listener> sockets_;
  Timer timer_;
  /// Those with news for their owners.
  std::vector<Transfer*> stirred_;
  CURLM* multi_ = nullptr;
  /// Those of transfers that have ended, reset. They keep their buffers.
  std::vector<CURL*> spare_handles_;
};

/// What came of one attempt.
struct Exchange {
  /// All but its outcome. The problem is set only if there is no status.
  Reply reply{};
  /// How often the request went out. When a kept connection dies without an answer, libcurl sends
  /// the request again unasked, though the server may have acted on the first.
  int sends = 0;
  /// Another attempt would fail in the same way.
  bool hopeless = false;
};

/// One attempt, which is abandoned if this ends first.
class Transfer {
 public:
  struct Hooks {
    /// Asked at the last moment before each send.
    std::function<bool()> may_send{};
    /// May destroy the transfer.
    std::function<void(Exchange)> ended{};
  };

  /// `request` must outlive it.
  Transfer(Transport& transport, const Request& request, const Identity& identity,
           std::chrono::milliseconds timeout, Hooks hooks);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

 private:
  friend Transport;
  using List = std::unique_ptr<curl_slist, decltype(&::curl_slist_free_all)>;

  template <class Value>
  void set(CURLoption option, Value value);
  void set_route();
  void set_identity(const Identity& identity);
  void set_message(std::chrono::milliseconds timeout);

  static int on_send(void* self, char* to, char* from, int to_port, int from_port);
  static std::size_t on_header(char* bytes, std::size_t one, std::size_t size, void* self);
  static std::size_t on_body(char* bytes, std::size_t one, std::size_t size, void* self);
  int status() const;
  void stir();
  void report();
  void end(CURLcode code);

  Transport& transport_;
  const Request& request_;
  Hooks hooks_;
  List headers_{nullptr, ::curl_slist_free_all};
  List route_{nullptr, ::curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
  CURL* easy_;

  Exchange exchange_;
  bool streaming_ = false;
  /// How much of a stream's body is whole lines.
  std::size_t whole_ = 0;
  std::optional<CURLcode> result_;
};

}  // namespace berth::kube
