#pragma once

// A driver that keeps its own record of what really runs, and holds every decision to it.

#include <map>
#include <set>
#include <span>
#include <vector>

#include <rapidcheck.h>

#include "berth/placement/node_placer.hpp"
#include "queueing/random_rules.hpp"
#include "support/random_network.hpp"
#include "support/random_terms.hpp"

namespace berth {

class PlainDriver {
 public:
  enum class State : std::uint8_t { kWaiting, kStarting, kRunning, kStopping };
  struct Entry {
    Submission submission;
    Demand demand;
    State state = State::kWaiting;
    Time started{};
    Placement seats{};
  };

  PlainDriver(const Cluster& its_cluster, Scheduler::Options its_rules, const PolicyInfo& policy)
      : cluster(its_cluster),
        rules(std::move(its_rules)),
        placer(cluster, {&policy}),
        scheduler(placer, rules),
        nodes(plain_nodes(cluster)) {
    scheduler.advance(now);
    scheduler.keep_room_for(placer.enrol_whole_nodes(rules.defrag.free_nodes), JobId{0});
  }

  void advance(Time span) { scheduler.advance(now += span); }

  /// With its elastic members. Ids are used again as soon as they are free.
  std::optional<JobId> submit(const Demand& demand, Submission submission) {
    auto known = std::ranges::find(demands_, demand, &std::pair<Demand, DemandId>::first);
    if (known == demands_.end()) known = demands_.emplace(known, demand, placer.enrol(demand));
    submission.demand = known->second;
    const std::optional<JobId> gang = submit_alone(demand, submission);
    submission.gang = gang;
    for (const auto& [workers, request, elastic, groups] : demand.roles) {
      const Role group{groups.size, request, 0, groups};
      for (int i = 0; gang && i < elastic; i += groups.size) {
        submission.demand = placer.enrol_member(group, known->second, *gang);
        submit_alone({{group}}, submission);
      }
    }
    return gang;
  }

  /// Its members are left to be ended later.
  void end(JobId id) {
    // With a job go the promises to those that were moved for it.
    if (jobs.at(id).state == State::kWaiting) claimants_.clear();
    scheduler.end(id);
    vacate(jobs.at(id));
    jobs.erase(id);
    for (auto& [other, entry] : jobs) {
      if (entry.submission.gang != id) continue;
      entry.submission.gang.reset();
      orphans_.insert(other);
    }
    orphans_.erase(id);
  }

  /// Does, or refuses to do, what was last asked for this job, if anything.
  void answer(JobId id, bool obeys) {
    Entry& job = jobs.at(id);
    if (job.state != State::kStarting && job.state != State::kStopping) return;
    const bool is_starting = job.state == State::kStarting;
    if (!obeys) {
      scheduler.reject(id);
      if (!is_starting) claimants_.clear();
    } else {
      is_starting ? scheduler.confirm(id) : scheduler.stopped(id);
    }
    if (is_starting && obeys) job.started = now;
    job.state = is_starting == obeys ? State::kRunning : State::kWaiting;
    if (job.state == State::kWaiting) vacate(job);
  }

  std::vector<Decision> decide() {
    const bool all_have_left = in_state(State::kStopping).empty();
    const std::span<const Decision> span = scheduler.decide();
    const std::vector<Decision> decisions(span.begin(), span.end());
    for (const auto [kind, id] : decisions) {
      kind == Decision::Kind::kStart ? start(id) : stop(id, kind, decisions);
    }
    RC_ASSERT(limits_hold(rules.queues, use(), cluster.gpu_capacity()));
    // Nobody is disturbed in vain.
    if (all_have_left) RC_ASSERT(claimants_.empty());
    note_claimants(decisions);
    return decisions;
  }

  /// Obeys at once, until there is nothing more to do.
  void settle() {
    for (int round = 0;; ++round) {
      constexpr int kMostRounds = 200;
      RC_ASSERT(round < kMostRounds);
      for (const auto& [id, job] : jobs) answer(id, true);
      if (decide().empty()) break;
    }
    RC_ASSERT(scheduler.alarm().value_or(Time::max()) > now);
  }

  std::vector<JobId> in_state(State state) const {
    std::vector<JobId> ids;
    for (const auto& [id, job] : jobs) {
      if (job.state == state) ids.push_back(id);
    }
    return ids;
  }
  bool is_orphan(JobId id) const { return orphans_.contains(id); }

  /// By leaf, of the jobs that hold room.
  IdVector<QueueId, Quota> use() const {
    IdVector<QueueId, Quota> used(rules.queues.size());
    for (const auto& [id, job] : jobs) {
      Quota& sum = used[job.submission.queue];
      if (job.state != State::kWaiting) sum = sum + placer.size(job.submission.demand);
    }
    return used;
  }

  const Cluster& cluster;
  const Scheduler::Options rules;
  NodePlacer placer;
  Scheduler scheduler;
  std::vector<PlainNode> nodes;
  std::map<JobId, Entry> jobs;
  Time now{};

 private:
  std::optional<JobId> submit_alone(const Demand& demand, const Submission& submission) {
    JobId id{1};
    while (jobs.contains(id)) id = static_cast<JobId>(index_of(id) + 1);
    if (!scheduler.submit(id, submission)) {
      RC_ASSERT(scheduler.blocker(id).never);
      return std::nullopt;
    }
    jobs.emplace(id, Entry{submission, demand});
    return id;
  }

  void vacate(Entry& job) {
    for (const Seat& seat : job.seats) nodes[index_of(seat.node)].add(seat, +1);
    job.seats.clear();
  }

  void start(JobId id) {
    Entry& job = jobs.at(id);
    RC_ASSERT(job.state == State::kWaiting);
    RC_ASSERT(!is_orphan(id));
    if (const auto gang = job.submission.gang) RC_ASSERT(jobs.at(*gang).state == State::kRunning);
    job.state = State::kStarting;
    PlainRules others{&cluster};
    for (const auto& [other, entry] : jobs) others.add(plain_workers(entry.demand, entry.seats));
    job.seats = placer.placement(id);
    RC_ASSERT(others.admits_all(plain_workers(job.demand, job.seats)));
    std::size_t rank = 0;
    for (const Role& role : job.demand.roles) {
      for (int worker = 0; worker < role.workers; ++worker) {
        const Seat& seat = job.seats.at(rank++);
        PlainNode& node = nodes[index_of(seat.node)];
        RC_ASSERT(node.fits(role.request));
        node.add(seat, -1);
        RC_ASSERT(!node.is_overcommitted());
      }
    }
    RC_ASSERT(rank == job.seats.size());
    RC_ASSERT(is_as_close(cluster, job.demand, job.seats, &Closeness::require));
    if (const auto gang = job.submission.gang) {
      const Entry& owner = jobs.at(*gang);
      Placement both = job.seats;
      both.push_back(owner.seats.front());
      const int level = owner.demand.closeness.require.value_or(cluster.top_level());
      RC_ASSERT(plain_span(cluster, both, level) == 1U);
    }
    claimants_.erase(id);
  }

  void stop(JobId id, Decision::Kind kind, std::span<const Decision> batch) {
    Entry& job = jobs.at(id);
    RC_ASSERT(job.state == State::kRunning);
    RC_ASSERT(job.seats == placer.placement(id));
    job.state = State::kStopping;
    const auto goes_too = [&](JobId other) {
      return std::ranges::count(batch, Decision{kind, other}) > 0;
    };
    for (const auto& [other, member] : jobs) {
      if (member.submission.gang != id || member.state == State::kWaiting) continue;
      RC_ASSERT(goes_too(other));
    }
    if (kind == Decision::Kind::kMove) {
      RC_ASSERT(rules.defrag.enabled && job.submission.movable);
      count_move(job);
      return;
    }
    RC_ASSERT(rules.preemption.any() && job.submission.preemptible);
    RC_ASSERT(now - job.started >= rules.preemption.min_run_time);
  }

  void count_move(const Entry& job) {
    for (const Seat& seat : job.seats) moves_.emplace_back(now, seat.gpu_volume());
    Share moved;
    for (const auto& [time, gpus] : moves_) {
      if (now - time < std::chrono::hours(1)) moved += gpus;
    }
    RC_ASSERT(in_gpus(moved) <=
              rules.defrag.hourly_budget * in_gpus(cluster.gpu_capacity()) + 1e-6);
  }

  void note_claimants(std::span<const Decision> batch) {
    if (std::ranges::count(batch, Decision::Kind::kEvict, &Decision::kind) == 0) return;
    const std::size_t before = claimants_.size();
    for (const JobId id : in_state(State::kWaiting)) {
      if (scheduler.blocker(id).reason == "other jobs are making way for it") claimants_.insert(id);
    }
    RC_ASSERT(claimants_.size() > before);
    // What other jobs do meanwhile can break these rules.
    std::erase_if(claimants_, [&](JobId id) {
      return std::ranges::any_of(jobs.at(id).demand.roles, [](const Role& role) {
        const Shared<Rules>& its = role.request.rules;
        return its && !(its->affinity.empty() && its->spreads.empty());
      });
    });
  }

  std::vector<std::pair<Demand, DemandId>> demands_;
  /// Members whose gang has ended.
  std::set<JobId> orphans_;
  /// Jobs that have been promised room.
  std::set<JobId> claimants_;
  std::vector<std::pair<Time, Share>> moves_;
};

}  // namespace berth
