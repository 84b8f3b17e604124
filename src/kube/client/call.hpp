#pragma once

#include <functional>
#include <optional>
#include <string>

#include "berth/kube/client/backoff.hpp"
#include "berth/kube/client/transport.hpp"

namespace berth::kube {

/// One request through all its attempts, by the rules that `Client` states.
class Call {
 public:
  struct Hooks {
    std::function<bool()> may_send{};
    /// May destroy the call.
    std::function<void(Reply)> answered{};
  };

  /// The first attempt is made from the loop.
  Call(EventLoop& loop, Transport& transport, Credentials& credentials, Request request,
       Hooks hooks);

  Lane lane() const { return request_.lane; }

  /// The plugin has ended.
  void wake();

 private:
  void attempt();
  void judge(Exchange exchange);
  std::optional<Clock::Duration> pause_after(const Exchange& exchange);
  void refuse(std::string problem);
  void finish(Reply reply);

  Transport& transport_;
  Credentials& credentials_;
  Request request_;
  Hooks hooks_;
  Clock::Time deadline_;
  Backoff backoff_;
  Timer timer_;
  std::optional<Transfer> transfer_;

  Identity identity_;
  bool awaits_plugin_ = false;
  bool has_refreshed_ = false;
  /// An earlier attempt may have had its effect.
  bool in_doubt_ = false;
};

}  // namespace berth::kube
