// In turn, passing over jobs that do not fit.
//
// A pass does not visit every waiting job. Jobs of one demand fail together, so they stand in one
// line; and lines form a tree of families, so that one failed test rules out a whole branch.

#include <algorithm>
#include <optional>
#include <set>

#include "berth/queueing/order.hpp"

namespace berth {
namespace {

class Skip final : public Order {
 public:
  explicit Skip(Placer& placer) : placer_(placer) {}

  void add(const Ticket& ticket) override { newcomers_.push_back(ticket); }

  void remove(const Ticket& ticket) override {
    // Without waiting, each job that fails is withdrawn at once, and need never be filed.
    if (!unfiled_.empty() && unfiled_.back().job == ticket.job) {
      unfiled_.pop_back();
    } else if (std::erase_if(newcomers_, [&](const Ticket& t) { return t.job == ticket.job; }) ==
               0) {
      file_all();
      exchange(ticket.demand, ticket, std::nullopt);
    }
  }

  void dispatch(bool room_freed, std::vector<JobId>& placed) override {
    file_all();
    // Those who failed before can succeed only in freed room.
    const bool retry = room_freed && !roots_.empty();
    std::ranges::sort(newcomers_, std::less{});
    for (const Ticket& ticket : newcomers_) {
      if (!retry && placer_.try_place(ticket.job, ticket.demand)) {
        placed.push_back(ticket.job);
      } else {
        unfiled_.push_back(ticket);
      }
    }
    newcomers_.clear();
    if (!retry) return;

    file_all();
    ++pass_;
    while (const std::optional<Ticket> ticket = first_with_room(roots_, std::nullopt)) {
      if (placer_.try_place(ticket->job, ticket->demand)) {
        placed.push_back(ticket->job);
        exchange(ticket->demand, ticket, std::nullopt);
      } else {
        lines_[ticket->demand].failed_in = pass_;
      }
    }
  }

 private:
  /// For a job's demand, its tickets. For a family, the first ticket of each line in it, with that
  /// line as its demand.
  struct Line {
    std::set<Ticket> tickets;
    bool is_family = false;
    std::uint64_t failed_in = 0;
  };

  /// The earliest ticket under `heads` that has room, if it is earlier than `best`; else `best`.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the families, which is a few levels.
  std::optional<Ticket> first_with_room(const std::set<Ticket>& heads, std::optional<Ticket> best) {
    for (const Ticket& head : heads) {
      if (best && *best < head) break;
      Line& line = lines_[head.demand];
      if (line.failed_in == pass_) continue;
      if (!placer_.has_room(head.demand)) {
        line.failed_in = pass_;
      } else if (line.is_family) {
        best = first_with_room(line.tickets, best);
        if (!best) line.failed_in = pass_;
      } else {
        return head;
      }
    }
    return best;
  }

  void file_all() {
    for (const Ticket& ticket : unfiled_) exchange(ticket.demand, std::nullopt, ticket);
    unfiled_.clear();
  }

  /// Takes `out` from a line and puts `in` into it, and likewise upwards while that changes heads.
  void exchange(std::optional<DemandId> demand, std::optional<Ticket> out,
                std::optional<Ticket> in) {
    for (bool is_family = false;; is_family = true) {
      std::set<Ticket>& tickets = demand ? lines_.reach(*demand).tickets : roots_;
      const auto head = [&] {
        return tickets.empty() ? std::nullopt : std::optional(*tickets.begin());
      };
      const std::optional<Ticket> before = head();
      if (out) tickets.erase(*out);
      if (in) tickets.insert(*in);
      out = before;
      in = head();
      if (!demand || (in && out && in->number == out->number)) return;
      if (in) in->demand = *demand;
      lines_[*demand].is_family = is_family;
      demand = placer_.family(*demand);
    }
  }

  Placer& placer_;
  /// Not yet tried.
  std::vector<Ticket> newcomers_;
  /// Tried, but not yet in a line.
  std::vector<Ticket> unfiled_;
  IdVector<DemandId, Line> lines_;
  /// As for a family, of the lines that belong to none.
  std::set<Ticket> roots_;
  std::uint64_t pass_ = 0;
};

}  // namespace

std::unique_ptr<Order> make_skip_order(Placer& placer) { return std::make_unique<Skip>(placer); }

}  // namespace berth
