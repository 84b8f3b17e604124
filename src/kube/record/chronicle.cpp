// Pods, as they come and go and are sorted into runs. What is told of a run is in telling.cpp.

#include "berth/kube/record/chronicle.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "berth/formats/text.hpp"

namespace berth::kube {
namespace {

/// A name is used again by a StatefulSet, or by whoever submits a job twice.
std::string run_name(const Meta& first, std::string_view name) {
  constexpr std::size_t kLongestName = 253;
  constexpr std::size_t kDigitsOfUid = 8;
  name = name.substr(0, valid_length(name.substr(0, kLongestName)));
  return fmt::format("{}/{}~{}", first.ns, name,
                     first.uid.substr(first.uid.size() - std::min(first.uid.size(), kDigitsOfUid)));
}

Time last_time_of(const Pod& pod) {
  return std::max(
      {pod.meta.created, pod.scheduled.value_or(Time{}), pod.finished.value_or(Time{})});
}

bool asks_nothing(const RecordedWorker& worker) {
  return worker.gpu == Share{} && worker.cpu == Millicores{} && worker.memory == Bytes{} &&
         worker.named.empty();
}

}  // namespace

Settings settings_for_recording(const Settings& scope) {
  return {.scheduler_names = {std::string(kAll)},
          .pool = scope.pool,
          .gpu_resource = scope.gpu_resource,
          .tiers = scope.tiers,
          // A recording has only the queues' names, so Volcano's need not be read.
          .queues = Queues{Queue{"default"}},
          .only_looks = true};
}

Chronicle::Chronicle(Mirror& mirror, Tracker& tracker, const Settings& settings,
                     Recording& recording, bool is_new)
    : mirror_(mirror),
      tracker_(tracker),
      settings_(settings),
      recording_(recording),
      is_beginning_(is_new) {
  if (!is_new) resume();
}

void Chronicle::resume() {
  const Time last_seen = recording_.jobs().last_seen();
  unseen_since_ = last_seen;
  std::map<std::string, std::uint64_t> groups;
  for (const auto& [serial, unit] : tracker_.units()) {
    if (unit.group) groups.emplace(kGroupMark + unit.group->meta.uid, serial);
  }
  const auto recall = [&](const std::string& id) -> Sighting* {
    if (const auto group = groups.find(id); group != groups.end())
      used_groups_[group->second] = id.substr(1);
    Tracked* const tracked = tracker_.find(id);
    return tracked ? &(sightings_[id] = {tracked, tracked->pod.meta.created}) : nullptr;
  };
  recording_.jobs().for_each_closed([&](const Revision& closed) {
    for (const std::string& id : closed.job.ids) {
      if (Sighting* const sighting = recall(id)) sighting->is_spent = true;
    }
  });
  for (const auto& [name, revision] : recording_.jobs().open()) {
    Run& run = runs_[name];
    for (const std::string& id : revision.job.ids) {
      if (Sighting* const member = recall(id)) {
        member->job = name;
        run.members.push_back(member);
        run.is_gang = name != run_name(member->pod().meta, member->pod().meta.name) ||
                      revision.job.ids.size() > 1;
      } else if (id.starts_with(kGroupMark)) {
        run.admission.emplace(id.substr(1), revision.job.submitted);
      } else {
        run.lost = last_seen;
      }
    }
    changed_.insert(name);
  }
}

void Chronicle::pass(Time now, std::optional<Time> unseen_since) {
  now_ = std::chrono::floor<std::chrono::seconds>(now);
  if (!unseen_since_) unseen_since_ = unseen_since;
  std::vector<Unit*> units = tracker_.take_changed();
  look_at_nodes(units);
  for (const Unit* unit : units) look_at(*unit);
  for (const auto& [name, time] : short_) {
    if (time <= now_) changed_.insert(name);
  }
  for (const std::string& name : std::exchange(changed_, {})) tell(name);

  for (const Unit* unit : units) {
    if (!unit->group) used_groups_.erase(unit->serial);
    for (const Tracked* tracked : unit->pods) {
      const auto gone =
          tracked->is_gone ? sightings_.find(tracked->pod.meta.uid) : sightings_.end();
      if (gone == sightings_.end()) continue;
      dismiss(gone->second);
      sightings_.erase(gone);
    }
  }
  tracker_.sweep(units);
  tracker_.claims().take_changed();
  is_beginning_ = false;
  unseen_since_.reset();
}

std::optional<Time> Chronicle::alarm() const {
  if (short_.empty()) return std::nullopt;
  return std::ranges::min(std::views::values(short_));
}

/// Adds the units that must be drawn again for what has changed.
void Chronicle::look_at_nodes(std::vector<Unit*>& units) {
  const bool is_stale = !portraitist_ || portraitist_->is_stale_for(units);
  if (is_stale) {
    portraitist_ = std::make_unique<Portraitist>(mirror_, tracker_, settings_, recording_.nodes());
  }
  const auto has_daemon = [&](const Unit* unit) {
    return !unit->pods.empty() && is_daemon(unit->pods.front()->pod, settings_);
  };
  if (is_stale || std::ranges::any_of(units, has_daemon)) {
    // A pass follows a change within a second.
    const std::optional<Time> since = unseen_since_.value_or(now_ - std::chrono::seconds(1));
    recording_.nodes().see(portraitist_->nodes(), portraitist_->terrain().cluster().tiers,
                           is_beginning_ ? std::nullopt : since, now_ + Time(1));
  }
  if (std::exchange(revisions_, mirror_.revisions) == mirror_.revisions && !is_stale) return;
  for (const Unit* unit : units) tracker_.touch(*unit);
  for (const std::uint64_t serial : tracker_.waiting()) tracker_.touch(tracker_.units().at(serial));
  if (is_stale && !settings_.pool.requirements.empty()) tracker_.touch_all();
  units = tracker_.take_changed();
}

void Chronicle::look_at(const Unit& unit) {
  std::vector<Sighting*> newcomers;
  const bool is_gang = !is_of_lone_pods(unit);
  for (Tracked* tracked : unit.pods) {
    const Pod& pod = tracked->pod;
    if (is_daemon(pod, settings_)) continue;
    const auto [place, is_new] =
        sightings_.try_emplace(pod.meta.uid, Sighting{tracked, pod.meta.created});
    Sighting& sighting = place->second;
    if (is_new && pod.has_ended()) {
      sighting.is_spent =
          last_time_of(pod) < std::chrono::floor<std::chrono::seconds>(recording_.began());
    }
    if (sighting.is_spent) continue;
    note_times(sighting, !sighting.likeness && !sighting.was_gated);
    const bool is_job = is_a_job(sighting);
    if (!sighting.job.empty()) {
      changed_.insert(sighting.job);
      // Volcano's controller puts a pod in its gang a moment after it is made.
      const bool has_joined = is_gang && !runs_.at(sighting.job).is_gang && !sighting.bound;
      if (is_job && !has_joined) continue;
      dismiss(sighting);
      sighting.is_spent = !has_joined;
    }
    if (is_job) newcomers.push_back(&sighting);
  }
  enlist(unit, std::move(newcomers));
}

void Chronicle::note_times(Sighting& sighting, bool is_new) const {
  const Pod& pod = sighting.pod();
  if (!pod.terms->gates.empty()) {
    sighting.was_gated = true;
  } else if (sighting.was_gated && !sighting.likeness) {
    sighting.submitted = std::max(sighting.submitted, std::min(now_, pod.scheduled.value_or(now_)));
  }
  if (!pod.node.empty() && !sighting.bound) {
    const Time bound =
        pod.scheduled.value_or(is_new ? pod.started.value_or(pod.meta.created) : now_);
    // Whether it ran as the recording began is known better than whole seconds and two clocks tell.
    sighting.bound = is_beginning_ ? std::min(bound, recording_.began() - Time(1))
                                   : std::max(bound, recording_.began());
    sighting.submitted = std::min(sighting.submitted, bound);
  }
  if (!sighting.ended) note_end(sighting);
}

void Chronicle::note_end(Sighting& sighting) const {
  using enum RecordedJob::State;
  const Pod& pod = sighting.pod();
  const bool is_gone = sighting.tracked->is_gone || (pod.meta.terminating && pod.node.empty());
  if (!is_gone && !pod.has_ended()) return;
  const Time noticed = unseen_since_.value_or(now_);
  sighting.ended =
      std::max(pod.finished.value_or(noticed), sighting.bound.value_or(sighting.submitted));
  if (pod.has_ended() && !pod.meta.terminating) {
    sighting.end = pod.phase == Pod::Phase::kSucceeded ? kFinished : kFailed;
  } else {
    sighting.end = unseen_since_ && !pod.has_ended() ? kVanished : kStopped;
  }
}

/// A pod is drawn for the last time when it is bound, since its claims go when it ends.
bool Chronicle::is_a_job(Sighting& sighting) {
  if (!sighting.pod().terms->gates.empty()) return false;
  std::optional<Likeness>& drawn = sighting.likeness;
  if (!drawn || !drawn->is_sure || drawn->place.empty()) {
    Likeness fresh = portraitist_->draw(*sighting.tracked, now_);
    if (drawn && drawn->is_sure && !fresh.is_sure) {
      drawn->place = fresh.place;
      drawn->is_in_pool = fresh.is_in_pool;
    } else {
      drawn = std::move(fresh);
    }
  }
  if (!sighting.job.empty()) return drawn->is_in_pool || !sighting.bound;
  const bool counts = !asks_nothing(drawn->worker) || !is_of_lone_pods(*sighting.tracked->unit);
  return drawn->is_in_pool && counts && (drawn->is_sure || sighting.bound);
}

void Chronicle::enlist(const Unit& unit, std::vector<Sighting*> newcomers) {
  if (newcomers.empty()) return;
  std::ranges::sort(newcomers, {}, [](const Sighting* it) {
    return std::tie(it->pod().meta.created, it->pod().meta.name, it->pod().meta.uid);
  });
  const bool is_gang = !is_of_lone_pods(unit);
  const Sighting* youngest = nullptr;
  for (const Tracked* tracked : is_gang ? unit.pods : std::span<Tracked* const>()) {
    const auto known = sightings_.find(tracked->pod.meta.uid);
    if (known == sightings_.end() || known->second.job.empty()) continue;
    const Sighting& member = known->second;
    if (!runs_.at(member.job).is_gang) continue;
    if (!youngest || youngest->pod().meta.created < member.pod().meta.created) youngest = &member;
  }
  std::string name = youngest ? youngest->job : "";
  for (Sighting* newcomer : newcomers) {
    if (!is_gang || name.empty() || !takes(name, *newcomer)) {
      name = found_run(unit, newcomer->pod().meta, is_gang);
    }
    newcomer->job = name;
    runs_.at(name).members.push_back(newcomer);
    changed_.insert(name);
  }
}

std::string Chronicle::found_run(const Unit& unit, const Meta& first, bool is_gang) {
  std::string name = run_name(first, is_gang && unit.gang ? unit.gang->name : first.name);
  Run& run = runs_[name];
  run.is_gang = is_gang;
  // Volcano makes a job's pods only once it has let the job in, so the wait begins before them.
  const PodGroup* const group = unit.group.get();
  if (is_gang && group != nullptr && group->dialect == Dialect::kVolcano &&
      std::exchange(used_groups_[unit.serial], group->meta.uid) != group->meta.uid) {
    const bool is_first =
        is_beginning_ || group->meta.created + std::chrono::seconds(1) > recording_.began();
    run.admission.emplace(group->meta.uid, is_first ? group->meta.created : Time::max());
  }
  return name;
}

/// A run goes on for as long as any of its pods does, and takes all until it has its minimum.
bool Chronicle::takes(const std::string& name, const Sighting& newcomer) const {
  const Run& run = runs_.at(name);
  if (run.members.empty()) return false;
  const auto outlasts = [&](const Sighting* member) {
    return !member->tracked->is_gone && !member->pod().meta.terminating &&
           member->ended.value_or(Time::max()) > newcomer.submitted;
  };
  if (std::ranges::any_of(run.members, outlasts)) return true;
  return !recording_.jobs().open().contains(name) &&
         std::ssize(run.members) < minimum_of(run.members).value_or(0);
}

void Chronicle::dismiss(Sighting& sighting) {
  if (sighting.job.empty()) return;
  std::erase(runs_.at(std::exchange(sighting.job, {})).members, &sighting);
}

}  // namespace berth::kube
