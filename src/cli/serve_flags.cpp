#include <memory>

#include "berth/cli/choices.hpp"
#include "berth/cli/commands.hpp"
#include "berth/cli/serve.hpp"
#include "berth/placement/policy.hpp"
#include "berth/queueing/order.hpp"

namespace berth {
namespace {

void add_scope(FlagSet& set, ServeFlags& flags) {
  set.group("Pods and nodes");
  set.value(
      {"--kubeconfig", "FILE", "By default $KUBECONFIG, ~/.kube/config, or the pod's account"},
      flags.kubeconfig);
  set.list({"--scheduler-name", "A[,B...]",
            "Whose pods to place; berth by default, or all in a dry run"},
           flags.scheduler_names);
  set.value({"--pool", "SELECTOR", "The nodes to use, as for kubectl -l; all by default"},
            flags.pool);
  set.value({"--gpu-resource", "NAME", "What counts as a GPU; nvidia.com/gpu by default"},
            flags.gpu_resource);
  set.list({"--tiers", "LABEL[,LABEL...]", "The node labels of the network, the narrowest first"},
           flags.tiers);
  set.toggle("--hami-init-slots", flags.hami_init_slots,
             "Give --hami-init-slots=false under HAMi 2.8");
}

void add_rules(FlagSet& set, ServeFlags& flags) {
  set.group("Scheduling");
  set.value({"--policy", "P", "Where pods go"}, flags.policy);
  set.value({"--order", "ORDER", "The queue order, in place of the policy's own"}, flags.order);
  set.value({"--queues", "FILE", "The queues in YAML, in place of Volcano's"}, flags.queues);
  set.toggle("--preempt", flags.preempt, "Evict pods for higher priorities and for guarantees");
  set.value({"--min-run-time", "SPAN", "No pod is preempted sooner; 10m by default"},
            flags.min_run_time);
  set.toggle("--defrag", flags.defrag, "Move pods with berth/movable to let waiting ones start");
  set.value({"--move-budget", "PERCENT", "Of the pool, the most moved in an hour; 25% by default"},
            flags.move_budget);
  set.number({"--free-nodes", "N", "Also move pods to keep so many nodes free"}, flags.free_nodes,
             1, kMaxFreeNodes);
  set.list({"--own-queues", "A[,B...]", "Write the phase of Volcano PodGroups in these, or in '*'"},
           flags.own_queues);
  set.list({"--own-namespaces", "A[,B...]", "The same, by namespace"}, flags.own_namespaces);
  set.value({"--gang-timeout", "SPAN", "Undo a start that stays unfinished; 60s by default"},
            flags.gang_timeout);
  set.value({"--bind-timeout", "SPAN", "Give a bind up after so long; 30s by default"},
            flags.bind_timeout);

  set.group("Trying it");
  set.toggle("--dry-run", flags.dry_run,
             "Write nothing, and at a stop report how berth would have done");
  set.toggle("--json", flags.json, "Print that report as JSON");
}

void add_operation(FlagSet& set, ServeFlags& flags) {
  set.group("Operation");
  set.toggle("--leader-elect", flags.leader_elect,
             "Schedule only while holding a Lease, unless --leader-elect=false");
  set.value({"--lease-duration", "SPAN", "How long a lost leader is waited for; 15s by default"},
            flags.lease_duration);
  set.value({"--namespace", "NS", "Of the Lease and the ConfigMap; by default the kubeconfig's"},
            flags.space);
  set.value({"--name", "NAME", "Of the Lease and the ConfigMap; berth by default"}, flags.name);
  set.value({"--listen", "HOST:PORT", "For /, /healthz, /readyz and /metrics; port 0 picks one"},
            flags.listen);
  set.value({"--page", "WHO", "Who may see berth inspect's page at /: local, all or off"},
            flags.page);
  set.value({"--log-level", "LEVEL", "debug, info, warning or error"}, flags.log_level);
}

std::string serve_help() {
  std::vector<PolicyInfo> live(policies().begin(), policies().end());
  std::erase_if(live, [](const PolicyInfo& policy) { return policy.needs_history; });
  return list_choices("Policies", live) + list_choices("Orders", orders()) + R"(Examples:
  berth serve --dry-run --scheduler-name '*'
  berth serve --pool berth/pool=trial
  berth serve --scheduler-name berth,volcano --own-queues '*' --preempt)";
}

std::function<void()> declare_serve(FlagSet& set) {
  const auto flags = std::make_shared<ServeFlags>();
  add_scope(set, *flags);
  add_rules(set, *flags);
  add_operation(set, *flags);
  set.footer(serve_help());
  return [flags] { print_results(run_serve(*flags)); };
}

}  // namespace

Command serve_command() { return {kServeInSibling.name, kServeInSibling.summary, declare_serve}; }

}  // namespace berth
