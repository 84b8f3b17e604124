#include "berth/cli/inspect.hpp"

#include <filesystem>
#include <optional>

#include <absl/strings/numbers.h>

#include "berth/cli/choices.hpp"
#include "berth/cli/serve_settings.hpp"
#include "berth/formats/inputs.hpp"
#include "berth/formats/text.hpp"
#include "berth/kube/survey/dump.hpp"
#include "berth/kube/survey/listing.hpp"
#include "berth/model/input_error.hpp"
#include "berth/os/output_file.hpp"
#include "berth/report/inspection.hpp"

namespace berth {
namespace {

/// Of a cluster file that comes through a pipe: room for a million nodes.
constexpr std::size_t kMaxPipedClusterMebibytes = 64;

/// "80", "80%" and "0.8" are the same.
double goal_from_flag(std::string_view typed) {
  if (typed.empty()) return kDefaultGoal;
  std::string_view text = trimmed(typed);
  const bool has_sign = text.ends_with('%');
  if (has_sign) text.remove_suffix(1);
  double number = 0;
  const bool is_number = absl::SimpleAtod(to_absl(text), &number);
  if (is_number && number > 0 && number <= 100)
    return has_sign || number > 1 ? number / 100 : number;
  refuse_flag("--goal", typed, "is not a part of the GPUs; write such as 80%");
}

void refuse_inspect_conflicts(const InspectFlags& flags) {
  if (!flags.cluster.empty() && !flags.kubeconfig.empty()) {
    throw InputError("--cluster and --kubeconfig each name a cluster; give one of them");
  }
  for (const std::string& input : {flags.cluster, flags.kubeconfig}) {
    if (input.empty() || flags.report.empty() || !is_same_file(input, flags.report)) continue;
    refuse_flag("--report", flags.report, "is also what is being read; give another name");
  }
}

Snapshot idle_cluster(Inputs inputs, const InspectFlags& flags) {
  if (!flags.pool.empty() || !flags.gpu_resource.empty() || !flags.tiers.empty()) {
    throw InputError(fmt::format(
        "--pool, --gpu-resource and --tiers are for Kubernetes, and {} is no dump of kubectl's; "
        "leave them out",
        flags.cluster));
  }
  Snapshot snapshot{.cluster = std::move(inputs.cluster), .notes = std::move(inputs.notes)};
  snapshot.notes.emplace_back(
      "This cluster is idle, as only its nodes were given. For a real one, give a dump or "
      "--kubeconfig.");
  return snapshot;
}

std::string rest_of(DumpText& text) {
  std::string all;
  std::string block(std::size_t{64} << 10, '\0');
  while (const std::size_t count = text.read(block)) {
    if (all.append(block, 0, count).size() <= kMaxPipedClusterMebibytes << 20) continue;
    throw InputError(fmt::format("{}: no dump, and over the limit of {} MiB; give it as a file",
                                 text.name(), kMaxPipedClusterMebibytes));
  }
  return all;
}

Snapshot snapshot_of_file(const InspectFlags& flags, const kube::Settings& settings) {
  std::error_code ignored;
  if (flags.cluster != "-" && !std::filesystem::exists(flags.cluster, ignored)) {
    return idle_cluster(read_inputs({flags.cluster}), flags);
  }
  DumpText text(flags.cluster);
  if (text.is_dump()) return kube::read_dump(text, settings);
  if (text.beginning().empty()) {
    throw InputError(text.name() + ": it is empty; check that kubectl get nodes,pods -A works");
  }
  // A pipe cannot be opened again.
  return idle_cluster(std::filesystem::is_regular_file(flags.cluster, ignored)
                          ? read_inputs({flags.cluster})
                          : parse_inputs(rest_of(text), ""),
                      flags);
}

kube::Config config_for_inspect(const InspectFlags& flags) {
  if (!flags.kubeconfig.empty()) return kube::find_config(flags.kubeconfig);
  try {
    return kube::find_config(std::nullopt);
  } catch (const InputError& error) {
    throw InputError(error.what() + std::string(", or give a dump to --cluster"));
  }
}

}  // namespace

std::string run_inspect(const InspectFlags& flags) {
  refuse_inspect_conflicts(flags);
  const double goal = goal_from_flag(flags.goal);
  const kube::Settings settings =
      make_settings({.pool = flags.pool, .gpu_resource = flags.gpu_resource, .tiers = flags.tiers});
  std::optional<OutputFile> report;
  if (!flags.report.empty()) report.emplace(flags.report);

  const Snapshot snapshot = flags.cluster.empty()
                                ? kube::list_cluster(config_for_inspect(flags), settings)
                                : snapshot_of_file(flags, settings);
  const Findings findings = inspect(snapshot);
  // A page gets passed around, so it leaves out the folders and the server.
  const std::string file = std::filesystem::path(flags.cluster).filename();
  const Inspection inspection{snapshot, findings, goal, file == "-" ? "" : file};
  if (report) {
    report->write(format_html(inspection));
    report->commit();
  }
  return flags.json ? format_json(inspection) : format_text(inspection);
}

live::Window::View draw_inspection(const Snapshot& snapshot) {
  const Findings findings = inspect(snapshot);
  const Inspection inspection{snapshot, findings};
  return {format_html(inspection), format_json(inspection)};
}

}  // namespace berth
