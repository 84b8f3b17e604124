#include "berth/cli/present.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "berth/cli/choices.hpp"
#include "berth/formats/dump_text.hpp"
#include "berth/formats/message.hpp"
#include "berth/formats/queue_directory.hpp"
#include "berth/model/input_error.hpp"
#include "berth/model/text.hpp"
#include "berth/sim/present.hpp"

namespace berth {
namespace {

void refuse_namesakes(const Snapshot& snapshot, const Workload& later, const std::string& file) {
  if (later.jobs.empty()) return;
  std::set<std::string_view> names;
  for (const Snapshot::Job& job : snapshot.jobs) names.insert(job.name);
  for (const TraceJob& job : later.jobs) {
    if (!names.contains(job.name)) continue;
    throw InputError(
        fmt::format("{}: the dump has a job named {} too; rename one", file, echo(job.name)));
  }
}

void note_present(const Snapshot& snapshot, const SimulateFlags& flags,
                  std::vector<std::string>& notes) {
  notes.insert(notes.end(), snapshot.notes.begin(), snapshot.notes.end());
  if (!snapshot.held.empty()) {
    notes.push_back(
        fmt::format("left out, since no room would let them start: {}; berth inspect says why",
                    counted(std::ssize(snapshot.held), "waiting job")));
  }
  if (!flags.defrag || flags.agreed_moves) return;
  const auto running = [&](bool Snapshot::Job::* is_so) {
    return std::ranges::count_if(snapshot.jobs, [&](const Snapshot::Job& job) {
      return !job.workers.empty() && job.*is_so;
    });
  };
  notes.push_back(fmt::format(
      "{} would be made again by a controller, and may move; {} agreed to by berth/movable, and "
      "--agreed-moves moves only those",
      counted(running(&Snapshot::Job::comes_back), "running job"),
      running(&Snapshot::Job::movable)));
}

}  // namespace

bool starts_from_dump(const SimulateFlags& flags) {
  return flags.cluster == "-" || is_dump(flags.cluster);
}

Inputs inputs_from(const Snapshot& snapshot, const SimulateFlags& flags) {
  Presumptions presumed{.moves_need_consent = flags.agreed_moves};
  if (!flags.remaining.empty()) presumed.remaining = span_from_flag("--remaining", flags.remaining);
  if (snapshot.cluster.nodes.empty()) {
    throw InputError(flags.cluster + ": it has no nodes; dump nodes,pods and not pods alone");
  }
  Inputs inputs =
      read_inputs({"", flags.jobs, flags.history, flags.queues, flags.columns}, snapshot.cluster);
  refuse_namesakes(snapshot, inputs.jobs, flags.jobs);
  note_present(snapshot, flags, inputs.notes);

  QueueDirectory queues =
      flags.queues.empty() ? QueueDirectory() : QueueDirectory(inputs.jobs.queues);
  if (flags.queues.empty()) {
    for (const Queue& queue : inputs.jobs.queues) queues.find(queue.name);
  }
  const auto queue_of = [&](const Snapshot::Job& job) {
    try {
      return queues.find(job.queue);
    } catch (const BadValue& problem) {
      throw InputError(fmt::format("{}: the queue {} of {} {}", flags.cluster, echo(job.queue),
                                   echo(job.name), problem.what()));
    }
  };
  inputs.jobs = workload_from(snapshot, presumed, std::move(inputs.jobs), queue_of);
  inputs.jobs.queues = std::move(queues).queues();
  return inputs;
}

}  // namespace berth
