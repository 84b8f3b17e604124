#include "berth/kube/client/watch.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/text.hpp"
#include "berth/kube/client/answers.hpp"
#include "berth/kube/client/url.hpp"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstWatchPause = 200ms;
/// Nothing is scheduled meanwhile, so this is a third of client-go's.
constexpr auto kLongestWatchPause = 10s;
/// The API server's own limit.
constexpr auto kPageTimeout = 60s;
/// As client-go: a stream that ends sooner is no sign of health.
constexpr auto kShortStream = 1s;

/// Whether a stream's version is still good after this status. A 504 is also what a version
/// from the future gets, after etcd has been restored.
bool can_resume_after(int status) {
  return status == 0 || status == http::kUnauthorized || status == http::kForbidden ||
         status == http::kTooManyRequests ||
         (status >= http::kServerError && status != http::kGatewayTimeout);
}

}  // namespace

Watch::Watch(Client& client, WatchSettings settings, Consumer& consumer)
    : client_(client),
      settings_(std::move(settings)),
      consumer_(consumer),
      timer_(client.loop(), [this] { ask(); }),
      backoff_(kFirstWatchPause, kLongestWatchPause) {
  timer_.set_now();
}

void Watch::relist() {
  client_.cancel(ticket_);
  forget();
  timer_.set_now();
}

void Watch::forget() {
  synced_ = false;
  next_page_.clear();
  version_.clear();
}

std::string Watch::path_with(std::string_view query) const {
  const bool has_query = settings_.path.find('?') != std::string::npos;
  return fmt::format("{}{}{}", settings_.path, has_query ? '&' : '?', query);
}

void Watch::ask() {
  if (version_.empty()) {
    // With no resourceVersion, the list is as fresh as etcd.
    std::string query = fmt::format("limit={}", settings_.page_size);
    if (!next_page_.empty()) query += "&continue=" + url_escaped(next_page_);
    ticket_ = client_.send({.path = path_with(query), .timeout = kPageTimeout, .persist = false},
                           [this](Reply reply) { take_page(std::move(reply)); });
    return;
  }
  opened_.reset();
  broken_.reset();
  const auto life = std::chrono::floor<std::chrono::seconds>(jittered(settings_.stream_life));
  ticket_ =
      client_.send({.lane = Lane::kWatch,
                    .path = path_with(fmt::format(
                        "watch=1&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                        life.count(), url_escaped(version_))),
                    .timeout = life + settings_.grace,
                    .persist = false,
                    .on_lines = [this](std::string_view lines) { return take_lines(lines); }},
                   [this](Reply reply) { stream_ended(std::move(reply)); });
}

void Watch::take_page(Reply reply) {
  std::optional<Page> page;
  if (reply.is_done()) {
    simdjson::ondemand::parser parser;
    page = read_page(parser, reply.body);
    if (!page) reply = {.problem = settings_.path + ": the answer is not a list; check the server"};
  }
  if (!page) {
    list_failed(reply);
    return;
  }
  problem_.clear();
  synced_ = absent_ = false;
  if (next_page_.empty()) consumer_.list_began();
  for (const std::string_view object : page->objects) {
    // On its own, so that what the consumer makes of one object cannot upset the others.
    simdjson::ondemand::document document = parser_.iterate(padded(object));
    consumer_.changed(document.get_object());
  }
  next_page_ = page->next;
  timer_.set_now();
  if (!next_page_.empty()) return;
  version_ = page->version;
  synced_ = true;
  consumer_.list_ended();
}

void Watch::list_failed(const Reply& reply) {
  if (reply.too_large && settings_.page_size > 1) {
    settings_.page_size /= 2;
    timer_.set_now();
  } else if (reply.status == http::kNotFound && settings_.optional) {
    problem_.clear();
    next_page_.clear();
    timer_.set_in(settings_.look_again);
    if (synced_ && absent_) return;
    consumer_.list_began();
    synced_ = absent_ = true;
    consumer_.list_ended();
  } else {
    if (!can_resume_after(reply.status)) next_page_.clear();
    // It may exist now, so it no longer counts as empty.
    if (reply.status == http::kForbidden) synced_ = absent_ = false;
    retry(reply);
  }
}

bool Watch::take_lines(std::string_view lines) {
  if (!opened_) {
    opened_ = Clock::now();
    problem_.clear();
  }
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (line.find_first_not_of(" \r") == std::string_view::npos) continue;
    std::optional<WatchEvent> event = read_event(parser_, line);
    if (!event || event->type == WatchEvent::Type::kError) {
      const Status status = event ? read_failure(event->object) : Status{0, "a line is no event"};
      broken_ = {
          .status = status.code,
          .problem = fmt::format("{}: the watch broke off: {:?}", settings_.path, status.message)};
      return false;
    }
    version_ = std::move(event->version);
    if (event->type == WatchEvent::Type::kBookmark) continue;
    simdjson::ondemand::document document = parser_.iterate(padded(event->object));
    if (event->type == WatchEvent::Type::kDeleted) {
      consumer_.deleted(document.get_object());
    } else {
      consumer_.changed(document.get_object());
    }
  }
  return true;
}

void Watch::stream_ended(Reply reply) {
  const bool has_lasted = opened_ && Clock::now() - *opened_ >= kShortStream;
  if (has_lasted) backoff_.reset();
  if (reply.is_done() && !broken_) {
    timer_.set_in(has_lasted ? 0ms : backoff_.next());
    return;
  }
  // To resume after a bad line or an error within the stream would only meet it again.
  const bool can_resume = broken_ ? broken_->status == http::kTooManyRequests
                                  : can_resume_after(reply.status) && !reply.too_large;
  if (!can_resume) forget();
  if (broken_) reply = *broken_;
  retry(reply);
}

void Watch::retry(const Reply& reply) {
  problem_ = reply.problem;
  timer_.set_in(reply.retry_after + backoff_.next());
  consumer_.troubled(reply);
}

}  // namespace berth::kube
