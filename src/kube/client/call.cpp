#include "berth/kube/client/call.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "berth/kube/client/answers.hpp"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstPause = 100ms;
constexpr auto kLongestPause = 5s;
/// An attempt with less time than this could only leave doubt.
constexpr auto kShortestAttempt = 50ms;
/// Room for any refusal by RBAC, which names the user, verb and resource.
constexpr std::size_t kLongestMessage = 1000;

constexpr const char* kFenced = "not sent, because this replica's term as leader is over";

bool is_success(int status) { return status / 100 == 2; }

/// The server's own words. A gateway's might quote the request's headers.
std::string complaint_in(const Reply& reply, const std::string& token) {
  std::string message = read_failure(reply.body).message;
  if (!token.empty()) absl::StrReplaceAll({{token, "[token]"}}, &message);
  std::string problem = fmt::format("HTTP {}", reply.status);
  if (!message.empty()) problem += fmt::format(" {:?}", message.substr(0, kLongestMessage));
  if (reply.status == http::kUnauthorized) problem += "; renew the credentials";
  return problem;
}

}  // namespace

Call::Call(EventLoop& loop, Transport& transport, Credentials& credentials, Request request,
           Hooks hooks)
    : transport_(transport),
      credentials_(credentials),
      request_(std::move(request)),
      hooks_(std::move(hooks)),
      deadline_(Clock::now() + request_.timeout),
      backoff_(kFirstPause, kLongestPause),
      timer_(loop, [this] { attempt(); }) {
  timer_.set_now();
}

void Call::wake() {
  if (awaits_plugin_) timer_.set_now();
}

void Call::attempt() {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
  if (left <= 0ms) {
    refuse(awaits_plugin_ ? "the credential plugin did not finish in time" : "timed out");
    return;
  }
  if (!hooks_.may_send()) {
    refuse(kFenced);
    return;
  }
  const Identity* identity = credentials_.current();
  awaits_plugin_ = identity == nullptr;
  if (!identity) {
    timer_.set(deadline_);
  } else if (!identity->problem.empty()) {
    refuse(identity->problem);
  } else {
    identity_ = {.token = identity->token, .serial = identity->serial};
    transfer_.emplace(transport_, request_, *identity, left,
                      Transfer::Hooks{hooks_.may_send,
                                      [this](Exchange exchange) { judge(std::move(exchange)); }});
  }
}

void Call::judge(Exchange exchange) {
  transfer_.reset();
  Reply& reply = exchange.reply;
  if (is_success(reply.status)) {
    reply.outcome = Outcome::kDone;
    std::exchange(hooks_.answered, {})(std::move(reply));
    return;
  }

  // A 5xx can come after etcd has committed, or from a gateway that gave up waiting.
  const bool was_refused = reply.status != 0 && reply.status < http::kServerError;
  if (request_.method != Method::kGet && exchange.sends > (was_refused ? 1 : 0)) in_doubt_ = true;

  const std::optional<Clock::Duration> pause = pause_after(exchange);
  if (pause && Clock::now() + *pause + kShortestAttempt < deadline_) {
    timer_.set_in(*pause);
    return;
  }
  if (reply.status != 0) {
    reply.problem = complaint_in(reply, identity_.token);
  } else if (exchange.sends == 0 && !hooks_.may_send()) {
    reply.problem = kFenced;
  }
  finish(std::move(reply));
}

std::optional<Clock::Duration> Call::pause_after(const Exchange& exchange) {
  const Reply& reply = exchange.reply;
  if (reply.status == http::kUnauthorized) {
    if (std::exchange(has_refreshed_, true) || !credentials_.reject(identity_.serial)) return {};
    return 0s;
  }
  if (!request_.persist || exchange.hopeless || !hooks_.may_send()) return {};

  // A 429 that names no time is an answer: it is how a disruption budget refuses an eviction.
  const bool is_fault = reply.status == 0 || reply.status >= http::kServerError;
  if (reply.retry_after > 0s && (is_fault || reply.status == http::kTooManyRequests)) {
    return reply.retry_after + jittered(kFirstPause);
  }
  if (is_fault && !in_doubt_) return backoff_.next();
  return {};
}

void Call::refuse(std::string problem) { finish({.problem = std::move(problem)}); }

void Call::finish(Reply reply) {
  reply.outcome = in_doubt_ ? Outcome::kUnknown : Outcome::kRefused;
  reply.problem = fmt::format("{}{}: {}", transport_.address(),
                              request_.path.substr(0, request_.path.find('?')), reply.problem);
  std::exchange(hooks_.answered, {})(std::move(reply));
}

}  // namespace berth::kube
