// berth's own order: fair between queues first, short jobs first within each, and room reserved for
// jobs that would otherwise be passed for ever. docs/queueing.md describes it.

#include <optional>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "berth/queueing/fair/reviews.hpp"

namespace berth {
namespace {

using fair::Grounds;
using fair::Sizes;

/// How often a job may be passed when room has been drained for it.
constexpr int kMostPasses = 1;

class BerthOrder final : public Order {
 public:
  explicit BerthOrder(const OrderContext& context)
      : books_(context.books),
        run_times_(books_),
        standings_(books_),
        backlog_(books_, run_times_, standings_),
        reviews_(books_, run_times_, standings_, backlog_, context.moves) {}

  void add(const Ticket& ticket) override {
    file_newcomer();
    run_times_.catch_up();
    run_times_.classify(ticket.job);
    newcomer_ = ticket;
  }

  void remove(const Ticket& ticket) override {
    file_newcomer();
    reviews_.forget(ticket);
    backlog_.erase(ticket);
    times_passed_.erase(ticket.job);
  }

  void dispatch(Starter& starter, bool /*retry*/) override {
    run_times_.catch_up();
    if (newcomer_ && backlog_.empty() && starter.try_start(*newcomer_, {})) newcomer_.reset();
    file_newcomer();
    if (reviews_.is_urgent()) reviews_.review();
    failed_.clear();
    while (start_one(starter)) {
    }
  }

  void on_charge(JobId job) override {
    // One that was found running has never waited.
    if (books_.jobs[job].stage == Stage::kRunning) run_times_.classify(job);
    run_times_.started(job);
    reviews_.on_start(job);
    standings_.follow_use(books_.jobs[job].queue);
  }

  void on_refund(JobId job, bool finished) override {
    run_times_.stopped(job, finished);
    reviews_.on_stop(job);
    standings_.follow_use(books_.jobs[job].queue);
  }

  void on_resize(JobId job) override { standings_.follow_use(books_.jobs[job].queue); }

  void recall(const PastJob& job) override { run_times_.recall(job); }

  OrderLessons save() const override {
    OrderLessons lessons = run_times_.save();
    for (const QueueId id : books_.accounts.queues().ids()) {
      lessons.queues[index_of(id)].past_use = standings_.past_use(id);
    }
    return lessons;
  }

  void restore(const OrderLessons& lessons) override {
    run_times_.restore(lessons);
    absl::flat_hash_map<std::string_view, QueueId> ids;
    const Queues& queues = books_.accounts.queues();
    for (const QueueId id : queues.ids()) ids[queues[id].name] = id;
    for (const OrderLessons::OfQueue& queue : lessons.queues) {
      const auto id = ids.find(queue.name);
      if (id == ids.end()) continue;
      run_times_.restore(id->second, queue);
      standings_.restore(id->second, queue.past_use);
    }
  }

  std::optional<Time> alarm() const override {
    return sooner(reviews_.expiry(), reviews_.holdouts().expiry());
  }

  Site reserved() const override { return reviews_.nodes().all_sites(); }

  std::string describe(JobId job) const override {
    if (reviews_.holdouts().contains(job)) return "it is holding out for room closer together";
    return reviews_.nodes().is_held_for(job) ? "nodes are being drained for it" : "";
  }

 private:
  void file_newcomer() {
    if (newcomer_) backlog_.insert(*newcomer_);
    newcomer_.reset();
  }

  /// Returns whether it is worth calling again.
  bool start_one(Starter& starter) {
    const Sizes sizes = backlog_.sizes_that_might_start(starter, reviews_.nodes().all_sites());
    if (sizes == 0) return false;
    // Room need be reserved only when some job is about to take it.
    reviews_.review();
    backlog_.begin_pass();
    while (const std::optional<Ticket> ticket = next(starter, sizes)) {
      if (reviews_.holdouts().has_news()) break;
      if (starter.try_start(*ticket, reviews_.nodes().access_for(*ticket))) {
        remove(*ticket);
        return true;
      }
      failed_.insert(ticket->job);
    }
    if (!reviews_.holdouts().has_news()) return false;
    reviews_.review();
    return true;
  }

  /// The first that may start, unless room was drained for another, or the senior job may.
  std::optional<Ticket> next(Starter& starter, Sizes sizes) {
    const auto may_start = [&](const Ticket& ticket) {
      const bool is_family = backlog_.is_family(ticket);
      if (!is_family && failed_.contains(ticket.job)) return false;
      const Access access = reviews_.nodes().access_for(ticket);
      return starter.may_start(ticket, access) && !reviews_.quota().stops(ticket) &&
             (is_family || !reviews_.holdouts().refuses(ticket, access.open));
    };
    const std::optional<Ticket> first = backlog_.first(sizes, may_start);
    if (!first) return std::nullopt;
    const std::optional<Ticket> holder = reviews_.nodes().first_holder([&](const Ticket& ticket) {
      return !backlog_.goes_before(*first, ticket, Grounds::kFairShare) && may_start(ticket);
    });
    // Ranks shift as nodes drain, and without this a drain could be wasted again and again.
    if (holder && (holder->job == first->job || ++times_passed_[holder->job] > kMostPasses))
      return holder;

    const std::optional<Ticket>& senior = reviews_.senior();
    if (!senior) return first;
    // Seniority outweighs fair shares, but not so as to break up room that a larger job is owed.
    const bool yields =
        reviews_.senior_is_extra() && books_.size(first->job).gpus > books_.size(senior->job).gpus;
    const Grounds grounds = yields ? Grounds::kFairShare : Grounds::kPrivilege;
    return !backlog_.goes_before(*first, *senior, grounds) && may_start(*senior) ? senior : first;
  }

  const Books& books_;
  fair::RunTimes run_times_;
  fair::Standings standings_;
  fair::Backlog backlog_;
  fair::Reviews reviews_;
  /// The last to arrive. When it is alone and fits, it need never be filed.
  std::optional<Ticket> newcomer_;
  absl::flat_hash_map<JobId, int> times_passed_;
  /// Jobs that seemed able to start in this dispatch, and were not.
  absl::flat_hash_set<JobId> failed_;
};

}  // namespace

std::unique_ptr<Order> make_berth_order(const OrderContext& context) {
  return std::make_unique<BerthOrder>(context);
}

}  // namespace berth
