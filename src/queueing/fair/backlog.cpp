#include "berth/queueing/fair/backlog.hpp"

#include <algorithm>
#include <cmath>

namespace berth::fair {
namespace {

/// A job that has waited so many typical run times counts as half its length.
constexpr double kAging = 1;
constexpr double kSizeWeight = 0.2;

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
  leaf.lowest_priority = std::min(leaf.lowest_priority, ticket.priority);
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
  DemandId family = ticket.demand;
  while (const std::optional<DemandId> wider = books_.placer.family(family)) family = *wider;
  const int size = size_of(books_.size(ticket.job).gpus);
  const auto [entry, is_new] = sort_positions_.try_emplace({family, size}, sorts_.size());
  if (is_new) sorts_.push_back({family, size, 0});
  const std::size_t position = entry->second;
  if ((sorts_[position].jobs += change) > 0) return;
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

double Backlog::length_for_wait(JobId job) const {
  const double waited = in_seconds(books_.now - books_.jobs[job].submitted);
  return std::pow(1 + in_gpus(books_.size(job).gpus), kSizeWeight) * run_times_.expected(job) /
         (kAging * run_times_.typical() + waited);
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
  for (const QueueId queue : standings_.contenders(parent)) {
    if ((standings_.waiting_sizes(queue) & sizes) == 0) continue;
    const std::vector<Lane>& lanes = leaves_[queue].lanes;
    effort_ += 1 + std::ssize(lanes);
    std::optional<Ticket> best = lanes.empty() ? first_under(queue, sizes, test) : std::nullopt;
    for (const auto [id, size] : lanes) {
      if ((sizes & (1U << size)) == 0) continue;
      const std::optional<Ticket> ticket = lines_[id].first(pass_, test);
      if (ticket && (!best || goes_before_in_queue(*ticket, *best))) best = ticket;
    }
    if (best) return best;
  }
  return std::nullopt;
}

std::optional<Ticket> Backlog::oldest(Lines::Test test) {
  std::optional<Ticket> oldest;
  std::vector<std::optional<QueueId>> parents{std::nullopt};
  while (!parents.empty()) {
    const std::span<const QueueId> queues = standings_.contenders(parents.back());
    parents.pop_back();
    for (const QueueId queue : queues) {
      const std::vector<Lane>& lanes = leaves_[queue].lanes;
      effort_ += 1 + std::ssize(lanes);
      if (lanes.empty()) parents.emplace_back(queue);
      std::optional<Ticket> first;
      for (const Lane& lane : lanes) {
        const Ticket& head = books_.jobs[lines_[lane.id].front().job].ticket;
        if ((!first || head < *first) && test(head)) first = head;
      }
      if (first && (!oldest || first->number < oldest->number)) oldest = first;
    }
  }
  return oldest;
}

bool Backlog::goes_before(const Ticket& a, const Ticket& b, Grounds grounds) {
  const QueueId ours = books_.jobs[a.job].queue;
  const QueueId theirs = books_.jobs[b.job].queue;
  if (ours != theirs) return standings_.goes_before(ours, theirs, grounds);
  return grounds == Grounds::kAny ? goes_before_in_queue(a, b) : a.outranks(b);
}

bool Backlog::is_privileged(const Ticket& ticket) const {
  const QueueId queue = books_.jobs[ticket.job].queue;
  return ticket.priority > leaves_[queue].lowest_priority || standings_.is_privileged(queue);
}

}  // namespace berth::fair
