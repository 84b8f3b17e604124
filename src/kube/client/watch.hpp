#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include <simdjson.h>

#include "berth/kube/client/backoff.hpp"
#include "berth/kube/client/client.hpp"

namespace berth::kube {

/// Keeps a copy of a collection. An object is parsed where it arrived, and is valid only during the
/// call; it may be left half read. No call may throw, or relist or destroy the watch.
class Consumer {
 public:
  virtual ~Consumer() = default;

  /// Every object that exists will now be given to `changed`. A list that fails begins again.
  virtual void list_began() = 0;
  /// What has not been given since the last `list_began` is gone.
  virtual void list_ended() = 0;
  /// Or added.
  virtual void changed(simdjson::ondemand::object object) = 0;
  virtual void deleted(simdjson::ondemand::object object) = 0;
  /// For the log. The watch tries again by itself.
  virtual void troubled(const Reply& reply) = 0;
};

struct WatchSettings {
  /// A collection's, such as "/api/v1/pods". It may have a query with selectors.
  std::string path{};
  /// Whether the server may lack the resource, as with a CRD. It then counts as empty.
  bool optional = false;
  /// How often to look for it while it does.
  std::chrono::milliseconds look_again = std::chrono::seconds(30);
  /// As client-go. It is halved for as long as a page is too large.
  std::size_t page_size = 500;
  /// As client-go, the server is asked to end each stream after one to two times this.
  std::chrono::seconds stream_life = std::chrono::minutes(5);
  /// A stream that outlives that by so much is dead.
  std::chrono::milliseconds grace = std::chrono::seconds(30);
};

/// Lists a collection and then follows it, through any failure, for as long as it lives. It holds
/// one page or one read's worth of events at a time. The client and the consumer must outlive it.
class Watch {
 public:
  Watch(Client& client, WatchSettings settings, Consumer& consumer);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { client_.cancel(ticket_); }

  /// The consumer has had a whole list, and all changes from then up to some moment.
  bool is_synced() const { return synced_; }
  /// The server lacks an optional resource.
  bool is_absent() const { return absent_; }
  /// The latest failure, until a request succeeds. While there is one, the copy may be stale.
  const std::string& problem() const { return problem_; }

  /// Starts over from the server's present state, as a new leader must.
  void relist();

 private:
  void ask();
  void take_page(Reply reply);
  void list_failed(const Reply& reply);
  bool take_lines(std::string_view lines);
  void stream_ended(Reply reply);
  void forget();
  void retry(const Reply& reply);
  std::string path_with(std::string_view query) const;

  Client& client_;
  WatchSettings settings_;
  Consumer& consumer_;
  Timer timer_;
  Backoff backoff_;
  Client::Ticket ticket_ = 0;
  /// Grows to the largest object, never to a page.
  simdjson::ondemand::parser parser_;

  bool synced_ = false;
  bool absent_ = false;
  std::string problem_;
  /// Where the list goes on. Empty before its first page.
  std::string next_page_;
  /// Where a stream resumes. Empty until a list has ended.
  std::string version_;
  /// When the server agreed to the stream.
  std::optional<Clock::Time> opened_;
  /// What the server said within the stream to end it, or what was wrong with it.
  std::optional<Reply> broken_;
};

}  // namespace berth::kube
