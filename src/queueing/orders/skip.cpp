// In turn, passing over jobs that do not fit.
//
// A pass does not visit every waiting job. Jobs of one demand fail together, so only the first of
// each is tried; and a whole family of demands is passed over when its GPUs are not to be had.

#include <algorithm>
#include <map>
#include <set>

#include "berth/queueing/order.hpp"

namespace berth {
namespace {

class Skip final : public Order {
 public:
  void add(const Ticket& ticket) override { newcomers_.push_back(ticket); }

  void remove(const Ticket& ticket) override {
    const auto same = [&](const Ticket& other) { return other.job == ticket.job; };
    if (std::erase_if(newcomers_, same) == 0) unfile(ticket);
  }

  void dispatch(Placer& placer, bool room_freed, std::vector<JobId>& placed) override {
    // Those who failed before can succeed only in freed room.
    const bool retry = room_freed && !heads_.empty();
    std::sort(newcomers_.begin(), newcomers_.end());
    for (const Ticket& ticket : newcomers_) {
      if (!retry && placer.try_place(ticket.job, ticket.demand)) {
        placed.push_back(ticket.job);
      } else {
        file(ticket, placer.family(ticket.demand));
      }
    }
    newcomers_.clear();
    if (retry) try_all(placer, placed);
  }

 private:
  struct Line {
    DemandId family{};
    std::set<Ticket> tickets;
  };

  /// Merges the families, each of which is in order already.
  void try_all(Placer& placer, std::vector<JobId>& placed) {
    const auto later = [](const Ticket& a, const Ticket& b) { return b < a; };
    for (const auto& [family, heads] : heads_) next_.push_back(*heads.begin());
    std::ranges::make_heap(next_, later);
    while (!next_.empty()) {
      std::ranges::pop_heap(next_, later);
      const Ticket ticket = next_.back();
      next_.pop_back();
      const DemandId family = lines_[ticket.demand].family;
      if (placer.try_place(ticket.job, ticket.demand)) {
        placed.push_back(ticket.job);
        unfile(ticket);
      } else if (!placer.has_room(family)) {
        continue;
      }
      const auto heads = heads_.find(family);
      if (heads == heads_.end()) continue;
      if (const auto head = heads->second.upper_bound(ticket); head != heads->second.end()) {
        next_.push_back(*head);
        std::ranges::push_heap(next_, later);
      }
    }
  }

  void file(const Ticket& ticket, DemandId family) {
    Line& line = lines_.reach(ticket.demand);
    line.family = family;
    const auto place = line.tickets.insert(ticket).first;
    if (place != line.tickets.begin()) return;
    std::set<Ticket>& heads = heads_[family];
    if (line.tickets.size() > 1) heads.erase(*std::next(place));
    heads.insert(ticket);
  }

  void unfile(const Ticket& ticket) {
    auto& [family, tickets] = lines_[ticket.demand];
    std::set<Ticket>& heads = heads_[family];
    heads.erase(ticket);
    tickets.erase(ticket);
    if (!tickets.empty()) heads.insert(*tickets.begin());
    if (heads.empty()) heads_.erase(family);
  }

  /// Not yet tried.
  std::vector<Ticket> newcomers_;
  IdVector<DemandId, Line> lines_;
  /// The first ticket of each line, by family.
  std::map<DemandId, std::set<Ticket>> heads_;
  std::vector<Ticket> next_;
};

}  // namespace

std::unique_ptr<Order> make_skip_order() { return std::make_unique<Skip>(); }

}  // namespace berth
