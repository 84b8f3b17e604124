#include "berth/formats/fields.hpp"

#include <array>

#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/ids.hpp"

namespace berth {
namespace {

struct Definition {
  std::string_view name;
  Measure measure;
  /// Every squashed spelling in a file of nodes, and of jobs. None if it has no place there.
  std::string_view for_nodes;
  std::string_view for_jobs;

  std::string_view spellings(Subject subject) const {
    return subject == Subject::kNodes ? for_nodes : for_jobs;
  }
};

constexpr std::string_view kGpuSpellings = "gpus gpu nvidiacomgpu";
constexpr std::string_view kModelSpellings = "gpumodel gpumodels gputype gputypes gpuspec model";
constexpr std::string_view kGpuMemorySpellings = "gpumemory gpumem gpuram vram";
constexpr std::string_view kCpuSpellings = "cpus cpu cores cpucores vcpus vcpu";
constexpr std::string_view kMemorySpellings = "memory mem ram";

/// In the order of `Field`. In a file of jobs, "model" is as likely the one being trained.
constexpr std::array<Definition, kFieldCount> kDefinitions{{
    {"name", Measure::kText, "name node nodename host hostname sn", "name job jobname jobid pod"},
    {"gpus", Measure::kGpus, kGpuSpellings, kGpuSpellings},
    {"gpu_model", Measure::kText, kModelSpellings,
     kModelSpellings.substr(0, kModelSpellings.rfind(' '))},
    {"gpu_memory", Measure::kMemory, kGpuMemorySpellings, kGpuMemorySpellings},
    {"cpus", Measure::kCpus, kCpuSpellings, kCpuSpellings},
    {"memory", Measure::kMemory, kMemorySpellings, kMemorySpellings},
    {"labels", Measure::kText, "labels label", ""},
    {"count", Measure::kNumber, "count nodes nodecount quantity replicas", ""},
    {"topology", Measure::kText, "topology topo", ""},
    {"submit", Measure::kTime, "",
     "submit submitted submittime submitdate submittedat submittedtime submissiontime arrival "
     "arrivaltime creationtime timestamp"},
    {"duration", Measure::kTime, "", "duration runtime elapsed"},
    {"gang", Measure::kText, "", "gang podgroup"},
    {"workers", Measure::kNumber, "", "workers worker replicas"},
    {"min_workers", Measure::kNumber, "", "minworkers minreplicas minmember minavailable"},
    {"priority", Measure::kNumber, "", "priority prio"},
    {"queue", Measure::kText, "", "queue"},
    {"time_limit", Measure::kTime, "", "timelimit"},
    {"movable", Measure::kText, "", "movable moveable"},
    {"preemptible", Measure::kText, "", "preemptible preemptable"},
    {"service", Measure::kText, "", "service"},
    {"node_selector", Measure::kText, "", "nodeselector selector"},
    {"require", Measure::kText, "", "require requires required"},
    {"prefer", Measure::kText, "", "prefer prefers preferred"},
    {"group_size", Measure::kNumber, "", "groupsize subgroupsize"},
    {"group_require", Measure::kText, "", "grouprequire grouprequires grouprequired"},
    {"group_prefer", Measure::kText, "", "groupprefer groupprefers grouppreferred"},
    {"shape", Measure::kText, "", "shape"},
    {"gpu_milli", Measure::kNumber, "", "gpumilli"},
    {"scheduled_time", Measure::kTime, "", "scheduledtime realstart"},
    {"deletion_time", Measure::kTime, "", "deletiontime realend"},
    {"tolerates_cordon", Measure::kText, "", "toleratescordon"},
    {"real_state", Measure::kText, "", "realstate"},
    {"real_nodes", Measure::kText, "", "realnodes"},
    {"real_ids", Measure::kText, "", "realids"},
    {"recorded_from", Measure::kTime, "", "recordedfrom"},
    {"as_of", Measure::kTime, "", "asof"},
    {"revision", Measure::kNumber, "", "revision"},
    {"revision_rows", Measure::kNumber, "", "revisionrows"},
    {"absent_during", Measure::kText, "absentduring", ""},
    {"cordoned_during", Measure::kText, "cordonedduring", ""},
    {"record_version", Measure::kNumber, "recordversion", "recordversion"},
}};

/// Words around a quantity's name that do not change its meaning: "num_gpus", "CPU request".
constexpr std::array<std::string_view, 6> kPrefixes{"", "n", "num", "numberof", "req", "requested"};
constexpr std::array<std::string_view, 7> kSuffixes{"count",     "requested", "requests", "request",
                                                    "perworker", "pernode",   "utc"};

/// The meaning of a heading that consists of a spelling of `field` and then `rest`.
std::optional<Meaning> with_ending(Field field, std::string_view rest) {
  for (const std::string_view suffix : kSuffixes) take(rest, suffix);
  if (rest.empty()) return Meaning{field, std::nullopt};
  take(rest, "in");
  // A percentage of GPU is more often a measured load than a request.
  if (measure_of(field) == Measure::kGpus) return std::nullopt;
  const std::optional<double> unit = unit_size(measure_of(field), rest);
  return unit ? std::optional(Meaning{field, unit}) : std::nullopt;
}

std::optional<Meaning> as_field(std::string_view key, Field field, std::string_view spellings) {
  if (is_one_of(key, spellings)) return Meaning{field, std::nullopt};
  if (measure_of(field) == Measure::kText) return std::nullopt;
  while (!spellings.empty()) {
    const std::string_view spelling = take_until(spellings, ' ');
    for (const std::string_view prefix : kPrefixes) {
      std::string_view rest = key;
      if (!take(rest, prefix) || !take(rest, spelling)) continue;
      if (const std::optional<Meaning> meaning = with_ending(field, rest)) return meaning;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Field field) { return kDefinitions.at(index_of(field)).name; }

Measure measure_of(Field field) { return kDefinitions.at(index_of(field)).measure; }

std::vector<Field> native_fields(Subject subject) {
  std::vector<Field> fields;
  for (std::size_t i = 0; i < index_of(Field::kShape); ++i) {
    if (!kDefinitions.at(i).spellings(subject).empty()) fields.push_back(static_cast<Field>(i));
  }
  return fields;
}

std::optional<Meaning> meaning_of(std::string_view heading, Subject subject) {
  const std::string key = squashed(heading);
  for (std::size_t i = 0; i < kFieldCount; ++i) {
    const auto meaning =
        as_field(key, static_cast<Field>(i), kDefinitions.at(i).spellings(subject));
    if (meaning) return meaning;
  }
  return std::nullopt;
}

}  // namespace berth
