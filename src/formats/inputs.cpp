#include "berth/formats/inputs.hpp"

#include <filesystem>
#include <optional>

#include "berth/formats/closeness.hpp"
#include "berth/formats/closures.hpp"
#include "berth/formats/jobs.hpp"
#include "berth/formats/named_resources.hpp"
#include "berth/formats/nodes.hpp"
#include "berth/formats/queue_file.hpp"
#include "berth/formats/short_form.hpp"
#include "berth/formats/tiers.hpp"
#include "berth/model/input_error.hpp"
#include "berth/os/read_file.hpp"
#include "berth/sim/reshape.hpp"

namespace berth {
namespace {

/// Room for `kMaxJobs` rows of 50 bytes.
constexpr std::size_t kMaxFileMebibytes = 1024;
/// More workers than any node will hold.
constexpr Count kDoorsOfNode{1 << 20};

/// The files with their headers read. Only together do the headers tell what the rows mean.
struct Sheets {
  /// The cluster, unless it comes from `nodes`.
  std::optional<Cluster> given{};
  std::optional<Sheet> nodes{};
  std::optional<Sheet> jobs{};
  std::optional<Sheet> history{};
  std::optional<QueueFile> queues{};
};

Inputs read_rows(Sheets sheets) {
  std::vector<Sheet*> workloads;
  if (sheets.jobs) workloads.push_back(&*sheets.jobs);
  if (sheets.history) workloads.push_back(&*sheets.history);

  Inputs inputs;
  Cluster& cluster = inputs.cluster;
  std::vector<std::string> resource_names =
      match_resources(sheets.nodes ? &*sheets.nodes : nullptr, workloads, inputs.notes);
  std::vector<Closure> closures;
  if (sheets.nodes) closures = read_closures(*sheets.nodes, resource_names.size());
  const bool closes_nodes =
      !closures.empty() && sheets.jobs && (*sheets.jobs)[Field::kRecordedFrom];
  if (closes_nodes && sheets.nodes && sheets.jobs) {
    sheets.nodes->doors = kDoorsOfNode;
    sheets.jobs->doors = Count{1};
  }
  if (sheets.given) cluster = std::move(*sheets.given);
  if (sheets.nodes) {
    cluster = read_cluster(*sheets.nodes, inputs.notes);
    cluster.resource_names = std::move(resource_names);
    if (!closes_nodes) drop_closed_nodes(closures, *sheets.nodes, cluster, inputs.notes);
  }
  QueueDirectory queues;
  if (sheets.queues) {
    sheets.queues->check_against(cluster, inputs.notes);
    inputs.preemption = sheets.queues->preemption;
    inputs.jobs.queues = sheets.queues->queues;
    queues = QueueDirectory(sheets.queues->queues);
  }
  Splitter splitter(cluster);
  try {
    if (sheets.jobs) inputs.jobs = read_jobs(*sheets.jobs, splitter, queues, inputs.notes);
    if (sheets.history) inputs.history = read_jobs(*sheets.history, splitter, {}, inputs.notes);
  } catch (const UnknownTier& error) {
    throw InputError(error.what() + (sheets.nodes ? ignored_as_tiers(*sheets.nodes) : ""));
  }
  if (closes_nodes) keep_closures(std::move(closures), cluster, inputs.jobs.past);
  presume_durations(inputs.jobs);
  if (const std::optional<Time> begins = inputs.jobs.past.begins) begin_at(inputs.jobs, *begins);
  return inputs;
}

Sheet open_sheet(const std::string& path, Subject subject, std::span<const ColumnName> names = {}) {
  return {path, read_file(path, kMaxFileMebibytes), subject, names};
}

}  // namespace

Inputs read_inputs(const InputPaths& paths, std::optional<Cluster> cluster) {
  if (!cluster && paths.cluster.empty())
    throw InputError("no cluster; give a file, or a size such as 128x8");
  const std::vector<ColumnName> names = parse_column_names(paths.columns);
  Sheets sheets{std::move(cluster)};
  std::error_code error;
  if (!sheets.given && !std::filesystem::is_regular_file(paths.cluster, error)) {
    sheets.given = short_form_cluster(paths.cluster);
  }
  if (!sheets.given && !std::filesystem::exists(paths.cluster, error) && !error) {
    throw InputError(paths.cluster + ": no such file; give a file, or nodes x GPUs such as 128x8");
  }
  // A recorder writes the cluster first, so in this order the jobs name nothing that it lacks.
  if (!paths.jobs.empty()) sheets.jobs = open_sheet(paths.jobs, Subject::kJobs, names);
  if (!sheets.given) sheets.nodes = open_sheet(paths.cluster, Subject::kNodes);
  if (!paths.queues.empty()) sheets.queues = read_queue_file(paths.queues);
  if (!paths.history.empty()) sheets.history = open_sheet(paths.history, Subject::kJobs, names);
  return read_rows(std::move(sheets));
}

Inputs parse_inputs(std::string_view cluster_text, std::string_view jobs_text,
                    std::string_view queues_text) {
  Sheets sheets{short_form_cluster(cluster_text)};
  if (!sheets.given) sheets.nodes.emplace("cluster", std::string(cluster_text), Subject::kNodes);
  if (!queues_text.empty()) sheets.queues = parse_queue_file("queues", std::string(queues_text));
  if (!jobs_text.empty()) sheets.jobs.emplace("jobs", std::string(jobs_text), Subject::kJobs);
  return read_rows(std::move(sheets));
}

void adopt_queues(Workload& generated, Queues queues) {
  QueueDirectory directory(std::move(queues));
  for (TraceJob& job : generated.jobs) {
    const std::string& name = generated.queues[job.queue].name;
    try {
      job.queue = directory.find(name);
    } catch (const BadValue& problem) {
      throw InputError("the generated jobs' queue " + echo(name) + " " + problem.what());
    }
  }
  generated.queues = std::move(directory).queues();
}

}  // namespace berth
