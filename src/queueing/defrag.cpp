#include "berth/queueing/defrag.hpp"

#include <algorithm>
#include <array>

namespace berth {
namespace {

/// The budget's span, and the least time between two moves of one job.
constexpr Time kWindow = std::chrono::hours(1);
/// Each attempt after the first leaves alone one more job that had nowhere to go.
constexpr int kMostMoveAttempts = 6;
/// A moved job may displace smaller ones, and they smaller ones still.
constexpr int kLongestChain = 3;
/// Sums of parts of the cluster are inexact, and a budget is often met to the GPU.
constexpr double kRounding = 1e-9;

}  // namespace

bool Defragmenter::may_plan(DemandId demand, Access access) {
  return books_.placer.is_within_free(demand, access.is_own ? access.open : Site{}) &&
         retries_.is_due({demand, {}, 0});
}

std::string_view Defragmenter::verdict(DemandId demand) const {
  static constexpr std::array<std::string_view, 3> kWords{
      "the jobs in its way may not be moved",
      "no place was found for the jobs in its way",
      "the moves would pass the budget",
  };
  if (!books_.placer.is_within_free(demand, {})) return "too little is free in all";
  const auto known = verdicts_.find(demand);
  return known == verdicts_.end() ? "" : kWords.at(static_cast<std::size_t>(known->second));
}

void Defragmenter::restore(std::span<const RecentMove> moves) {
  recent_.clear();
  recent_total_ = 0;
  for (const auto [made, part] : moves) {
    recent_total_ += recent_.emplace_back(std::min(made, books_.now), part).part;
  }
}

double Defragmenter::budget_left() {
  for (; !recent_.empty() && recent_.front().made + kWindow <= books_.now; recent_.pop_front()) {
    recent_total_ -= recent_.front().part;
  }
  if (recent_.empty()) recent_total_ = 0;
  return rules_.hourly_budget - recent_total_ + kRounding;
}

std::optional<std::vector<JobId>> Defragmenter::plan(JobId job, DemandId demand, Access access) {
  const std::int64_t effort = books_.placer.effort();
  Search search{access.is_own ? access : Access{}, budget_left()};
  for (const bool chains : {false, true}) {
    search.chains = chains;
    search.stuck.clear();
    std::optional<std::vector<JobId>> movers = attempt(job, demand, search);
    if (!movers && search.verdict == Verdict::kPinned) break;
    if (!movers) continue;
    for (const JobId mover : *movers)
      recent_total_ += recent_.emplace_back(books_.now, books_.share(mover)).part;
    verdicts_.erase(demand);
    retries_.spend(books_.placer.effort() - effort);
    return movers;
  }
  if (search.verdict == Verdict::kOverBudget && !recent_.empty()) {
    search.ripens = sooner(search.ripens, recent_.front().made + kWindow);
  }
  verdicts_[demand] = search.verdict;
  retries_.failed({demand, {}, 0}, books_.placer.effort() - effort, search.ripens);
  return std::nullopt;
}

std::optional<std::vector<JobId>> Defragmenter::attempt(JobId job, DemandId demand,
                                                        Search& search) {
  for (int attempt = 0; attempt < kMostMoveAttempts; ++attempt) {
    const std::size_t stuck = search.stuck.size();
    Rehearsal rehearsal(books_);
    if (make_room(job, demand, 0, search, rehearsal) && rehearsal.promises_hold())
      return rehearsal.commit();
    if (search.stuck.size() == stuck) break;
  }
  return std::nullopt;
}

bool Defragmenter::is_movable(JobId id, Search& search) const {
  const Job& job = books_.jobs[id];
  const auto is_active = [&](JobId member) {
    return books_.jobs[member].stage > Stage::kWaiting || books_.jobs[member].is_replacement;
  };
  // A gang that has grown would have to move as one, and its members are not ours to start.
  if (job.stage != Stage::kRunning || !job.movable || job.gang || job.missing != 0 ||
      job.lost != Quota{} || std::ranges::any_of(job.members, is_active)) {
    return false;
  }
  if (job.moved && *job.moved + kWindow > books_.now) {
    search.ripens = sooner(search.ripens, *job.moved + kWindow);
    return false;
  }
  return !search.stuck.contains(id);
}

bool Defragmenter::has_somewhere_to_go(DemandId demand, Search& search) {
  const auto [entry, is_new] = search.has_room.try_emplace(demand);
  if (is_new) entry->second = books_.placer.has_room(demand, {});
  return entry->second;
}

/// Lifts some jobs and promises `job` their room, and then finds room for each of them.
// NOLINTNEXTLINE(misc-no-recursion): at most `kLongestChain` deep.
bool Defragmenter::make_room(JobId job, DemandId demand, int depth, Search& search,
                             Rehearsal& rehearsal) {
  Placer& placer = books_.placer;
  const Site open = search.access.open;
  const Share size = placer.size(demand).gpus;
  const auto price = [&](JobId other) -> std::optional<double> {
    if (!is_movable(other, search)) return std::nullopt;
    // A job that asks for the same would only take the waiting job's place in the queue.
    const DemandId its_demand = books_.jobs[other].demand;
    const Share gpus = placer.size(its_demand).gpus;
    if (its_demand == demand || (depth > 0 && gpus >= size) ||
        (!search.chains && !has_somewhere_to_go(its_demand, search))) {
      search.note(Verdict::kNowhereToGo);
      return std::nullopt;
    }
    if (books_.share(other) > search.budget) {
      search.note(Verdict::kOverBudget);
      return std::nullopt;
    }
    return 1 + in_gpus(gpus);
  };
  std::optional<Clearing> clearing = placer.find_clearing(demand, open, price);
  if (!clearing) return false;

  std::vector<JobId>& movers = clearing->leavers;
  std::ranges::sort(movers, {},
                    [&](JobId mover) { return std::pair(-books_.share(mover), mover); });
  for (const JobId mover : movers) rehearsal.lift(mover);
  double total = 0;
  for (const JobId mover : rehearsal.lifted()) total += books_.share(mover);
  if (total > search.budget) {
    search.note(Verdict::kOverBudget);
    if (!movers.empty()) search.stuck.insert(movers.front());
    return false;
  }
  if (!rehearsal.promise(job, demand, open)) return false;

  for (const JobId mover : movers) {
    const DemandId its_demand = books_.jobs[mover].demand;
    const bool has_room = rehearsal.promise(mover, its_demand, open) ||
                          (search.chains && depth + 1 < kLongestChain &&
                           make_room(mover, its_demand, depth + 1, search, rehearsal));
    if (has_room && !placer.is_promised_worse(mover, its_demand)) continue;
    search.note(Verdict::kNowhereToGo);
    search.stuck.insert(mover);
    return false;
  }
  return true;
}

}  // namespace berth
