#include "berth/queueing/fair/backlog.hpp"

#include <algorithm>
#include <cmath>

namespace berth::fair {
namespace {

/// In typical run times: a job that has waited so long counts as half its length.
constexpr double kAging = 0.25;
/// The part of the cluster, in recent use, that offsets a job's being as long as its wait.
constexpr double kCharge = 0.4;
/// Of the queues that are under their fair shares, so many have their next jobs compared.
constexpr int kMostCompared = 8;

}  // namespace

Backlog::Backlog(const Books& books, const RunTimes& run_times, Standings& standings)
    : books_(books),
      run_times_(run_times),
      standings_(standings),
      leaves_(books.accounts.queues().size()) {}

void Backlog::insert(const Ticket& ticket) {
  const ClassId id = run_times_.class_of(ticket.job);
  while (lines_.size() <= index_of(id)) lines_.add(Lines(books_.placer));
  Leaf& leaf = leaves_[books_.jobs[ticket.job].queue];
  if (lines_[id].empty()) leaf.lanes.push_back({id, size_of(books_.size(ticket.job).gpus)});
  lines_[id].insert(ticket);
  count(ticket, +1);
}

void Backlog::erase(const Ticket& ticket) {
  const ClassId id = run_times_.class_of(ticket.job);
  lines_[id].erase(ticket);
  if (lines_[id].empty()) {
    std::erase_if(leaves_[books_.jobs[ticket.job].queue].lanes,
                  [id](const Lane& lane) { return lane.id == id; });
  }
  count(ticket, -1);
}

void Backlog::count(const Ticket& ticket, int change) {
  standings_.count_waiting(ticket.job, change);
  auto& priorities = leaves_[books_.jobs[ticket.job].queue].priorities;
  priorities[ticket.priority] += change;
  if (priorities[ticket.priority] == 0) priorities.erase(ticket.priority);

  DemandId family = ticket.demand;
  while (const std::optional<DemandId> wider = books_.placer.family(family)) family = *wider;
  const int size = size_of(books_.size(ticket.job).gpus);
  const auto [entry, is_new] = sort_positions_.try_emplace({family, size}, sorts_.size());
  if (is_new) sorts_.push_back({family, size, 0});
  const std::size_t position = entry->second;
  sorts_[position].jobs += change;
  if (sorts_[position].jobs > 0) return;
  sorts_[position] = sorts_.back();
  sort_positions_[{sorts_[position].family, sorts_[position].size}] = position;
  sort_positions_.erase({family, size});
  sorts_.pop_back();
}

Sizes Backlog::sizes_that_might_start(Starter& starter, Site open) const {
  Sizes sizes = 0;
  for (const Sort& sort : sorts_) {
    const Sizes bit = 1U << sort.size;
    if ((sizes & bit) == 0 && starter.might_start(sort.family, open)) sizes |= bit;
  }
  return sizes;
}

double Backlog::burden(QueueId queue, JobId job) const {
  return standings_.usage(queue) +
         kCharge * length_for_wait(job) / books_.accounts.queues()[queue].weight;
}

double Backlog::length_for_wait(JobId job) const {
  // A large job counts as shorter, since more GPUs wait with it and room for it is rarer.
  const double bulk = std::sqrt(std::max(1.0, in_gpus(books_.size(job).gpus)));
  return run_times_.expected(job) / bulk / (kAging * run_times_.typical() + books_.waited(job));
}

bool Backlog::goes_before_in_queue(const Ticket& a, const Ticket& b) const {
  if (a.outranks(b) || b.outranks(a) || run_times_.class_of(a.job) == run_times_.class_of(b.job)) {
    return a < b;
  }
  return std::pair(length_for_wait(a.job), a.number) < std::pair(length_for_wait(b.job), b.number);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the queues.
std::optional<Ticket> Backlog::first_under(std::optional<QueueId> parent, Sizes sizes,
                                           Lines::Test test) {
  std::optional<Ticket> first;
  std::pair<double, QueueId> least;
  int compared = 0;
  for (const QueueId queue : standings_.contenders(parent)) {
    if (first && (compared == kMostCompared || least.first <= standings_.usage(queue) ||
                  standings_.goes_before(least.second, queue, Grounds::kFairShare))) {
      break;
    }
    if ((standings_.waiting_sizes(queue) & sizes) == 0) continue;
    const std::optional<Ticket> next = leaves_[queue].lanes.empty()
                                           ? first_under(queue, sizes, test)
                                           : first_in(queue, sizes, test);
    if (!next) continue;
    ++compared;
    if (const std::pair its(burden(queue, next->job), queue); !first || its.first < least.first) {
      first = next;
      least = its;
    }
  }
  return first;
}

std::optional<Ticket> Backlog::first_in(QueueId leaf, Sizes sizes, Lines::Test test) {
  std::optional<Ticket> first;
  for (const auto [id, size] : leaves_[leaf].lanes) {
    ++effort_;
    if ((sizes & (1U << size)) == 0) continue;
    const std::optional<Ticket> next = lines_[id].first(pass_, test);
    if (next && (!first || goes_before_in_queue(*next, *first))) first = next;
  }
  return first;
}

void Backlog::for_each_first(Lines::Test test, absl::FunctionRef<void(const Ticket&)> visit) {
  begin_pass();
  std::vector<std::optional<QueueId>> parents{std::nullopt};
  while (!parents.empty()) {
    const std::span<const QueueId> queues = standings_.contenders(parents.back());
    parents.pop_back();
    for (const QueueId queue : queues) {
      const std::vector<Lane>& lanes = leaves_[queue].lanes;
      effort_ += 1 + std::ssize(lanes);
      if (lanes.empty()) parents.emplace_back(queue);
      std::optional<Ticket> first;
      for (const Lane& lane : lanes) first = lines_[lane.id].first(pass_, test, first);
      if (first) visit(*first);
    }
  }
}

bool Backlog::goes_before(const Ticket& a, const Ticket& b, Grounds grounds) {
  const QueueId a_leaf = books_.jobs[a.job].queue;
  const QueueId b_leaf = books_.jobs[b.job].queue;
  if (a_leaf == b_leaf)
    return grounds == Grounds::kAny ? goes_before_in_queue(a, b) : a.outranks(b);
  const auto [ours, theirs] = books_.accounts.rivals(a_leaf, b_leaf);
  if (standings_.goes_before(ours, theirs, grounds)) return true;
  return grounds == Grounds::kAny && !standings_.goes_before(theirs, ours, grounds) &&
         burden(ours, a.job) < burden(theirs, b.job);
}

bool Backlog::has_priority(const Ticket& ticket) const {
  return ticket.priority > leaves_[books_.jobs[ticket.job].queue].priorities.begin()->first;
}

}  // namespace berth::fair
