#include "berth/kube/record/record.hpp"

#include <memory>
#include <string>
#include <vector>

#include "berth/cli/commands.hpp"
#include "berth/cli/serve_settings.hpp"
#include "berth/live/stop_signal.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

/// The flags of `berth record`, as typed. One that is empty was not given.
struct RecordFlags {
  std::string kubeconfig{};
  std::string out{};
  std::string pool{};
  std::string gpu_resource{};
  std::vector<std::string> tiers{};
};

/// Until SIGTERM or SIGINT.
void run_record(const RecordFlags& flags) {
  const int stop = live::stop_signal();
  if (flags.out.empty()) throw InputError("--out is missing; name a folder, as in --out recording");
  const kube::Settings scope =
      make_settings({.pool = flags.pool, .gpu_resource = flags.gpu_resource, .tiers = flags.tiers});
  const kube::Config config =
      kube::find_config(flags.kubeconfig.empty() ? std::nullopt : std::optional(flags.kubeconfig));
  Recording recording(flags.out);
  kube::record(config, scope, recording, stop);
}

std::function<void()> declare_record(FlagSet& set) {
  const auto flags = std::make_shared<RecordFlags>();
  set.value({"--out", "DIR", "The folder to record into, or to go on in"}, flags->out);
  set.value(
      {"--kubeconfig", "FILE", "By default $KUBECONFIG, ~/.kube/config, or the pod's account"},
      flags->kubeconfig);
  set.value({"--pool", "SELECTOR", "The nodes to record, as for kubectl -l; all by default"},
            flags->pool);
  set.value({"--gpu-resource", "NAME", "What counts as a GPU; nvidia.com/gpu by default"},
            flags->gpu_resource);
  set.list({"--tiers", "LABEL[,LABEL...]", "The node labels of the network, the narrowest first"},
           flags->tiers);
  set.footer(R"(It only reads the cluster, and runs until it is stopped. Replay it at any time.

Examples:
  berth record --out week
  berth simulate --cluster week/cluster.csv --jobs week/jobs.csv --policy berth,binpack)");
  return [flags] { run_record(*flags); };
}

}  // namespace

Command record_command() {
  return {kRecordInSibling.name, kRecordInSibling.summary, declare_record};
}

}  // namespace berth
