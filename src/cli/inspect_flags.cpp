#include <memory>

#include "berth/cli/commands.hpp"
#include "berth/cli/inspect.hpp"

namespace berth {
namespace {

std::function<void()> declare_inspect(FlagSet& set) {
  const auto flags = std::make_shared<InspectFlags>();
  set.group("The cluster");
  set.value(
      {"--kubeconfig", "FILE", "By default $KUBECONFIG, ~/.kube/config, or the pod's account"},
      flags->kubeconfig);
  set.value(
      {"--cluster", "C", "In its place: kubectl's dump or -, a cluster file, or such as 128x8"},
      flags->cluster);
  set.value({"--pool", "SELECTOR", "The nodes to look at, as for kubectl -l; all by default"},
            flags->pool);
  set.value({"--gpu-resource", "NAME", "What counts as a GPU; nvidia.com/gpu by default"},
            flags->gpu_resource);
  set.list({"--tiers", "LABEL[,LABEL...]", "The node labels of the network, the narrowest first"},
           flags->tiers);

  set.group("Output");
  set.value({"--goal", "PERCENT", "The occupancy to compare with; 80% by default"}, flags->goal);
  set.value({"--report", "FILE.html", "Also write a page that needs no other file"}, flags->report);
  set.toggle("--json", flags->json, "Print everything as JSON");
  set.footer(R"(It only reads, and needs only the right to list nodes and pods.

Examples:
  berth inspect
  berth inspect --pool nvidia.com/gpu.product=NVIDIA-H100-80GB-HBM3 --report cluster.html
  kubectl get nodes,pods -A -o json | berth inspect --cluster -)");
  return [flags] { print_results(run_inspect(*flags)); };
}

}  // namespace

Command inspect_command() {
  return {kInspectInSibling.name, kInspectInSibling.summary, declare_inspect};
}

}  // namespace berth
