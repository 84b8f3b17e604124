#include <array>

#include <nlohmann/json.hpp>

#include "berth/report/inspection_words.hpp"

namespace berth {
namespace {

using InspectionJson = nlohmann::ordered_json;

/// Rises when a key goes or changes its meaning.
constexpr int kInspectionVersion = 1;

/// A whole number, if it is one.
InspectionJson json_gpus(Share gpus) {
  if (gpus.count % kWholeGpu.count == 0) return gpus / kWholeGpu;
  return in_gpus(gpus);
}

InspectionJson json_node_names(std::span<const NodeId> nodes, const Cluster& cluster) {
  InspectionJson names = InspectionJson::array();
  for (const NodeId id : nodes) names.push_back(cluster[id].name);
  return names;
}

void add_totals(const Findings::Totals& totals, InspectionJson& json) {
  json["gpus_total"] = json_gpus(totals.gpus);
  json["gpus_free"] = json_gpus(totals.free);
  json["gpu_nodes"] = totals.nodes;
  json["nodes_fully_free"] = totals.free_nodes;
}

InspectionJson json_of(const Findings::JobSize& size, const Cluster& cluster) {
  InspectionJson stranded{{"scattered", json_gpus(size.pieces)},
                          {"shared", json_gpus(size.shares)},
                          {"closed", json_gpus(size.closed)},
                          {"cpu", json_gpus(size.short_of_cpu)},
                          {"memory", json_gpus(size.short_of_memory)}};
  for (std::size_t i = 0; i < size.short_of.size(); ++i) {
    if (size.short_of[i] > Share{})
      stranded[cluster.resource_names[i]] = json_gpus(size.short_of[i]);
  }
  return {{"gpus", json_gpus(size.gpus)},
          {"cpus", size.assumed.cpu.real() / kCore.real()},
          {"memory_bytes", size.assumed.memory.count},
          {"could_start", size.could_start},
          {"gpus_usable", json_gpus(size.usable)},
          {"gpus_stranded", std::move(stranded)}};
}

InspectionJson json_of(const Findings::Wait& wait, const Snapshot& snapshot) {
  static constexpr std::array kStates{"no_room", "outrun", "has_room", "never", "held"};
  InspectionJson json{{"job", wait.name},
                      {"gpus", json_gpus(wait.gpus)},
                      {"state", kStates.at(static_cast<std::size_t>(wait.state))},
                      {"reason", wait.why},
                      {"scheduler_says", wait.said},
                      {"why_no_moves", wait.why_no_moves}};
  if (wait.job) json["since"] = utc_time(snapshot.jobs[*wait.job].submitted);
  return json;
}

InspectionJson json_of(const Findings::Plan& plan, const Inspection& inspection) {
  const Snapshot& snapshot = inspection.snapshot;
  InspectionJson json{{"starts", nullptr},
                      {"nodes", json_node_names(plan.site, snapshot.cluster)},
                      {"moves", InspectionJson::array()}};
  if (plan.wait) json["starts"] = inspection.findings.waits[*plan.wait].name;
  for (const auto& [index, gpus, from, to] : plan.moves) {
    const Snapshot::Job& job = snapshot.jobs[index];
    json["moves"].push_back({{"job", job.name},
                             {"gpus", json_gpus(gpus)},
                             {"from", json_node_names(from, snapshot.cluster)},
                             {"to", json_node_names(to, snapshot.cluster)},
                             {"opted_in", job.movable},
                             {"comes_back", job.comes_back}});
  }
  return json;
}

InspectionJson json_of_nodes(const Inspection& inspection) {
  const auto& [snapshot, findings, goal, source] = inspection;
  IdVector<NodeId, const std::string*> closed(findings.nodes.size());
  for (const Snapshot::Closed& one : snapshot.closed) closed[one.node] = &one.why;
  InspectionJson nodes = InspectionJson::array();
  for (const NodeId id : findings.nodes.ids()) {
    const Node& node = snapshot.cluster[id];
    if (node.gpus == 0) continue;
    InspectionJson& json = nodes.emplace_back();
    json["name"] = node.name;
    json["gpu_model"] = node.gpu_model;
    json["gpus_total"] = node.gpus;
    json["gpus_free"] = json_gpus(findings.nodes[id].free);
    if (closed[id]) json["closed"] = *closed[id];
  }
  return nodes;
}

}  // namespace

std::string format_json(const Inspection& inspection) {
  const auto& [snapshot, findings, goal, source] = inspection;
  InspectionJson json{{"version", kInspectionVersion}};
  add_totals(findings.all, json);
  json["gpus_usable"] = json_gpus(usable_gpus(findings));
  json["nodes_fully_free_if_packed"] = findings.packing.free_nodes;
  json["occupancy_percent"] = 100 * occupancy_with(findings);
  json["goal_percent"] = 100 * goal;
  json["meets_goal"] = gpus_short_of_goal(inspection) == 0 && findings.all.nodes > 0;
  for (const char* key : {"models", "sizes", "waiting", "plans", "spreading"}) {
    json[key] = InspectionJson::array();
  }
  for (const ModelTotals& its : totals_by_model(inspection)) {
    add_totals(its.totals, json["models"].emplace_back(InspectionJson{{"gpu_model", its.model}}));
  }
  for (const auto& size : findings.sizes) json["sizes"].push_back(json_of(size, snapshot.cluster));
  for (const auto& wait : findings.waits) json["waiting"].push_back(json_of(wait, snapshot));
  for (const auto& plan : findings.plans) json["plans"].push_back(json_of(plan, inspection));
  for (const std::size_t index : findings.packing.spreaders) {
    const auto& [name, advice, configuration] = snapshot.schedulers[index];
    json["spreading"].push_back(
        {{"scheduler", name}, {"advice", advice}, {"configuration", configuration}});
  }
  json["notes"] = snapshot.notes;
  json["nodes"] = json_of_nodes(inspection);
  // In ASCII, so that no character of a user's can steer a terminal.
  return json.dump(2, ' ', true, InspectionJson::error_handler_t::replace) + '\n';
}

}  // namespace berth
