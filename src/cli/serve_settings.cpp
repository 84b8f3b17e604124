#include "berth/cli/serve_settings.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "berth/cli/choices.hpp"
#include "berth/cli/kube_names.hpp"
#include "berth/formats/queue_file.hpp"
#include "berth/live/log.hpp"
#include "berth/model/input_error.hpp"
#include "berth/placement/policy.hpp"
#include "berth/queueing/order.hpp"

namespace berth {
namespace {

using Names = std::vector<std::string>;
using NameCheck = void(std::string_view flag, std::string_view text);

/// Past these a value is a slip of units, and far past them a deadline would overflow.
constexpr std::chrono::hours kMaxTimeout{24};
constexpr std::chrono::days kMaxMinRunTime{365};

/// Kubernetes puts no form on a scheduler's name, nor a queue file on a queue's.
void check_plain_name(std::string_view flag, std::string_view text) {
  if (!text.empty() && text.find_first_of("* ") == std::string_view::npos) return;
  refuse_flag(flag, text, "is not a name; put commas between names, and write no pattern");
}

template <NameCheck Check>
void check_unless_all(std::string_view flag, std::string_view text) {
  if (text != kube::kAll) Check(flag, text);
}

Names to_names(std::string_view flag, const Names& typed, NameCheck& check) {
  Names names;
  for (std::string name : typed) {
    absl::StripAsciiWhitespace(&name);
    check(flag, name);
    if (std::ranges::count(names, name) > 0) refuse_flag(flag, name, "is named twice; keep one");
    names.push_back(std::move(name));
  }
  return names;
}

/// Leaves `timeout` as it is if the flag was not given.
template <class Duration>
void read_timeout(std::string_view flag, std::string_view text, Duration& timeout) {
  if (text.empty()) return;
  const Time span = span_from_flag(flag, text);
  if (span == Time::zero() || span > kMaxTimeout) {
    refuse_flag(flag, text, "is out of range; give a span above 0 and up to 24h");
  }
  timeout = std::chrono::duration_cast<Duration>(span);
  if (timeout != span) refuse_flag(flag, text, "has part of a second; give whole seconds");
}

void read_scope(const ServeFlags& flags, kube::Settings& settings) {
  if (!flags.scheduler_names.empty()) {
    settings.scheduler_names =
        to_names("--scheduler-name", flags.scheduler_names, check_unless_all<check_plain_name>);
  } else if (flags.dry_run) {
    settings.scheduler_names = {std::string(kube::kAll)};
  }
  if (!flags.dry_run && std::ranges::count(settings.scheduler_names, kube::kAll) > 0) {
    refuse_flag("--scheduler-name", kube::kAll,
                "would race every other scheduler for its pods; add --dry-run, or give names");
  }
  if (!flags.pool.empty()) settings.pool = parse_selector("--pool", flags.pool);
  if (!flags.gpu_resource.empty()) {
    if (flags.gpu_resource.find('/') == std::string::npos) {
      refuse_flag("--gpu-resource", flags.gpu_resource, "has no domain; write it as amd.com/gpu");
    }
    check_label_key("--gpu-resource", flags.gpu_resource);
    settings.gpu_resource = flags.gpu_resource;
  }
  settings.tiers = to_names("--tiers", flags.tiers, check_label_key);
  settings.hami_init_slots = flags.hami_init_slots;
  settings.own_queues =
      to_names("--own-queues", flags.own_queues, check_unless_all<check_plain_name>);
  settings.own_namespaces =
      to_names("--own-namespaces", flags.own_namespaces, check_unless_all<check_namespace>);
}

void read_policy(const ServeFlags& flags, kube::Settings& settings) {
  settings.policy = choose("--policy", policies(), flags.policy);
  if (settings.policy->needs_history) {
    refuse_flag("--policy", flags.policy,
                "must know its workload beforehand, so it runs only in a simulation; choose "
                "another, such as berth");
  }
  settings.order =
      choose("--order", orders(), flags.order.empty() ? settings.policy->order : flags.order);
}

void read_moves(const ServeFlags& flags, kube::Settings& settings) {
  if (flags.defrag && flags.dry_run) {
    throw InputError(
        "--defrag does not go with --dry-run, which evicts nothing; berth inspect shows the moves "
        "that would help");
  }
  if (!flags.defrag && (!flags.move_budget.empty() || flags.free_nodes > 0)) {
    throw InputError(fmt::format("{} does nothing without --defrag; add that, or leave it out",
                                 flags.free_nodes > 0 ? "--free-nodes" : "--move-budget"));
  }
  settings.defrag = defrag_from_flags(flags.defrag, flags.move_budget, flags.free_nodes);
}

void read_queueing(const ServeFlags& flags, kube::Settings& settings) {
  if (flags.preempt && flags.dry_run) {
    throw InputError(
        "--preempt does not go with --dry-run, which evicts nothing; leave one of them out");
  }
  if (!flags.queues.empty()) {
    QueueFile file = read_queue_file(flags.queues);
    settings.queues = std::move(file.queues);
    settings.preemption = file.preemption;
  }
  settings.preemption = with_preempt_flag(settings.preemption, flags.preempt);
  if (!flags.min_run_time.empty()) {
    settings.preemption.min_run_time = span_from_flag("--min-run-time", flags.min_run_time);
    if (settings.preemption.min_run_time > kMaxMinRunTime) {
      refuse_flag("--min-run-time", flags.min_run_time, "is over a year; give a shorter span");
    }
    if (!settings.preemption.any()) {
      throw InputError("--min-run-time does nothing without --preempt; add that, or leave it out");
    }
  }
  if (flags.dry_run && settings.preemption.any()) {
    live::log(live::Level::kWarning, "a dry run ignores the queue file's preemption",
              {{"file", flags.queues}});
    settings.preemption = {};
  }
}

}  // namespace

kube::Settings make_settings(const ServeFlags& flags) {
  if (flags.json && !flags.dry_run) {
    throw InputError("--json does nothing without --dry-run; add that, or leave it out");
  }
  kube::Settings settings{.dry_run = flags.dry_run,
                          .leader_elect = flags.leader_elect && !flags.dry_run,
                          .space = flags.space};
  read_scope(flags, settings);
  read_policy(flags, settings);
  read_timeout("--gang-timeout", flags.gang_timeout, settings.gang_timeout);
  read_timeout("--bind-timeout", flags.bind_timeout, settings.bind_timeout);
  read_timeout("--lease-duration", flags.lease_duration, settings.lease_duration);
  if (!flags.space.empty()) check_namespace("--namespace", flags.space);
  if (!flags.name.empty()) settings.name = flags.name;
  check_object_name("--name", settings.name);
  read_queueing(flags, settings);
  read_moves(flags, settings);
  return settings;
}

}  // namespace berth
