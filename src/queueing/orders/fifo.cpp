// Strictly in turn: a job that does not fit holds up all behind it.

#include <set>

#include "berth/queueing/order.hpp"

namespace berth {
namespace {

class Fifo final : public Order {
 public:
  explicit Fifo(Placer& placer) : placer_(placer) {}

  void add(const Ticket& ticket) override { line_.insert(ticket); }
  void remove(const Ticket& ticket) override { line_.erase(ticket); }

  void dispatch(bool /*room_freed*/, std::vector<JobId>& placed) override {
    while (!line_.empty() && placer_.try_place(line_.begin()->job, line_.begin()->demand)) {
      placed.push_back(line_.begin()->job);
      line_.erase(line_.begin());
    }
  }

 private:
  Placer& placer_;
  std::set<Ticket> line_;
};

}  // namespace

std::unique_ptr<Order> make_fifo_order(Placer& placer) { return std::make_unique<Fifo>(placer); }

}  // namespace berth
