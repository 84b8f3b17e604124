// berth's own order: fair between queues first, short jobs first within each, and room reserved for
// jobs that would otherwise be passed for ever. docs/queueing.md describes it.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "berth/queueing/fair/reservations.hpp"
#include "berth/queueing/pacing.hpp"

namespace berth {
namespace {

using fair::Grounds;
using fair::Sizes;
using Claim = fair::Reservations::Claim;

constexpr Sizes kAllSizes = ~0U;

// The waits here are in typical run times.
/// The oldest job goes first, and reserves, once it has waited so long.
constexpr double kSeniorWait = 3;
constexpr double kStall = 0.2;
/// A large job takes room that it fits, ahead of its turn, once it has waited so long and a part of
/// its own length: small jobs would break that room up.
constexpr double kRipeWait = 1.4;
constexpr double kRipeLength = 0.7;
constexpr double kRipeSize = 5;
/// Nothing is reserved for jobs that rank behind a small one that has waited so long.
constexpr double kSmallWait = 0.2;

constexpr double kMostReservations = 2;
constexpr int kMostConsidered = 8;
/// Reviews add about half a microsecond to each start and stop.
constexpr double kEffortPerChange = 20;
constexpr double kEffortPerSecond = 0.5;
constexpr double kSavings = 500;

class BerthOrder final : public Order {
 public:
  explicit BerthOrder(const OrderContext& context)
      : books_(context.books),
        run_times_(books_),
        standings_(books_),
        backlog_(books_, run_times_, standings_),
        reservations_(books_, run_times_, backlog_),
        credit_(books_, kEffortPerChange, kEffortPerSecond) {}

  void add(const Ticket& ticket) override {
    file_newcomer();
    run_times_.catch_up();
    run_times_.classify(ticket.job);
    newcomer_ = ticket;
  }

  void remove(const Ticket& ticket) override {
    file_newcomer();
    reservations_.forget(ticket);
    backlog_.erase(ticket);
    if (senior_ && senior_->job == ticket.job) senior_.reset();
  }

  void dispatch(Starter& starter, bool /*retry*/) override {
    run_times_.catch_up();
    if (newcomer_ && backlog_.empty() && starter.try_start(*newcomer_, {})) newcomer_.reset();
    file_newcomer();
    if (const std::optional<Time> expiry = alarm(); expiry && *expiry <= books_.now) review();
    while (start_one(starter)) {
    }
  }

  void on_charge(JobId job) override {
    // One that was found running has never waited.
    if (books_.jobs[job].stage == Stage::kRunning) run_times_.classify(job);
    run_times_.started(job);
    reservations_.on_start(job);
    standings_.follow_use(books_.jobs[job].queue);
  }

  void on_refund(JobId job, bool finished) override {
    run_times_.stopped(job, finished);
    standings_.follow_use(books_.jobs[job].queue);
  }

  void recall(const PastJob& job) override { run_times_.recall(job); }

  std::optional<Time> alarm() const override { return reservations_.expiry(); }

  std::string describe(JobId job) const override {
    return reservations_.is_held_for(books_.jobs[job].ticket) ? "nodes are being drained for it"
                                                              : "";
  }

 private:
  void file_newcomer() {
    if (newcomer_) backlog_.insert(*newcomer_);
    newcomer_.reset();
  }

  bool start_one(Starter& starter) {
    const Sizes sizes = backlog_.sizes_that_might_start(starter, reservations_.all_sites());
    if (sizes == 0) return false;
    // Room need be reserved only when some job is about to take it.
    if (credit_.is_available()) review();
    while (const std::optional<Ticket> ticket = next(starter, sizes)) {
      if (starter.try_start(*ticket, reservations_.access_for(*ticket))) {
        remove(*ticket);
        failed_.clear();
        return true;
      }
      failed_.push_back(ticket->job);
    }
    failed_.clear();
    return false;
  }

  /// The first that may start, unless one of no less right has waited too long.
  std::optional<Ticket> next(Starter& starter, Sizes sizes) {
    const auto may_start = [&](const Ticket& ticket) {
      const bool has_failed = ticket.demand == books_.jobs[ticket.job].demand &&
                              std::ranges::count(failed_, ticket.job) > 0;
      return !has_failed && starter.may_start(ticket, reservations_.access_for(ticket));
    };
    backlog_.begin_pass();
    const std::optional<Ticket> first = backlog_.first(sizes, may_start);
    if (!first) return std::nullopt;
    if (senior_ && !backlog_.goes_before(*first, *senior_, Grounds::kPrivilege) &&
        may_start(*senior_))
      return senior_;

    const Sizes large = sizes & (kAllSizes << static_cast<int>(kRipeSize));
    if (large == 0) return first;
    const std::optional<Ticket> ripe = backlog_.first(large, [&](const Ticket& ticket) {
      return waited(ticket) >=
                 kRipeWait * run_times_.typical() + kRipeLength * run_times_.expected(ticket.job) &&
             may_start(ticket);
    });
    return ripe && !backlog_.goes_before(*first, *ripe, Grounds::kFairShare) ? ripe : first;
  }

  /// Makes the reservations anew.
  void review() {
    const auto effort = [&] { return books_.placer.effort() + backlog_.effort(); };
    const std::int64_t before = effort();
    reservations_.clear();
    const auto reserve = [&](const Ticket& ticket, Claim claim) {
      if (!books_.placer.fits(ticket.demand, {})) reservations_.reserve(ticket, claim);
    };

    // A queue that has its share may yet go first, one job at a time, when its line has stalled.
    const Time stall{std::llround(1000 * kStall * run_times_.typical())};
    senior_ = backlog_.oldest([&](const Ticket& ticket) {
      return has_quota(ticket) &&
             (!is_over_share(ticket) || run_times_.last_start(ticket.job) <= books_.now - stall);
    });
    if (senior_ && waited(*senior_) < kSeniorWait * run_times_.patience()) senior_.reset();
    if (senior_) reserve(*senior_, Claim::kSenior);

    backlog_.begin_pass();
    for (int i = 0;
         i < kMostConsidered && reservations_.count() < static_cast<std::size_t>(kMostReservations);
         ++i) {
      const std::optional<Ticket> ticket = backlog_.first(
          kAllSizes, [&](const Ticket& t) { return has_quota(t) && !is_over_share(t); });
      if (!ticket) break;
      backlog_.pass_over(*ticket);
      if (books_.size(ticket->job).gpus <= kWholeGpu) {
        if (waited(*ticket) > kSmallWait * run_times_.typical()) break;
      } else if (!reservations_.is_held_for(*ticket)) {
        reserve(*ticket, backlog_.is_privileged(*ticket) ? Claim::kPrivileged : Claim::kOrdinary);
      }
    }
    credit_.spend(effort() - before, kSavings);
  }

  bool has_quota(const Ticket& ticket) const {
    return !ticket.elastic &&
           books_.accounts.allows(books_.jobs[ticket.job].queue, books_.placer.size(ticket.demand));
  }

  bool is_over_share(const Ticket& ticket) {
    return standings_.is_over_its_share(books_.jobs[ticket.job].queue);
  }

  double waited(const Ticket& ticket) const {
    return in_seconds(books_.now - books_.jobs[ticket.job].submitted);
  }

  const Books& books_;
  fair::RunTimes run_times_;
  fair::Standings standings_;
  fair::Backlog backlog_;
  fair::Reservations reservations_;
  Credit credit_;
  /// The last to arrive. When it is alone and fits, it need never be filed.
  std::optional<Ticket> newcomer_;
  std::optional<Ticket> senior_;
  /// Jobs that seemed able to start and were not, since the last that did.
  std::vector<JobId> failed_;
};

}  // namespace

std::unique_ptr<Order> make_berth_order(const OrderContext& context) {
  return std::make_unique<BerthOrder>(context);
}

}  // namespace berth
