// In turn, passing over jobs that do not fit.

#include <algorithm>
#include <optional>
#include <vector>

#include <absl/container/btree_map.h>

#include "berth/queueing/lines.hpp"
#include "berth/queueing/order.hpp"

namespace berth {
namespace {

class Skip final : public Order {
 public:
  explicit Skip(const OrderContext& context)
      : books_(context.books), queues_differ_(context.queues_differ) {}

  void add(const Ticket& ticket) override { newcomers_.push_back(ticket); }

  void remove(const Ticket& ticket) override {
    // Without waiting, each job that fails is withdrawn at once, and need never be filed.
    if (!unfiled_.empty() && unfiled_.back().job == ticket.job) {
      unfiled_.pop_back();
    } else if (std::erase_if(newcomers_, [&](const Ticket& t) { return t.job == ticket.job; }) ==
               0) {
      file_all();
      unfile(ticket);
    }
  }

  void dispatch(Starter& starter, bool retry) override {
    file_all();
    retry = retry && filed_ > 0;
    std::ranges::sort(newcomers_, std::less{});
    for (const Ticket& ticket : newcomers_) {
      if (retry || !starter.try_start(ticket, {})) unfiled_.push_back(ticket);
    }
    newcomers_.clear();
    if (!retry) return;

    file_all();
    ++pass_;
    // Each queue's first job that may start. What is started meanwhile can only rule jobs out.
    const auto later = [](const Ticket& a, const Ticket& b) { return b < a; };
    const auto may_start = [&](const Ticket& ticket) { return starter.may_start(ticket, {}); };
    const auto nominate = [&](Lines& lines) {
      const std::optional<Ticket> ticket = lines.first(pass_, may_start);
      if (!ticket) return;
      nominees_.push_back(*ticket);
      std::ranges::push_heap(nominees_, later);
    };
    for (auto& [queue, lines] : lines_) nominate(lines);
    while (!nominees_.empty()) {
      std::ranges::pop_heap(nominees_, later);
      const Ticket ticket = nominees_.back();
      nominees_.pop_back();
      if (starter.try_start(ticket, {})) {
        unfile(ticket);
      } else {
        lines_of(ticket).pass_over(ticket.demand, pass_);
      }
      if (const auto lines = lines_.find(key_of(ticket)); lines != lines_.end())
        nominate(lines->second);
    }
  }

 private:
  QueueId key_of(const Ticket& ticket) const {
    return queues_differ_ ? books_.jobs[ticket.job].queue : QueueId{};
  }

  Lines& lines_of(const Ticket& ticket) {
    return lines_.try_emplace(key_of(ticket), books_.placer).first->second;
  }

  void file_all() {
    for (const Ticket& ticket : unfiled_) lines_of(ticket).insert(ticket);
    filed_ += unfiled_.size();
    unfiled_.clear();
  }

  void unfile(const Ticket& ticket) {
    Lines& lines = lines_of(ticket);
    lines.erase(ticket);
    --filed_;
    if (lines.empty() && queues_differ_) lines_.erase(key_of(ticket));
  }

  const Books& books_;
  bool queues_differ_;
  /// Not yet tried.
  std::vector<Ticket> newcomers_;
  /// Tried, but not yet in a line.
  std::vector<Ticket> unfiled_;
  absl::btree_map<QueueId, Lines> lines_;
  /// A heap, during a pass.
  std::vector<Ticket> nominees_;
  std::size_t filed_ = 0;
  Lines::Pass pass_ = 0;
};

}  // namespace

std::unique_ptr<Order> make_skip_order(const OrderContext& context) {
  return std::make_unique<Skip>(context);
}

}  // namespace berth
