#include "berth/kube/serve/outlet.hpp"

#include "berth/kube/serve/wall_clock.hpp"
#include "berth/live/log.hpp"

namespace berth::kube {
namespace {

/// Enough for every watch to fail at once.
constexpr int kMostTroublesASecond = 20;

}  // namespace

void Outlet::tell(const Meta& pod, const EventKind& kind, std::string_view note) {
  client_.send(event_request(pod, kind, note, settings_.identity), [this](const Reply& reply) {
    if (!reply.is_done() && !is_overtaken(reply)) troubled(reply);
  });
}

void Outlet::troubled(const Reply& reply) {
  vitals_.count(live::Vitals::Count::kApiErrors);
  if (const Time now = wall_time(); now >= second_began_ + std::chrono::seconds(1)) {
    second_began_ = now;
    logged_this_second_ = 0;
  }
  if (++logged_this_second_ > kMostTroublesASecond) return;
  live::log(live::Level::kWarning, "a request failed",
            {{"status", std::int64_t{reply.status}}, {"problem", reply.problem}});
}

}  // namespace berth::kube
