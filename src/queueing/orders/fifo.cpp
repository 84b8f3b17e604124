// Strictly in turn: a job that does not fit holds up all behind it. One that waits for its queue's
// quota holds up only that queue.

#include <set>
#include <vector>

#include "berth/queueing/order.hpp"

namespace berth {
namespace {

class Fifo final : public Order {
 public:
  explicit Fifo(const Books& books) : books_(books), lines_(books.accounts.queues().size()) {}

  void add(const Ticket& ticket) override {
    amend(ticket, [&](std::set<Ticket>& line) { line.insert(ticket); });
  }
  void remove(const Ticket& ticket) override {
    amend(ticket, [&](std::set<Ticket>& line) { line.erase(ticket); });
  }

  void dispatch(Starter& starter, bool /*retry*/) override {
    for (auto head = heads_.begin(); head != heads_.end();) {
      const Ticket ticket = *head;
      if (starter.try_start(ticket, {})) {
        remove(ticket);
      } else if (books_.accounts.allows(books_.jobs[ticket.job].queue, books_.size(ticket.job))) {
        return;
      }
      head = heads_.upper_bound(ticket);
    }
  }

 private:
  template <class Change>
  void amend(const Ticket& ticket, Change change) {
    std::set<Ticket>& line = lines_[books_.jobs[ticket.job].queue];
    if (!line.empty()) heads_.erase(*line.begin());
    change(line);
    if (!line.empty()) heads_.insert(*line.begin());
  }

  const Books& books_;
  IdVector<QueueId, std::set<Ticket>> lines_;
  /// The first of each line.
  std::set<Ticket> heads_;
};

}  // namespace

std::unique_ptr<Order> make_fifo_order(const OrderContext& context) {
  return std::make_unique<Fifo>(context.books);
}

}  // namespace berth
