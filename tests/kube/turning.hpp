#pragma once

// Turning the loop, for tests.

#include <functional>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "berth/kube/client/client.hpp"
#include "berth/kube/client/watch.hpp"

namespace berth::kube {

/// Gives whether `is_over` came true within `limit`.
inline bool run_for(
    EventLoop& loop, Clock::Duration limit,
    const std::function<bool()>& is_over = [] { return false; }) {
  bool late = false;
  Timer timer(loop, [&] { late = true; });
  timer.set_in(limit);
  while (!late && !is_over()) loop.turn();
  return is_over();
}

inline void run_until(EventLoop& loop, const std::function<bool()>& is_over) {
  if (!run_for(loop, std::chrono::seconds(60), is_over)) throw std::runtime_error("waited in vain");
}

/// A request, and its reply once that has come.
class Sent {
 public:
  Sent(Client& client, Request request)
      : client_(client),
        ticket_(
            client.send(std::move(request), [this](Reply reply) { reply_ = std::move(reply); })) {}
  Sent(const Sent&) = delete;
  Sent& operator=(const Sent&) = delete;
  ~Sent() { client_.cancel(ticket_); }

  bool is_answered() const { return reply_.has_value(); }
  Reply reply() {
    run_until(client_.loop(), [&] { return is_answered(); });
    return reply_.value_or(Reply());
  }

 private:
  Client& client_;
  std::optional<Reply> reply_;
  Client::Ticket ticket_;
};

/// Keeps the names of a collection's objects.
struct Mirror : Consumer {
  static std::string name_of(simdjson::ondemand::object& object) {
    return std::string(object["metadata"]["name"].get_string().value());
  }

  void list_began() override { listed.clear(); }
  void list_ended() override {
    std::erase_if(names, [&](const std::string& name) { return !listed.contains(name); });
    ++lists;
  }
  void changed(simdjson::ondemand::object object) override {
    listed.insert(*names.insert(name_of(object)).first);
    ++changes;
  }
  void deleted(simdjson::ondemand::object object) override { names.erase(name_of(object)); }
  void troubled(const Reply& reply) override { troubles.push_back(reply.status); }

  std::set<std::string> names;
  std::set<std::string> listed;
  int lists = 0;
  int changes = 0;
  std::vector<int> troubles;
};

}  // namespace berth::kube
