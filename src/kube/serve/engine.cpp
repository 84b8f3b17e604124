// An update, and what comes of its decisions. What runs is followed in seats.cpp, and what waits in
// wishes.cpp.

#include "berth/kube/serve/engine.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/serve/devices/handover.hpp"
#include "berth/kube/serve/volumes.hpp"
#include "berth/kube/serve/wall_clock.hpp"

namespace berth::kube {
namespace {

/// Shapes and demands, at about a kilobyte each, that an engine may gather beyond twice those that
/// it began with.
constexpr std::size_t kSpareMemories = 10'000;

}  // namespace

Pods Engine::Slot::pods() const {
  Pods all(workers.size());
  std::ranges::transform(workers, all.begin(), &Worker::tracked);
  return all;
}

Engine::Engine(Mirror& mirror, Tracker& tracker, const Settings& settings,
               std::optional<Lessons> lessons)
    : mirror_(mirror),
      tracker_(tracker),
      settings_(settings),
      built_on_(mirror.revisions),
      terrain_(mirror, settings, Vocabulary::of(tracker, mirror, settings)),
      words_(terrain_.words()),
      translator_(terrain_, mirror, settings),
      placer_(terrain_.cluster(), {settings.policy}),
      scheduler_(placer_,
                 {settings.order, terrain_.queues(), settings.preemption, settings.defrag}),
      whole_nodes_(placer_.enrol_whole_nodes(settings.defrag.free_nodes)) {
  if (!whole_nodes_.empty()) token_ = open({});
  if (!lessons) return;
  placer_.restore(lessons->policy);
  order_lessons_ = std::move(lessons->order);
}

bool Engine::is_stale() const {
  const Mirror::Revisions& now = mirror_.revisions;
  return is_outgrown_ || now.terrain != built_on_.terrain ||
         (words_.selects_namespaces && now.namespaces != built_on_.namespaces);
}

Orders Engine::update(std::vector<Unit*> units, std::span<const std::string> claims) {
  scheduler_.advance(wall_time());
  for (const std::uint64_t serial : std::exchange(nominated_, {})) {
    const auto place = std::ranges::lower_bound(units, serial, {}, &Unit::serial);
    if (place == units.end() || (*place)->serial != serial)
      units.insert(place, tracker_.find(serial));
  }
  follow_moves(units);
  // All that has left goes first, so that what has come finds its GPUs free.
  for (const std::string& key : claims) release_claim(key);
  for (Unit* unit : units) {
    if (most_remembered_) is_outgrown_ |= words_.learn(*unit, mirror_, settings_);
    release(*unit);
  }
  for (const std::string& key : claims) observe_claim(key);
  for (Unit* unit : units) observe(*unit);
  if (const auto lessons = std::exchange(order_lessons_, {})) scheduler_.restore(*lessons);

  Orders orders;
  std::vector<Wish> wishes;
  for (Unit* unit : units) {
    hold_nominees(*unit);
    std::ranges::move(revise(*unit, orders), std::back_inserter(wishes));
    mind_budgets(*unit);
  }
  for (Wish& wish : wishes) submit(std::move(wish));
  if (!is_stale()) decide(orders);

  for (const Unit* unit : units) {
    unpin(*unit);
    const auto found = cases_.find(unit->serial);
    if (found == cases_.end()) continue;
    const Case& its = found->second;
    if (its.jobs.empty() && its.held.empty() && !its.admission) cases_.erase(found);
  }
  const std::size_t remembered = translator_.size() + demands_.size();
  if (!most_remembered_) most_remembered_ = 2 * remembered + kSpareMemories;
  is_outgrown_ |= remembered > most_remembered_;
  return orders;
}

JobId Engine::open(Slot slot) {
  if (unused_.empty()) unused_.push_back(slots_.add({}));
  const JobId id = unused_.back();
  unused_.pop_back();
  if (slot.unit) cases_[slot.unit->serial].jobs.push_back(id);
  slots_[id] = std::move(slot);
  return id;
}

void Engine::close(JobId id, Ending ending) {
  scheduler_.end(id, ending);
  unused_.push_back(id);
  const Slot closed = std::exchange(slots_[id], {});
  if (!closed.unit) return;
  auto& jobs = cases_[closed.unit->serial].jobs;
  jobs.erase(std::ranges::find(jobs, id));
  if (closed.kind != Slot::Kind::kWhole || closed.state == Slot::State::kWaiting) return;
  // They can no longer join it, nor whichever job has its id next.
  for (const JobId other : jobs) {
    std::optional<JobId>& gang = slots_[other].submission.gang;
    if (gang == id) gang.reset();
  }
}

DemandId Engine::enrol(const Demand& demand, const Submission& job) {
  // A job that may not disturb others has a number of its own, lest it hold back like ones that
  // may.
  const auto [known, is_new] = demands_.try_emplace({demand, job.preempts, job.displaces});
  if (is_new) known->second = placer_.enrol(demand);
  return known->second;
}

/// A copy, so that jobs may be closed meanwhile.
std::vector<JobId> Engine::jobs_of(const Unit& unit) const {
  const auto found = cases_.find(unit.serial);
  if (found == cases_.end()) return {};
  return {found->second.jobs.begin(), found->second.jobs.end()};
}

/// The running job that more of the gang's pods would join.
std::optional<JobId> Engine::anchor_of(const Unit& unit) const {
  for (const JobId id : jobs_of(unit)) {
    const Slot& slot = slots_[id];
    const auto stays = [](const Slot::Worker& worker) { return !worker.tracked->is_leaving(); };
    if (slot.kind == Slot::Kind::kWhole && slot.state == Slot::State::kRunning &&
        std::ranges::any_of(slot.workers, stays)) {
      return id;
    }
  }
  return std::nullopt;
}

Time Engine::gang_timeout_of(const Unit& unit) const {
  return (unit.group ? unit.group->timeout : std::nullopt).value_or(settings_.gang_timeout);
}

void Engine::submit(Wish wish) {
  const JobId id = open(std::move(wish.slot));
  const Slot& slot = slots_[id];
  Submission job = slot.submission;
  job.announced = std::ranges::all_of(slot.pods(), &Tracked::is_announced);
  // One that can never fit keeps its id, by which the scheduler says why.
  const bool waits = slot.kind == Slot::Kind::kMend && job.gang
                         ? scheduler_.submit_replacement(id, job.demand, *job.gang)
                         : scheduler_.submit(id, job);
  if (!waits) return;
  for (const Slot::Worker& worker : slot.workers) worker.tracked->is_announced = true;
  if (wish.is_urgent) scheduler_.hurry(id);
}

void Engine::decide(Orders& orders) {
  for (auto decisions = scheduler_.decide(); !decisions.empty(); decisions = scheduler_.decide()) {
    Plans plans;
    Plans moves;
    for (const auto [kind, id] : decisions) {
      if (kind == Decision::Kind::kStart) {
        start(id, orders);
      } else if (const std::optional<JobId> claimant = scheduler_.claimant_of(id)) {
        (kind == Decision::Kind::kMove ? moves : plans)[*claimant].push_back(id);
      }
    }
    for (const auto& [claimant, victims] : plans) evict(claimant, victims, orders);
    if (!moves.empty()) move(moves, orders);
  }
}

/// Assumes the job's pods on their nodes, with their devices.
void Engine::hand_over(JobId id) {
  Slot& slot = slots_[id];
  const Placement& seats = placer_.placement(id);
  const Bearers bearers = bearers_among(slot.pods());
  const DeviceScene scene{terrain_, mirror_, settings_, placer_.ledger().inventory()};
  for (std::size_t rank = 0; rank < seats.size(); ++rank) {
    Tracked& tracked = *slot.workers[rank].tracked;
    DevicePlan plan = plan_devices(tracked, claims_to_fill(tracked, bearers), seats[rank], scene);
    tracked.nominee.clear();
    tracked.move.reset();
    tracked.is_starting = !settings_.dry_run;
    tracked.handover = std::move(plan.handover);
    tracker_.assume(tracked, terrain_.node(seats[rank].node).meta.name);
    for (auto& [claim, allocation] : plan.claims) tracker_.assume(*claim, std::move(allocation));
  }
  for (std::size_t rank = 0; rank < seats.size(); ++rank) {
    auto& [tracked, shape] = slot.workers[rank];
    const NodeId node = seats[rank].node;
    shape = translator_.seated(tracked->pod, node, grants_for(*tracked, node, slot.kind));
  }
}

void Engine::start(JobId id, Orders& orders) {
  Slot& slot = slots_[id];
  // A start just before may have filled a claim that they share.
  if (unfilled_claims(slot.pods()) != slot.unfilled) {
    scheduler_.reject(id);
    return;
  }
  const Placement& seats = placer_.placement(id);
  std::vector<Seating> seatings;
  seatings.reserve(seats.size());
  for (std::size_t rank = 0; rank < seats.size(); ++rank) {
    seatings.push_back({&slot.workers[rank].tracked->pod, &terrain_.node(seats[rank].node)});
  }
  VolumePlan volumes = settings_.dry_run ? VolumePlan{} : plan_volumes(seatings, mirror_.storage);
  if (const std::optional<VolumePlan::Clash>& clash = volumes.clash) {
    Case& its = cases_[slot.unit->serial];
    if (std::exchange(its.rations_revision, mirror_.revisions.storage) != mirror_.revisions.storage)
      its.rations.clear();
    if (!clash->served.empty()) its.rations[seats[clash->seating].node] = clash->served;
    scheduler_.reject(id);
    tracker_.touch(*slot.unit);
    return;
  }
  if (!volumes.writes.empty()) ++mirror_.revisions.storage;

  Start& order = orders.starts.emplace_back(Start{.volumes = std::move(volumes.writes),
                                                  .opens_gang = slot.opens_gang,
                                                  .patience = gang_timeout_of(*slot.unit)});
  hand_over(id);
  for (const Tracked* tracked : slot.pods()) order.pods.push_back(tracked->pod.meta.uid);
  slot.state = Slot::State::kRunning;
  scheduler_.confirm(id);
  if (const std::optional<JobId> gang = slot.submission.gang;
      gang && slot.kind == Slot::Kind::kMend) {
    auto& workers = slots_[*gang].workers;
    workers.insert(workers.end(), slot.workers.begin(), slot.workers.end());
    // Its workers are no longer in the order of its demand.
    slots_[*gang].is_mobile = false;
    const Unit& unit = *slot.unit;
    close(id);
    mind_budgets(unit);
  }
}

void Engine::nominate(JobId claimant) {
  const Slot& heir = slots_[claimant];
  const Placement& seats = placer_.promised(claimant);
  for (std::size_t rank = 0; rank < seats.size(); ++rank) {
    heir.workers[rank].tracked->nominee = terrain_.cluster()[seats[rank].node].name;
    heir.workers[rank].tracked->nominated_at = wall_time();
  }
}

void Engine::doom(JobId id, Eviction& order) {
  tracker_.touch(*slots_[id].unit);
  for (Tracked* tracked : slots_[id].pods()) {
    if (!tracked->is_leaving()) doomed_.push_back(order.pods.emplace_back(tracked->pod.meta.uid));
    tracked->is_doomed = true;
  }
}

void Engine::evict(JobId claimant, std::span<const JobId> victims, Orders& orders) {
  Pods all;
  for (const JobId id : victims) std::ranges::copy(slots_[id].pods(), std::back_inserter(all));
  if (!budgets_allow(all, still_doomed())) {
    for (const JobId id : victims) scheduler_.reject(id);
    return;
  }
  nominate(claimant);
  const Slot& heir = slots_[claimant];
  for (const JobId id : victims) {
    slots_[id].state = Slot::State::kLeaving;
    const std::string why =
        fmt::format("preempted to make room for the pod {}, of queue {} and priority {}",
                    name_to_tell(heir.workers.front().tracked->pod, slots_[id].pods()),
                    terrain_.queues()[heir.submission.queue].name, heir.submission.priority);
    doom(id, orders.evictions.emplace_back(Eviction{.why = why}));
  }
}

}  // namespace berth::kube
