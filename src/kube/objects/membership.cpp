#include "berth/kube/objects/membership.hpp"

#include <array>
#include <utility>

#include <absl/strings/match.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/kube/objects/quantity.hpp"

namespace berth::kube {
namespace {

using Keys = std::initializer_list<std::string_view>;

constexpr auto kUnspoken = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"pod-group-name", "KAI Scheduler"},
    {"pod-group.scheduling.sigs.k8s.io", "an old scheduler-plugins"},
    {"pod-group.scheduling.sigs.k8s.io/name", "an old scheduler-plugins"},
    {"gang.scheduling.koordinator.sh/name", "Koordinator"},
    {"yunikorn.apache.org/task-group-name", "YuniKorn"},
});

/// Tools disagree on which keys are annotations and which labels, so each is sought among both.
class Stated {
 public:
  Stated(const Marks& marks, Meta& meta) : marks_(marks), meta_(meta) {}

  /// Of the first key that has one.
  std::string_view text(Keys keys) const { return first(keys).second; }

  bool mentions(std::string_view prefix) const {
    for (const LabelSet* set : {&marks_.annotations, &marks_.labels}) {
      for (std::size_t i = 0; i < set->size(); ++i) {
        if ((*set)[i].first.starts_with(prefix)) return true;
      }
    }
    return false;
  }

  std::optional<int> number(Keys keys, int least) const {
    const auto [key, text] = first(keys);
    if (text.empty()) return std::nullopt;
    const auto number = to_integer(text);
    if (number && *number >= least && std::in_range<int>(*number)) return static_cast<int>(*number);
    note(fmt::format("{} is {}; give a whole number, {} or more", key, echo(text), least));
    return std::nullopt;
  }

  std::optional<TierName> tier(std::string_view key) const {
    const std::string_view name = text({key});
    return name.empty() ? std::nullopt : std::optional(TierName{std::string(name)});
  }

  GangKey gang(Dialect dialect, std::string_view name) const {
    return {dialect, meta_.ns, std::string(name)};
  }
  const Controller& controller() const { return marks_.controller; }
  void note(std::string_view problem) const { meta_.note(problem); }

 private:
  LabelSet::Entry first(Keys keys) const {
    for (const std::string_view key : keys) {
      for (const LabelSet* set : {&marks_.annotations, &marks_.labels}) {
        if (const std::string_view value = set->value(key); !value.empty()) return {key, value};
      }
    }
    return {};
  }

  const Marks& marks_;
  Meta& meta_;
};

void join_sized(const Stated& stated, GangKey gang, std::string_view size_key, Membership& member) {
  member.gang = std::move(gang);
  member.size = stated.number({size_key}, 1).value_or(0);
  if (member.size == 0) stated.note(fmt::format("the pod's gang has no size; add {}", size_key));
}

bool join_berth(const Stated& stated, Membership& member) {
  std::string name(stated.text({"berth/gang"}));
  if (name.empty()) {
    // A size that is empty or misspelt must not let the pod run alone.
    if (!stated.mentions("berth/gang")) return false;
    const Controller& owner = stated.controller();
    if (owner.uid.empty())
      stated.note("the pod has no controller to name its gang; add berth/gang");
    // With the uid, a job made again under its old name does not count the old pods as members.
    name = fmt::format("{}/{}/{}", owner.kind, owner.name, owner.uid);
  }
  join_sized(stated, stated.gang(Dialect::kBerth, name), "berth/gang-size", member);
  return true;
}

void join_gang(const Stated& stated, Membership& member) {
  if (join_berth(stated, member)) return;
  const std::string_view volcano = stated.text({"scheduling.k8s.io/group-name"});
  const std::string_view plugins = stated.text({"scheduling.x-k8s.io/pod-group"});
  const std::string_view kueue = stated.text({"kueue.x-k8s.io/pod-group-name"});
  // Volcano's controller gives such a group to any pod without one, whatever other gang it is in.
  const bool yields = volcano.starts_with("podgroup-") && !(plugins.empty() && kueue.empty());
  if (!volcano.empty() && !yields) {
    member.gang = stated.gang(Dialect::kVolcano, volcano);
  } else if (!plugins.empty()) {
    member.gang = stated.gang(Dialect::kSchedulerPlugins, plugins);
  } else if (!kueue.empty()) {
    join_sized(stated, stated.gang(Dialect::kKueue, kueue), "kueue.x-k8s.io/pod-group-total-count",
               member);
    // Kueue's mark on pods that are made one by one, each only once the last is ready.
    if (stated.text({"kueue.x-k8s.io/pod-group-fast-admission"}) == "true") member.size = 1;
  } else if (stated.number({"scheduling.volcano.sh/group-min-member"}, 0) > 1) {
    stated.note("the pod waits for Volcano's controller to give it a PodGroup");
  }
}

Nearness gang_nearness(const Stated& stated) {
  Nearness own{stated.tier("berth/require"), stated.tier("berth/prefer")};
  const std::string_view mode = stated.text({"volcano.sh/network-topology-mode"});
  const auto highest = stated.number({"volcano.sh/network-topology-highest-tier"}, 0);
  if (own != Nearness{} || (mode.empty() && !highest)) return own;
  if (!mode.empty() && mode != "hard" && mode != "soft") {
    stated.note(
        fmt::format("volcano.sh/network-topology-mode is {}; give hard or soft", echo(mode)));
  }
  return volcano_nearness(mode != "soft",
                          highest ? std::optional(TierName{"", *highest}) : std::nullopt);
}

void read_kueue_topology(const Stated& stated, Membership& member) {
  // Kueue has then chosen the domains itself, and says which in the pod's nodeSelector.
  if (!stated.text({"kueue.x-k8s.io/workload", "kueue.x-k8s.io/tas"}).empty()) return;
  const Nearness wish{stated.tier("kueue.x-k8s.io/podset-required-topology"),
                      stated.tier("kueue.x-k8s.io/podset-preferred-topology")};
  const bool spans_tasks = !stated.text({"kueue.x-k8s.io/podset-group-name"}).empty();
  (spans_tasks && member.nearness == Nearness{} ? member.nearness : member.task_nearness) = wish;

  member.slice_nearness.require = stated.tier("kueue.x-k8s.io/podset-slice-required-topology");
  if (member.slice_nearness.require) {
    member.slice_size = stated.number({"kueue.x-k8s.io/podset-slice-size"}, 1).value_or(0);
    if (member.slice_size == 0)
      stated.note("its slices have no size; add kueue.x-k8s.io/podset-slice-size");
  }
  constexpr std::string_view kNested = "kueue.x-k8s.io/podset-slice-required-topology-constraints";
  if (!stated.text({kNested}).empty()) {
    stated.note(fmt::format("{} is a constraint that berth does not implement", kNested));
  }
}

}  // namespace

Nearness volcano_nearness(bool hard, std::optional<TierName> highest) {
  if (hard) return {.require = std::move(highest)};
  return {.prefer = highest.value_or(TierName{})};
}

Membership read_membership(const Marks& marks, Meta& meta) {
  const Stated stated(marks, meta);
  for (const auto& [key, whose] : kUnspoken) {
    if (!stated.text({key}).empty()) meta.note(unspoken_dialect(whose));
  }
  Membership member;
  join_gang(stated, member);
  member.task = stated.text({"volcano.sh/task-spec", "training.kubeflow.org/replica-type",
                             "jobset.sigs.k8s.io/replicatedjob-name", "kueue.x-k8s.io/role-hash"});
  member.queue = stated.text({"berth/queue", "scheduling.volcano.sh/queue-name"});
  member.nearness = gang_nearness(stated);
  read_kueue_topology(stated, member);
  if (!member.gang &&
      (member.nearness.require || member.task_nearness.require || member.slice_nearness.require)) {
    meta.note("the pod requires a network domain, but is in no gang; add berth/gang-size");
  }
  // Volcano too takes what it cannot read for a refusal.
  const std::string_view preemptable = stated.text({"volcano.sh/preemptable"});
  member.preemptable = false;
  for (const std::string_view yes : {"", "1", "t", "T", "true", "True", "TRUE"}) {
    member.preemptable |= preemptable == yes;
  }
  member.movable = absl::EqualsIgnoreCase(std::string(stated.text({"berth/movable"})), "true");
  return member;
}

std::optional<int> read_rank(const Marks& marks, Meta& meta) {
  return Stated(marks, meta)
      .number({"berth/rank", "volcano.sh/task-index", "kueue.x-k8s.io/pod-group-pod-index",
               "training.kubeflow.org/replica-index", "batch.kubernetes.io/job-completion-index",
               "apps.kubernetes.io/pod-index"},
              0);
}

std::string unspoken_dialect(std::string_view whose) {
  return fmt::format(
      "the pod is in a gang of {}, a dialect that berth does not speak; name the gang with "
      "berth/gang and berth/gang-size in its place",
      whose);
}

}  // namespace berth::kube
