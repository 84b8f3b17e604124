#include "berth/queueing/lines.hpp"

namespace berth {

// NOLINTNEXTLINE(misc-no-recursion): as deep as the families, which is a few levels.
std::optional<Ticket> Lines::first_of(const std::set<Ticket>& heads, Pass pass, Test test,
                                      std::optional<Ticket> best) {
  for (const Ticket& head : heads) {
    if (best && *best < head) break;
    Line& line = lines_.at(head.demand);
    if (line.failed_in == pass) continue;
    if (!test(head)) {
      line.failed_in = pass;
    } else if (line.is_family) {
      best = first_of(line.tickets, pass, test, best);
      if (!best) line.failed_in = pass;
    } else {
      return head;
    }
  }
  return best;
}

/// Takes `out` from a line and puts `in` into it, and likewise upwards while that changes heads.
void Lines::exchange(std::optional<DemandId> demand, std::optional<Ticket> out,
                     std::optional<Ticket> in) {
  for (bool is_family = false;; is_family = true) {
    Line* line = demand ? &lines_[*demand] : nullptr;
    std::set<Ticket>& tickets = line ? line->tickets : roots_;
    const auto head = [&] {
      return tickets.empty() ? std::nullopt : std::optional(*tickets.begin());
    };
    const std::optional<Ticket> before = head();
    auto spare = out ? tickets.extract(*out) : std::set<Ticket>::node_type();
    if (in && spare) {
      spare.value() = *in;
      tickets.insert(std::move(spare));
    } else if (in) {
      tickets.insert(tickets.end(), *in);
    }
    out = before;
    in = head();
    if (!demand || (in && out && in->number == out->number)) return;
    line->is_family = is_family;
    if (in) in->demand = *demand;
    if (out) out->demand = *demand;
    demand = placer_->family(*demand);
  }
}

}  // namespace berth
