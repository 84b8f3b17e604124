#include "berth/formats/recording/recording.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/formats/message.hpp"
#include "berth/model/input_error.hpp"
#include "berth/os/output_file.hpp"
#include "berth/os/read_file.hpp"

template <>
struct nlohmann::adl_serializer<berth::Time> {
  static void to_json(json& value, berth::Time time) { value = time.count(); }
  static void from_json(const json& value, berth::Time& time) {
    time = berth::Time(value.get<berth::Time::rep>());
  }
};

namespace berth {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by their arguments' namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Origin, id, address, scope)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeLog::Entry, name, gpus, gpu_model, gpu_memory, cpu, memory,
                                   named, domains, topology, joined, absent, cordoned)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeLog::Set, key, members, judged)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr std::string_view kRecordedCluster = "cluster.csv";
constexpr std::string_view kRecordedJobs = "jobs.csv";
/// All that the cluster file is made from, and whose recording it is.
constexpr std::string_view kRecorderState = "state.json";
constexpr std::size_t kMostStateMebibytes = 1024;

GrowingFile lock_in(const std::filesystem::path& folder) {
  try {
    std::filesystem::create_directories(folder);
    GrowingFile lock(folder / ".lock");
    if (lock.try_lock()) return lock;
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("{}: cannot record there: {}; name a folder that can be written",
                                 folder.native(), error.code().message()));
  }
  throw InputError(folder.native() +
                   ": another berth record is writing there; stop it, or name another folder");
}

void replace_file(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.sync();
  file.commit();
}

bool is_coherent(const NodeLog& log) {
  const auto is_sound = [&](const NodeLog::Set& set) {
    return std::ranges::is_sorted(set.members) &&
           (set.members.empty() || set.members.back() < log.nodes.size());
  };
  const auto is_beside = [](const auto& file) { return file.first.find('/') == std::string::npos; };
  return log.places.size() == log.nodes.size() && std::ranges::all_of(log.sets, is_sound) &&
         std::ranges::all_of(log.topologies, is_beside);
}

}  // namespace

Recording::Recording(std::filesystem::path folder)
    : folder_(std::move(folder)), lock_(lock_in(folder_)) {
  if (exists(folder_ / kRecorderState)) {
    load();
    return;
  }
  for (const std::string_view name : {kRecordedCluster, kRecordedJobs}) {
    if (!exists(folder_ / name)) continue;
    throw InputError(fmt::format(
        "{}: it is there already, without the {} of a recording; move it, or name another folder",
        (folder_ / name).native(), kRecorderState));
  }
}

void Recording::load() {
  const std::filesystem::path file = folder_ / kRecorderState;
  const auto refuse_state = [&](std::string_view problem) {
    throw InputError(fmt::format("{}: {}, or record into a new folder", file.native(), problem));
  };
  constexpr std::string_view kDamaged = "this is not as berth record wrote it; put it back";
  NodeLog nodes;
  std::vector<std::string> resources;
  try {
    const auto state = nlohmann::json::parse(read_file(file, kMostStateMebibytes));
    if (state.at("version") != kRecordingVersion) {
      refuse_state("it is of another version of berth; use that one");
    }
    state.at("origin").get_to(origin_);
    state.at("began").get_to(began_);
    state.at("resources").get_to(resources);
    state.at("tiers").get_to(nodes.tiers);
    state.at("topologies").get_to(nodes.topologies);
    state.at("nodes").get_to(nodes.nodes);
    state.at("sets").get_to(nodes.sets);
  } catch (const nlohmann::json::exception&) {
    refuse_state(kDamaged);
  }
  for (const NodeLog::Entry& node : nodes.nodes)
    nodes.places.emplace(node.name, nodes.places.size());
  if (!is_coherent(nodes)) refuse_state(kDamaged);
  // The first jobs were never written, so nothing has been recorded.
  if (!exists(folder_ / kRecordedJobs)) return;
  nodes_ = std::move(nodes);
  jobs_ = std::make_unique<JobLog>(folder_ / kRecordedJobs, began_, std::move(resources));
}

bool Recording::begin(const Origin& origin, Time now) {
  nodes_.has_changed = true;
  if (!jobs_) {
    origin_ = origin;
    began_ = now;
    jobs_ = std::make_unique<JobLog>(folder_ / kRecordedJobs, now, std::vector<std::string>());
    return true;
  }
  const bool has_ids = !origin.id.empty() && !origin_.id.empty();
  if (has_ids ? origin.id != origin_.id : origin.address != origin_.address) {
    throw InputError(
        fmt::format("{}: it holds the recording of another cluster, which was at {}; name another "
                    "folder",
                    folder_.native(), echo(origin_.address)));
  }
  if (origin.scope != origin_.scope) {
    throw InputError(
        fmt::format("{}: it was recorded with {}; give the same, or name another folder",
                    folder_.native(), origin_.scope));
  }
  origin_.address = origin.address;
  if (!origin.id.empty()) origin_.id = origin.id;
  return false;
}

void Recording::write_cluster() {
  const std::vector<std::string>& resources = jobs_->resources();
  if (!nodes_.has_changed && resources_written_ == resources.size()) return;
  const std::string cluster = nodes_.csv(resources);
  const nlohmann::json state{
      {"version", kRecordingVersion}, {"origin", origin_},     {"began", began_},
      {"resources", resources},       {"tiers", nodes_.tiers}, {"topologies", nodes_.topologies},
      {"nodes", nodes_.nodes},        {"sets", nodes_.sets}};
  replace_file(folder_ / kRecorderState,
               state.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  if (std::exchange(topologies_written_, nodes_.topologies.size()) != nodes_.topologies.size()) {
    for (const auto& [name, text] : nodes_.topologies) replace_file(folder_ / name, text);
  }
  replace_file(folder_ / kRecordedCluster, cluster);
  nodes_.has_changed = false;
  resources_written_ = resources.size();
}

void Recording::write(Time now) {
  write_cluster();
  jobs_->write(now);
}

void Recording::finish(Time now) {
  write_cluster();
  jobs_->rewrite(now);
}

}  // namespace berth
