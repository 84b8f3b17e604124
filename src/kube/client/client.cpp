#include "berth/kube/client/client.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "berth/kube/client/call.hpp"

namespace berth::kube {
namespace {

constexpr std::array kLanes{Lane::kLease, Lane::kWatch,  Lane::kRead,
                            Lane::kBind,  Lane::kStatus, Lane::kEvent};
/// Few, so that they leave the server's time to binds. It also bounds the pages held in memory.
constexpr std::size_t kOthersAtOnce = 4;

}  // namespace

class Client::Lanes {
 public:
  Lanes(EventLoop& loop, const Config& config, const ClientSettings& settings)
      : loop_(loop),
        settings_(settings),
        transport_(loop, config),
        credentials_(loop, config,
                     [this] {
                       for (auto& [ticket, call] : calls_) call.wake();
                     }),
        timer_(loop, [this] { advance(); }) {}

  Ticket send(Request request, Callback answered) {
    const bool is_fenced = request.method != Method::kGet && request.lane != Lane::kLease;
    Queue& queue = queue_of(request.lane);
    queue.waiting.emplace(++last_ticket_,
                          Waiting{std::move(request), std::move(answered), Clock::now(),
                                  is_fenced ? std::optional(term_()) : std::nullopt});
    timer_.set_now();
    return last_ticket_;
  }

  void cancel(Ticket ticket) {
    for (Queue& queue : queues_) queue.waiting.erase(ticket);
    retire(ticket);
  }

  std::size_t unanswered(Lane lane) {
    return queue_of(lane).waiting.size() + queue_of(lane).under_way;
  }

  void fence(std::function<std::uint64_t()> term) { term_ = std::move(term); }
  EventLoop& loop() const { return loop_; }

 private:
  struct Waiting {
    Request request;
    Callback answered;
    Clock::Time since;
    /// The one that it must go out in, if any.
    std::optional<std::uint64_t> term;
  };
  struct Queue {
    std::map<Ticket, Waiting> waiting;
    std::size_t under_way = 0;
  };

  Queue& queue_of(Lane lane) { return queues_[static_cast<std::size_t>(lane)]; }

  std::size_t width_of(Lane lane) const {
    if (lane == Lane::kWatch) return std::numeric_limits<std::size_t>::max();
    return lane == Lane::kBind ? settings_.binds_at_once : kOthersAtOnce;
  }

  Clock::Time time_to_go(const Waiting& event) {
    const Clock::Time latest = event.since + settings_.event_patience;
    if (unanswered(Lane::kBind) > 0) return latest;
    return std::min(latest, last_bind_ + settings_.lull);
  }

  void advance() {
    for (const Lane lane : kLanes) {
      Queue& queue = queue_of(lane);
      while (!queue.waiting.empty() && queue.under_way < width_of(lane)) {
        if (lane == Lane::kEvent) {
          const Clock::Time time = time_to_go(queue.waiting.begin()->second);
          if (time > Clock::now()) {
            timer_.set(time);
            break;
          }
        }
        auto first = queue.waiting.extract(queue.waiting.begin());
        ++queue.under_way;
        start(first.key(), std::move(first.mapped()));
      }
    }
    // Last, because these callbacks may send, and so set the timer for sooner.
    auto& events = queue_of(Lane::kEvent).waiting;
    while (events.size() > settings_.most_waiting_events) {
      const Callback answered = std::move(events.extract(events.begin()).mapped().answered);
      if (answered) answered({.problem = "an event was dropped, because too many are waiting"});
    }
  }

  void start(Ticket ticket, Waiting waiting) {
    if (Request& request = waiting.request; request.time_left) {
      request.timeout =
          std::clamp(request.time_left(), std::chrono::milliseconds(1), request.timeout);
    }
    const auto may_send = [this, term = waiting.term] {
      return !term || (*term != 0 && *term == term_());
    };
    const auto on_reply = [this, ticket, answered = std::move(waiting.answered)](Reply reply) {
      retire(ticket);
      if (answered) answered(std::move(reply));
    };
    calls_.try_emplace(ticket, loop_, transport_, credentials_, std::move(waiting.request),
                       Call::Hooks{may_send, on_reply});
  }

  void retire(Ticket ticket) {
    timer_.set_now();
    const auto found = calls_.find(ticket);
    if (found == calls_.end()) return;
    const Lane lane = found->second.lane();
    if (lane == Lane::kBind) last_bind_ = Clock::now();
    --queue_of(lane).under_way;
    calls_.erase(found);
  }

  EventLoop& loop_;
  ClientSettings settings_;
  Transport transport_;
  Credentials credentials_;
  std::function<std::uint64_t()> term_ = [] { return 1; };
  std::array<Queue, kLanes.size()> queues_;
  std::map<Ticket, Call> calls_;
  Ticket last_ticket_ = 0;
  Clock::Time last_bind_;
  Timer timer_;
};

Client::Client(EventLoop& loop, const Config& config, const ClientSettings& settings)
    : lanes_(std::make_unique<Lanes>(loop, config, settings)) {}

Client::~Client() = default;

Client::Ticket Client::send(Request request, Callback answered) {
  return lanes_->send(std::move(request), std::move(answered));
}

void Client::cancel(Ticket ticket) { lanes_->cancel(ticket); }
std::size_t Client::unanswered(Lane lane) const { return lanes_->unanswered(lane); }
void Client::fence(std::function<std::uint64_t()> term) { lanes_->fence(std::move(term)); }
EventLoop& Client::loop() const { return lanes_->loop(); }

}  // namespace berth::kube
