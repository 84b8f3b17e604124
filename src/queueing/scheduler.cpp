// The life of a job. Making way for one is in plans.cpp.

#include "berth/queueing/scheduler.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "berth/queueing/defrag.hpp"
#include "berth/queueing/preemption.hpp"

namespace berth {
namespace {

/// Before any driver's first moment, and far from overflow.
constexpr Time kLongAgo = -std::chrono::years(1'000'000);

bool could_ever_start(const Books& books, const Accounts& idle, JobId id) {
  const Job& job = books.jobs[id];
  return books.placer.can_fit(job.demand) && idle.allows(job.queue, books.size(id));
}

}  // namespace

Scheduler::Scheduler(Placer& placer, const Options& options)
    : books_{placer, {options.queues, placer.capacity()}, {}, kLongAgo},
      idle_accounts_(books_.accounts),
      order_(options.order->make({books_, books_.accounts.has_limits() || options.preemption.any(),
                                  options.defrag.enabled})),
      setbacks_(options.setbacks) {
  if (options.preemption.any())
    preemptor_ = std::make_unique<Preemptor>(books_, options.preemption);
  if (options.defrag.enabled)
    defragmenter_ = std::make_unique<Defragmenter>(books_, options.defrag);
}

Scheduler::~Scheduler() = default;

Job& Scheduler::step(JobId id, Stage from, Stage to) {
  Job& job = books_.jobs.reach(id);
  if (job.stage != from) throw std::logic_error("the driver reported a job's steps out of turn");
  job.stage = to;
  return job;
}

Job& Scheduler::enter(JobId id, const Submission& submission, Stage stage) {
  Job& job = step(id, Stage::kAbsent, stage);
  if (preemptor_) preemptor_->on_news();
  const Time submitted = std::min(submission.since.value_or(books_.now), books_.now);
  job = {submission,
         {submission.gang.has_value(), submission.priority, tickets_issued_++, id,
          submission.demand, submitted},
         stage,
         submitted};
  return job;
}

bool Scheduler::submit(JobId id, const Submission& submission) {
  enter(id, submission, Stage::kAbsent);
  return file(id);
}

bool Scheduler::file(JobId id) {
  const Job& job = books_.jobs[id];
  if (!could_ever_start(books_, idle_accounts_, id)) return false;
  if (!job.announced) books_.placer.expect(job.demand);
  if (job.gang) books_.jobs[*job.gang].members.push_back(id);
  enqueue(id);
  return true;
}

void Scheduler::adopt(JobId id, const Submission& submission, Time started) {
  Job& job = enter(id, submission, Stage::kRunning);
  job.settled = std::min(started, books_.now);
  if (job.gang) books_.jobs[*job.gang].members.push_back(id);
  charge(id);
}

void Scheduler::host(JobId id, DemandId demand) { enter(id, {demand}, Stage::kForeign); }

void Scheduler::set_preemptible(JobId id, bool preemptible) {
  Job& job = books_.jobs.reach(id);
  if (job.stage == Stage::kAbsent || job.stage == Stage::kForeign) {
    throw std::logic_error("the driver changed a job that is in no queue");
  }
  if (job.preemptible == preemptible) return;
  const bool is_counted = preemptor_ && job.stage > Stage::kWaiting;
  if (is_counted) preemptor_->count(id, -1);
  job.preemptible = preemptible;
  if (!is_counted) return;
  preemptor_->count(id, +1);
  // A search for victims that has failed may now succeed.
  if (preemptible) ++books_.changes;
}

void Scheduler::enqueue(JobId id) {
  Job& job = books_.jobs[id];
  const bool lacks_gang = (job.ticket.elastic || job.is_replacement) &&
                          (!job.gang || books_.jobs[*job.gang].stage != Stage::kRunning);
  // An adopted job may have run where it does not fit. In line it could hold up others for ever.
  if (lacks_gang || !could_ever_start(books_, idle_accounts_, id)) {
    job.stage = Stage::kParked;
    return;
  }
  job.stage = Stage::kWaiting;
  ++waiting_;
  order_->add(job.ticket);
}

void Scheduler::park_members(const Job& gang) {
  for (const JobId id : gang.members) {
    Job& member = books_.jobs[id];
    if (member.stage != Stage::kWaiting) continue;
    member.stage = Stage::kParked;
    --waiting_;
    order_->remove(member.ticket);
  }
}

void Scheduler::charge(JobId id) {
  lapse_admission(id);
  books_.accounts.charge(books_.jobs[id].queue, books_.size(id));
  if (preemptor_) preemptor_->count(id, +1);
  order_->on_charge(id);
}

void Scheduler::refund(JobId id, bool finished) {
  make_whole(id);
  books_.accounts.charge(books_.jobs[id].queue, Quota{} - books_.size(id));
  if (preemptor_) preemptor_->count(id, -1);
  order_->on_refund(id, finished);
  ++books_.changes;
  room_freed_ = true;
}

bool Scheduler::has_new_chances() {
  const std::int64_t chances = books_.placer.chances();
  if (std::exchange(chances_, chances) == chances) return false;
  ++books_.changes;
  return true;
}

void Scheduler::mark_ending(JobId id) {
  if (!std::exchange(books_.jobs[id].is_ending, true)) ++books_.changes;
}

void Scheduler::start_hurried() {
  for (const JobId id : std::exchange(hurried_, {})) {
    const Ticket ticket = books_.jobs[id].ticket;
    if (books_.jobs[id].stage != Stage::kWaiting) continue;
    if (try_start(ticket, {order_->reserved()})) order_->remove(ticket);
  }
}

std::span<const Decision> Scheduler::decide() {
  decisions_.clear();
  if (preemptor_) preemptor_->retries().clear_alarm();
  if (defragmenter_) defragmenter_->retries().clear_alarm();
  outlast_setbacks();
  drop_needless_plans();
  carry_out_plans();
  is_overbooked_ = books_.placer.is_overbooked();
  const std::size_t plans = plans_.size();
  start_hurried();
  room_freed_ |= has_new_chances();
  order_->dispatch(*this, std::exchange(room_freed_, false) || preemptor_ || defragmenter_);
  // A start can make another job's affinity or spread come true.
  while (has_new_chances()) order_->dispatch(*this, true);
  if (plans_.size() != plans) {
    // The order could not be told while it was dispatching.
    for (const Decision& decision : decisions_) {
      if (decision.kind != Decision::Kind::kStart) park_members(books_.jobs[decision.job]);
    }
  }
  if (waiting_ == 0 && plans_.empty()) keep_room();
  return decisions_;
}

std::optional<Time> Scheduler::alarm() const {
  std::optional<Time> alarm = sooner(order_->alarm(), setback_alarm());
  if (preemptor_) alarm = sooner(alarm, preemptor_->retries().alarm());
  if (defragmenter_) alarm = sooner(alarm, defragmenter_->retries().alarm());
  return alarm;
}

bool Scheduler::is_within_free(DemandId demand, Site open) const {
  return is_overbooked_ || books_.placer.is_within_free(demand, open);
}

bool Scheduler::might_start(DemandId demand, Site open) {
  if (preemptor_ && preemptor_->is_ready()) return true;
  return is_within_free(demand, open) && (defragmenter_ || books_.placer.has_room(demand, open));
}

bool Scheduler::may_start(const Ticket& ticket, Access access) {
  Placer& placer = books_.placer;
  if (is_within_free(ticket.demand, access.open) &&
      books_.accounts.allows(books_.jobs[ticket.job].queue, placer.size(ticket.demand)) &&
      (placer.has_room(ticket.demand, access.open) || may_move(ticket, access))) {
    return true;
  }
  return preemptor_ && preemptor_->may_plan(ticket);
}

bool Scheduler::try_start(const Ticket& ticket, Access access) {
  const JobId id = ticket.job;
  const Job& job = books_.jobs[id];
  if (job.gang && books_.jobs[*job.gang].stage != Stage::kRunning) return false;
  const bool is_allowed = books_.accounts.allows(job.queue, books_.size(id));
  if (is_allowed && books_.placer.promise(id, ticket.demand, access.open)) {
    propose(id);
  } else if (!(is_allowed && try_moves(ticket, access)) && !try_evictions(ticket, access)) {
    return false;
  }
  --waiting_;
  books_.jobs[id].settled = books_.now;
  charge(id);
  return true;
}

void Scheduler::propose(JobId id) {
  books_.placer.redeem(id);
  books_.jobs[id].stage = Stage::kProposed;
  decisions_.push_back({Decision::Kind::kStart, id});
}

void Scheduler::confirm(JobId id) {
  Job& job = step(id, Stage::kProposed, Stage::kRunning);
  job.rejections = 0;
  run(id);
  if (job.is_replacement) join_gang(id);
}

void Scheduler::run(JobId id) {
  Job& job = books_.jobs[id];
  job.settled = books_.now;
  ++books_.changes;
  for (const JobId member : job.members) {
    if (books_.jobs[member].stage == Stage::kParked) enqueue(member);
  }
}

void Scheduler::reject(JobId id) {
  Job& job = books_.jobs.reach(id);
  if (job.stage == Stage::kLeaving) {
    if (job.makes_way_for) cancel_plan(*job.makes_way_for);
    books_.accounts.add_leaving(job.queue, Quota{} - books_.size(id));
    job.stage = Stage::kRunning;
    run(id);
    return;
  }
  step(id, Stage::kProposed, Stage::kWaiting);
  books_.placer.retract(id);
  refund(id, false);
  rest(id);
}

void Scheduler::end(JobId id, Ending ending) {
  Job& job = books_.jobs.reach(id);
  lapse_admission(id);
  if (job.stage == Stage::kAbsent) return;
  if (preemptor_) preemptor_->on_news();
  if (job.makes_way_for == id) cancel_plan(id);
  switch (job.stage) {
    case Stage::kAbsent:
    case Stage::kParked:
      break;
    case Stage::kResting:
      resting_.erase(std::pair(job.rests_until, id));
      break;
    case Stage::kForeign:
      books_.placer.retract(id);
      ++books_.changes;
      room_freed_ = true;
      break;
    case Stage::kWaiting:
      --waiting_;
      order_->remove(job.ticket);
      break;
    case Stage::kProposed:
      books_.placer.retract(id);
      refund(id, false);
      break;
    case Stage::kRunning:
      books_.placer.release(id);
      refund(id, ending == Ending::kFinished);
      break;
    case Stage::kLeaving:
      leave(id);
      [[fallthrough]];
    case Stage::kPromised:
      books_.placer.revoke(id);
      refund(id, false);
      if (job.makes_way_for) std::erase(plans_.at(*job.makes_way_for).leavers, id);
  }
  job.stage = Stage::kAbsent;
  job.makes_way_for.reset();
  park_members(job);
  for (const JobId member : job.members) {
    books_.jobs[member].gang.reset();
    // A move would start it again, without its gang.
    books_.jobs[member].movable = false;
  }
  if (job.gang) std::erase(books_.jobs[*job.gang].members, id);
}

Blocker Scheduler::blocker(JobId id) {
  const Job& job = books_.jobs[id];
  Blocker blocker = books_.placer.blocker(job.demand);
  const auto limit = books_.accounts.limit_on(job.queue, books_.size(id));
  if (blocker.never) {
    // More nodes would not lift a cap.
    if (limit && limit->queue) blocker.cause = Blocker::Cause::kQuota;
    return blocker;
  }
  if (const auto alone = idle_accounts_.limit_on(job.queue, books_.size(id))) {
    return describe(*alone, true);
  }
  if (job.stage == Stage::kParked)
    return {false, "its gang is not running", Blocker::Cause::kOtherJobs};
  if (job.stage == Stage::kPromised)
    return {false, "other jobs are making way for it", Blocker::Cause::kOrder};
  if (job.stage == Stage::kResting)
    return {false, "it could not be started, and will be tried again", Blocker::Cause::kOrder};
  if (limit) return describe(*limit, false);
  if (blocker.reason.empty()) return {false, order_->describe(id), Blocker::Cause::kOrder};
  if (const std::string_view verdict = defragmenter_ ? defragmenter_->verdict(job.demand) : "";
      !verdict.empty()) {
    blocker.reason += fmt::format("; moves cannot help, as {}", verdict);
  }
  if (preemptor_)
    blocker.reason += fmt::format("; nothing is evicted, as {}", preemptor_->verdict(job.ticket));
  if (const std::string help = order_->describe(id); !help.empty()) blocker.reason += "; " + help;
  return blocker;
}

}  // namespace berth
