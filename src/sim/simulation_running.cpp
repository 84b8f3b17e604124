// Jobs from their start on.

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/sim/simulation_state.hpp"

namespace berth {
namespace {

/// Links slow communication by no more than a thousand times, so that a job with none still ends.
constexpr double kLeastPartOfBest = 1e-3;

}  // namespace

void Simulation::start(JobId id) {
  const TraceJob& job = *slots_[id].job;
  const bool is_first = !std::exchange(slots_[id].has_started, true);
  if (is_first) {
    if (const Fate* const fate = workload_.fate_of(job); fate && fate->until) {
      const Time left = *fate->until - now_;
      const Time work = job.duration.value_or(left);
      departures_.add(id, fate->started ? std::max(work, left) : std::min(work, left));
    }
    submit_members(id);
    count_decided();
  }
  Slot& slot = slots_[id];
  if (std::exchange(slot.is_waiting, false)) meter_.started(job, slot.demand, is_first);
  count_workers(id, placer_.placement(id), +1);
  std::span<const Seat> seats = placer_.placement(id);
  for (std::size_t role = 0; links_ && !seats.empty(); ++role) {
    const int workers = workload_.demands[job.demand].roles[role].workers;
    tell_links(id, role, seats.first(workers), +1);
    seats = seats.subspan(workers);
  }
  if (options_.observer) options_.observer->on_start(now_, job, placer_.placement(id), cluster_);
  if (story_.is_about(job.name)) {
    for (const std::string& line : placer_.rationale()) story_.tell(now_, "starts on " + line);
    story_.set_waiting(std::nullopt);
  }
}

void Simulation::submit_members(JobId gang) {
  const TraceJob& job = *slots_[gang].job;
  const std::vector<Role>& roles = workload_.demands[job.demand].roles;
  for (std::uint32_t index = 0; index < roles.size(); ++index) {
    const Role& role = roles[index];
    slots_[gang].most_workers += role.workers + role.elastic;
    if (role.elastic == 0) continue;
    const DemandId group = placer_.enrol_member(role, slots_[gang].demand, gang);
    for (int i = 0; i < role.elastic; i += role.groups.size) {
      const JobId member = new_slot();
      slots_[member] = {.job = &job, .demand = group, .gang = gang, .role = index};
      slots_[gang].members.push_back(member);
      if (!scheduler_.submit(member, submission(slots_[member]))) break;
    }
  }
}

void Simulation::count_workers(JobId id, const Placement& seats, int sign) {
  Slot& slot = slots_[id];
  Share gpus;
  for (const Seat& seat : seats) gpus += sign * seat.gpu_volume();
  slot.workers += sign * static_cast<int>(seats.size());
  slot.held += gpus;
  meter_.holds(*slot.job, gpus);
  set_pace(id);
}

void Simulation::tell_links(JobId id, std::size_t role, std::span<const Seat> seats, int sign) {
  const Slot& slot = slots_[id];
  if (slot.most_workers == 1 && slot.held <= kWholeGpu) return;
  links_->reseat(id, *slot.job, role, seats, sign);
  reseated_.push_back(id);
}

void Simulation::set_pace(JobId id) {
  const Slot& slot = slots_[id];
  const double workers = static_cast<double>(slot.workers) / slot.most_workers;
  departures_.set_pace(id, now_, {workers, slot.stretch, in_gpus(slot.held)});
}

void Simulation::meter_links() {
  std::ranges::sort(reseated_);
  reseated_.erase(std::ranges::unique(reseated_).begin(), reseated_.end());
  for (const JobId id : reseated_) {
    Slot& slot = slots_[id];
    if (slot.workers == 0) continue;
    const double part = std::max(links_->judge(id), kLeastPartOfBest);
    const double stretch = 1 + options_.comm_share * (1 / part - 1);
    if (std::exchange(slot.stretch, stretch) == stretch) continue;
    set_pace(id);
    if (story_.is_about(slot.job->name)) {
      story_.tell(now_,
                  fmt::format("has {:.1f}% of the best bandwidth, and takes {:.2f} times as long",
                              100 * part, stretch));
    }
  }
  reseated_.clear();
}

Share Simulation::halt(JobId id, StopReason reason) {
  Slot& slot = slots_[id];
  slot.workers = 0;
  if (links_) links_->stopped(id);
  meter_.holds(*slot.job, Share{} - slot.held);
  departures_.set_pace(id, now_, {});
  if (options_.observer) options_.observer->on_stop(now_, *slot.job, reason);
  return std::exchange(slot.held, {});
}

void Simulation::finish(JobId id) {
  meter_.finishing(*slots_[id].job);
  halt(id, StopReason::kFinished);
  retire(id);
}

void Simulation::stop(JobId id, StopReason reason) {
  Slot& slot = slots_[id];
  const double lost = in_gpus(halt(id, reason)) * in_seconds(options_.restart_cost);
  departures_.lengthen(id, options_.restart_cost);
  scheduler_.stopped(id);
  slot.is_waiting = reason == StopReason::kPreempted;
  slot.is_waiting ? meter_.preempted(*slot.job, slot.demand, lost) : meter_.moved(*slot.job, lost);
  if (!story_.is_about(slot.job->name)) return;
  story_.tell(now_, slot.is_waiting ? "is preempted" : "is moved");
  if (slot.is_waiting) story_.set_waiting(id);
}

void Simulation::resize(JobId gang, JobId member, bool grows) {
  // Members that go with their gang have been counted with it.
  if (slots_[gang].workers > 0) {
    if (resized_.gang != gang || resized_.grows != grows) announce_resize();
    const Placement& seats = placer_.placement(member);
    resized_.gang = gang;
    resized_.grows = grows;
    resized_.seats.insert(resized_.seats.end(), seats.begin(), seats.end());
    count_workers(gang, seats, grows ? +1 : -1);
    if (links_) tell_links(gang, slots_[member].role, seats, grows ? +1 : -1);
  }
  grows ? scheduler_.confirm(member) : scheduler_.stopped(member);
}

void Simulation::announce_resize() {
  auto& [gang, grows, seats] = resized_;
  if (seats.empty()) return;
  const TraceJob& job = *slots_[gang].job;
  if (!grows) meter_.shrunk();
  if (options_.observer) options_.observer->on_resize(now_, job, grows, seats, cluster_);
  if (story_.is_about(job.name)) {
    story_.tell(now_, (grows ? "gains " : "loses ") + counted(std::ssize(seats), "worker"));
  }
  seats.clear();
}

}  // namespace berth
