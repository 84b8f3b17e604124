// The whole survey, and the pods that wait. Those that run are in running.cpp.

#include "berth/kube/survey/surveyor.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "berth/kube/serve/draft.hpp"
#include "berth/kube/survey/closures.hpp"
#include "berth/model/text.hpp"

namespace berth::kube {
namespace {

/// The pod's, or for several their gang's.
std::string name_of_job(std::span<Tracked* const> pods) {
  const Tracked& first = *pods.front();
  const std::optional<GangKey>& gang = first.unit->gang;
  if (pods.size() == 1 || !gang) return first.pod.meta.full_name();
  const Controller& owner = first.pod.terms->controller;
  const bool is_of_owner = !owner.uid.empty() && gang->name.ends_with(owner.uid);
  return gang->ns + '/' + (is_of_owner ? owner.name : gang->name);
}

std::string said_of(std::span<Tracked* const> pods) {
  for (const Tracked* tracked : pods) {
    const auto& [reason, message] = *tracked->pod.verdict;
    if (!message.empty() || !reason.empty()) return message.empty() ? reason : message;
  }
  return "";
}

/// What berth would refuse, the pod's own scheduler may well take.
std::string as_onlooker(const Verdict& verdict) {
  return (verdict.reason == kPodRefused ? "berth cannot judge it: " : "") + verdict.message;
}

}  // namespace

Surveyor::Surveyor(Tracker& tracker, Translator& translator, const Settings& settings)
    : tracker_(tracker),
      translator_(translator),
      terrain_(translator.terrain()),
      settings_(settings),
      network_(terrain_.cluster()) {
  for (const auto& [name, budget] : translator.mirror().budgets) {
    if (budget.allowed <= 0) spent_budgets_.emplace(budget.meta.ns, &budget);
  }
}

Snapshot Surveyor::run() && {
  snapshot_.jobs.reserve(tracker_.units().size());
  for (const auto& [serial, unit] : tracker_.units()) {
    const Muster muster(unit, translator_);
    add_running(unit, muster);
    if (std::ranges::any_of(unit.pods, &Tracked::wants_node)) add_waiting(unit, muster);
  }
  add_loose_claims();
  number_gpus();

  snapshot_.closed = closed_nodes(terrain_, gpu_filters_, settings_.gpu_resource);
  snapshot_.schedulers.resize(schedulers_.size());
  for (const auto& [name, index] : schedulers_) {
    snapshot_.schedulers[index] = advise(name, placed_[index], settings_.gpu_resource);
  }
  if (strays_ > 0) {
    snapshot_.notes.push_back(
        fmt::format("Left out: {} on nodes that are not listed.", counted(strays_, "pod")));
  }
  if (!puzzles_.empty()) {
    snapshot_.notes.push_back(
        fmt::format("Counted as far as berth can read them, and never moved: {}. Of {}: {}.",
                    counted(std::ssize(puzzles_), "running pod"), puzzles_.front()->full_name(),
                    puzzles_.front()->problem));
  }
  if (protected_ > 0) {
    snapshot_.notes.push_back(fmt::format("Disruption budgets keep {} from being moved now.",
                                          counted(protected_, "pod")));
  }
  return std::move(snapshot_);
}

std::size_t Surveyor::number_of(Demand demand) {
  const auto [known, is_new] = demands_.try_emplace(demand, demands_.size());
  if (is_new) snapshot_.demands.push_back(std::move(demand));
  return known->second;
}

std::size_t Surveyor::number_of(Shape alone) {
  const auto [known, is_new] = lone_demands_.try_emplace(alone);
  if (is_new) known->second = number_of(Demand::of(1, *alone));
  return known->second;
}

Snapshot::Job& Surveyor::add_job(const Muster& muster, std::span<Tracked* const> pods,
                                 std::size_t demand) {
  const Submission terms = muster.submission(pods);
  const auto [scheduler, is_new] =
      schedulers_.try_emplace(pods.front()->pod.terms->scheduler, schedulers_.size());
  if (is_new) placed_.emplace_back();
  return snapshot_.jobs.emplace_back(Snapshot::Job{.name = name_of_job(pods),
                                                   .demand = demand,
                                                   .queue = terrain_.queues()[terms.queue].name,
                                                   .priority = terms.priority,
                                                   .submitted = terms.since.value_or(Time{}),
                                                   .time_limit = terms.time_limit,
                                                   .scheduler = scheduler->second});
}

void Surveyor::add_waiting(const Unit& unit, const Muster& muster) {
  std::map<std::string, Pods> held;
  for (const auto& [tracked, verdict] : muster.held())
    held[as_onlooker(verdict)].push_back(tracked);
  for (Tracked* const& tracked : unit.pods) {
    if (!tracked->wants_node()) continue;
    if (translator_.gpus_asked(*tracked) > 0) gpu_filters_.insert(tracked->pod.filter.get());
    if (!tracked->pod.terms->gates.empty())
      held[tracked->pod.hold().value_or("")].push_back(tracked);
  }
  for (const auto& [why, pods] : held) add_held(pods, why);
  if (muster.ready().empty()) return;

  const Rations none;
  Marshal marshal(muster, terrain_, network_, translator_, none);
  if (!muster.is_loose()) {
    add_waiting_gang(muster, marshal);
    return;
  }
  for (Tracked* tracked : muster.ready()) add_formed(muster, marshal, {tracked});
}

void Surveyor::add_waiting_gang(const Muster& muster, Marshal& marshal) {
  Draft draft(muster, muster.staying(), muster.ready());
  const Pods minimum = draft.minimum();
  Pods members = muster.staying();
  members.insert(members.end(), minimum.begin(), minimum.end());
  if (std::optional<std::string> why = muster.shortfall(members)) {
    add_held(muster.ready(), *std::move(why));
    return;
  }
  auto [batches, others] = std::move(draft).rest();
  for (const Pods& batch : batches) {
    if (minimum.empty()) add_formed(muster, marshal, batch);
    if (!minimum.empty()) others.insert(others.end(), batch.begin(), batch.end());
  }
  if (!minimum.empty()) add_formed(muster, marshal, minimum);
  if (!others.empty()) add_held(others, "others of its gang must start first");
}

void Surveyor::add_formed(const Muster& muster, Marshal& marshal, const Pods& pods) {
  std::variant<Formation, Verdict> formed = marshal.form(pods);
  if (const auto* verdict = std::get_if<Verdict>(&formed)) {
    add_held(pods, as_onlooker(*verdict));
    return;
  }
  Snapshot::Job& job =
      add_job(muster, pods, number_of(std::move(std::get<Formation>(formed).demand)));
  job.said = said_of(pods);
  job.ruled_out =
      absl::StrReplaceAll(translator_.refusals(*pods.front()), {{"berth's pool", "--pool"}});
  const auto has_controller = [](const Tracked* it) {
    return !it->pod.terms->controller.uid.empty();
  };
  const auto has_agreed = [](const Tracked* it) { return it->pod.membership->movable; };
  job.is_portable = true;
  job.comes_back = std::ranges::all_of(pods, has_controller);
  job.movable = job.comes_back && std::ranges::all_of(pods, has_agreed);
}

void Surveyor::add_held(const Pods& pods, std::string why) {
  std::int64_t gpus = 0;
  for (const Tracked* tracked : pods) {
    gpus += std::min<std::int64_t>(translator_.gpus_asked(*tracked), kMaxGpusPerNode + 1);
  }
  absl::StrReplaceAll({{" in berth's pool", ""}}, &why);
  snapshot_.held.push_back({name_of_job(pods), gpus, std::move(why), said_of(pods)});
}

}  // namespace berth::kube
