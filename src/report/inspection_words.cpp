#include "berth/report/inspection_words.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>

#include <absl/time/time.h>
#include <fmt/format.h>

#include "berth/model/text.hpp"

namespace berth {
namespace {

/// Of the nodes of one gang, or of the reasons for which nodes are closed.
constexpr std::size_t kMostListed = 4;

std::string whole_percent(double part) { return fmt::format("{:.3g}%", 100 * part); }

std::string listed(std::vector<std::string> items) {
  keep_first(items, kMostListed);
  return fmt::to_string(fmt::join(items, ", "));
}

std::string names_of_nodes(std::vector<NodeId> nodes, const Cluster& cluster) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  std::vector<std::string> names(nodes.size());
  std::ranges::transform(nodes, names.begin(), [&](NodeId id) { return cluster[id].name; });
  return listed(std::move(names));
}

std::string job_in_words(std::string_view name, Share gpus) {
  return fmt::format("{} ({})", name, gpus == Share{} ? "no GPU" : gpus_in_words(gpus));
}

std::string verdict_in_words(const Findings::Wait& wait) {
  using enum Findings::Wait::State;
  switch (wait.state) {
    case kNoRoom:
      return fmt::format("No room: {}.", wait.why);
    case kOutrun:
      return "There is room now, but the jobs ahead would take it.";
    case kHasRoom:
      return "There is room now, so its scheduler is holding it, or has yet to get to it.";
    case kNever:
      return fmt::format("It would not fit even on an idle cluster: {}.", wait.why);
    case kHeld:
      break;
  }
  return fmt::format("Held: {}.", wait.why);
}

bool assumes_resources(std::span<const Findings::JobSize> sizes) {
  return std::ranges::any_of(sizes, [](const Findings::JobSize& size) {
    return size.assumed.cpu > Millicores{} || size.assumed.memory > Bytes{};
  });
}

std::string_view consent_of(const Snapshot::Job& job) {
  if (job.movable) return "opted in";
  return job.comes_back ? "not opted in" : "not opted in, and would not come back by itself";
}

}  // namespace

void keep_first(std::vector<std::string>& lines, std::size_t most) {
  if (lines.size() <= most + 1) return;
  lines[most] = fmt::format("and {} more", lines.size() - most);
  lines.resize(most + 1);
}

std::vector<ModelTotals> totals_by_model(const Inspection& inspection) {
  std::map<std::string_view, ModelTotals> by_model;
  for (const NodeId id : inspection.findings.nodes.ids()) {
    const Node& node = inspection.snapshot.cluster[id];
    if (node.gpus == 0) continue;
    ModelTotals& its =
        by_model.try_emplace(node.gpu_model, ModelTotals{node.gpu_model}).first->second;
    its.totals.add(node, inspection.findings.nodes[id]);
    its.nodes.push_back(id);
  }
  std::vector<ModelTotals> models;
  models.reserve(by_model.size());
  for (auto& [model, its] : by_model) models.push_back(std::move(its));
  std::ranges::stable_sort(models, std::greater{}, [](const auto& it) { return it.totals.gpus; });
  return models;
}

std::string gpu_amount(Share gpus) { return fmt::to_string(std::round(100 * in_gpus(gpus)) / 100); }

std::string gpus_in_words(Share gpus) {
  return gpu_amount(gpus) + (gpus > Share{} && gpus <= kWholeGpu ? " GPU" : " GPUs");
}

std::string utc_time(Time since_1970) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(since_1970.count()),
                          absl::UTCTimeZone());
}

double occupancy_with(const Findings& findings, Share more) {
  const auto& [nodes, free_nodes, gpus, free] = findings.all;
  return nodes == 0 ? 0 : (gpus - free + std::min(more, free)).real() / gpus.real();
}

std::int64_t gpus_short_of_goal(const Inspection& inspection) {
  const auto& [nodes, free_nodes, gpus, free] = inspection.findings.all;
  // With a billionth of a GPU more, lest rounding make a goal that is just met look missed.
  const double lack = inspection.goal * in_gpus(gpus) - in_gpus(gpus - free + Share{1});
  return std::llround(std::ceil(std::max(lack, 0.0)));
}

Share usable_gpus(const Findings& findings) {
  const auto one = std::ranges::find(findings.sizes, kWholeGpu, &Findings::JobSize::gpus);
  return one == findings.sizes.end() ? Share{} : one->usable;
}

std::string headline_of(const Inspection& inspection) {
  const Findings& findings = inspection.findings;
  const auto& [nodes, free_nodes, gpus, free] = findings.all;
  if (nodes == 0) {
    return fmt::format("No GPU was found on {}.", counted(std::ssize(findings.nodes), "node"));
  }
  if (free == Share{}) return fmt::format("No GPU is free, of {}.", gpu_amount(gpus));
  const auto part = [&, free = free](Share usable) -> std::string {
    if (usable == Share{}) return "none";
    return usable == free ? "all" : gpu_amount(usable);
  };
  std::string text = fmt::format("{} of {} {} free. Jobs of 1 GPU could use {} of them",
                                 gpu_amount(free), gpus_in_words(gpus),
                                 free == kWholeGpu ? "is" : "are", part(usable_gpus(findings)));
  if (const Findings::JobSize& largest = findings.sizes.back(); largest.gpus > kWholeGpu) {
    text += fmt::format(", and jobs of {} {}", gpus_in_words(largest.gpus), part(largest.usable));
  }
  return text + '.';
}

std::string describe_occupancy(const Inspection& inspection) {
  const Findings& findings = inspection.findings;
  if (findings.all.nodes == 0) return "";
  const double goal = inspection.goal;
  const std::int64_t lack = gpus_short_of_goal(inspection);
  std::string text = fmt::format("Occupancy is {}, ", whole_percent(occupancy_with(findings)));
  if (lack == 0) return text + fmt::format("which meets the goal of {}.", whole_percent(goal));
  text += fmt::format("{} short of the goal of {}.", counted(lack, "GPU"), whole_percent(goal));
  const auto with = [&](Share more) { return whole_percent(occupancy_with(findings, more)); };
  if (findings.startable > Share{}) {
    text +=
        fmt::format(" The waiting jobs that have room would make it {}.", with(findings.startable));
  }
  if (findings.helped > Share{}) {
    text += fmt::format(" The moves below would make it {}.",
                        with(findings.startable + findings.helped));
  }
  if (findings.wanted == Share{}) return text + " No job that could fit waits for a GPU.";
  if (occupancy_with(findings, findings.wanted) < goal) {
    text += fmt::format(" Even all that waits would make only {}.", with(findings.wanted));
  }
  return text;
}

Table table_of_sizes(const Inspection& inspection) {
  using Size = Findings::JobSize;
  const std::vector<Size>& sizes = inspection.findings.sizes;
  Table table;
  const auto add = [&](std::string heading, auto cell) {
    Column& column = table.emplace_back(Column{std::move(heading)});
    for (const Size& size : sizes) column.push_back(cell(size));
  };
  const auto add_cause = [&](std::string heading, auto gpus_of) {
    if (std::ranges::count(sizes, Share{}, gpus_of) == std::ssize(sizes)) return;
    add(std::move(heading),
        [&](const Size& size) { return gpu_amount(std::invoke(gpus_of, size)); });
  };
  add("Job size", [](const Size& size) { return gpus_in_words(size.gpus); });
  if (assumes_resources(sizes)) {
    add("CPUs",
        [](const Size& size) { return fmt::to_string(size.assumed.cpu.real() / kCore.real()); });
    add("Memory", [](const Size& size) { return describe(size.assumed.memory); });
  }
  add("Could start", [](const Size& size) { return std::to_string(size.could_start); });
  add("Usable GPUs", [](const Size& size) { return gpu_amount(size.usable); });
  add_cause("Scattered", &Size::pieces);
  add_cause("Shared", &Size::shares);
  add_cause("Closed", &Size::closed);
  add_cause("No CPU", &Size::short_of_cpu);
  add_cause("No memory", &Size::short_of_memory);
  const std::vector<std::string>& names = inspection.snapshot.cluster.resource_names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    add_cause(names[i] == "pods" ? "No pod slot" : "No " + label_for(names[i]),
              [i](const Size& size) { return size.short_of[i]; });
  }
  return table;
}

std::string describe_sizes(const Inspection& inspection) {
  const std::vector<Findings::JobSize>& sizes = inspection.findings.sizes;
  const auto uses_all = [&](const auto& size) {
    return size.usable == inspection.findings.all.free;
  };
  return fmt::format(
      "If only jobs of one size came{}{}:",
      assumes_resources(sizes) ? ", asking as is usual here" : "",
      std::ranges::all_of(sizes, uses_all) ? "" : " (at the right, stranded GPUs by cause)");
}

std::string describe_closed(const Inspection& inspection) {
  std::map<std::string_view, std::int64_t> nodes;
  for (const Snapshot::Closed& closed : inspection.snapshot.closed) ++nodes[closed.why];
  std::vector<std::pair<std::string_view, std::int64_t>> commonest(nodes.begin(), nodes.end());
  std::ranges::stable_sort(commonest, std::greater{}, [](const auto& it) { return it.second; });
  std::vector<std::string> parts;
  parts.reserve(commonest.size());
  for (const auto& [why, count] : commonest) {
    parts.push_back(fmt::format("{} {}", counted(count, "node"), why));
  }
  return parts.empty() ? "" : fmt::format("Closed to new jobs: {}.", listed(std::move(parts)));
}

std::string describe_waits(const Inspection& inspection) {
  const std::vector<Findings::Wait>& waits = inspection.findings.waits;
  Share gpus;
  for (const Findings::Wait& wait : waits) gpus += wait.gpus;
  return fmt::format("{} wait{}, for {}", counted(std::ssize(waits), "job"),
                     waits.size() == 1 ? "s" : "", gpus_in_words(gpus));
}

std::vector<Passage> passages_on_waits(const Inspection& inspection) {
  std::vector<Passage> passages;
  std::vector<std::int64_t> others;
  std::map<std::tuple<Share, Findings::Wait::State, std::string_view>, std::size_t> places;
  for (const Findings::Wait& wait : inspection.findings.waits) {
    const auto [place, is_new] =
        places.try_emplace({wait.gpus, wait.state, wait.why}, places.size());
    if (!is_new) {
      ++others[place->second];
      continue;
    }
    others.push_back(0);
    Passage& passage = passages.emplace_back(
        Passage{job_in_words(wait.name, wait.gpus), {verdict_in_words(wait)}});
    if (!wait.why_no_moves.empty()) {
      passage.lines.front() += fmt::format(" Moves cannot help, as {}.", wait.why_no_moves);
    }
    if (!wait.said.empty()) passage.lines.push_back("Its scheduler says: " + wait.said);
  }
  for (std::size_t i = 0; i < passages.size(); ++i) {
    if (others[i] > 0) passages[i].title += fmt::format(", and {} like it", others[i]);
  }
  return passages;
}

std::vector<Passage> passages_on_plans(const Inspection& inspection) {
  const Snapshot& snapshot = inspection.snapshot;
  const Findings& findings = inspection.findings;
  std::vector<Passage> passages;
  for (const auto& [wait, site, moves] : findings.plans) {
    const std::string where = names_of_nodes(site, snapshot.cluster);
    Passage& passage = passages.emplace_back(Passage{"To empty " + where});
    if (wait) {
      const Findings::Wait& its = findings.waits[*wait];
      passage.title = fmt::format("To start {} on {}", job_in_words(its.name, its.gpus), where);
    }
    for (const auto& [job, gpus, from, to] : moves) {
      const std::string source = names_of_nodes(from, snapshot.cluster);
      passage.lines.push_back(
          fmt::format("move {}{} to {}: {}", job_in_words(snapshot.jobs[job].name, gpus),
                      source == where ? "" : " from " + source,
                      names_of_nodes(to, snapshot.cluster), consent_of(snapshot.jobs[job])));
    }
    if (moves.empty()) passage.lines.emplace_back("the moves above are enough");
  }
  return passages;
}

std::vector<Passage> passages_on_packing(const Inspection& inspection) {
  const auto& [snapshot, findings, goal, source] = inspection;
  const Findings::Packing& packing = findings.packing;
  std::vector<std::string> gains;
  if (packing.nodes_are_loose) {
    gains.push_back(fmt::format("Packed, the same jobs would leave {} wholly free, not {}.",
                                counted(packing.free_nodes, "node"), findings.all.free_nodes));
  }
  if (packing.shares_are_loose) {
    gains.push_back(fmt::format("With the shares packed, {} would be wholly free.",
                                counted(packing.whole_gpus, "GPU")));
  }
  if (gains.empty()) return {};
  if (packing.spreaders.empty()) {
    gains.emplace_back(
        "The latest starts show no sign of spreading, so jobs that have ended left the gaps. Only "
        "moves, or new jobs, close those.");
    return {{"The free GPUs are scattered", gains}};
  }
  std::vector<Passage> passages;
  for (const std::size_t index : packing.spreaders) {
    const auto& [name, advice, configuration] = snapshot.schedulers[index];
    passages.push_back(
        {name + " seems to be spreading GPU jobs", std::exchange(gains, {}), configuration});
    passages.back().lines.push_back(advice);
  }
  return passages;
}

}  // namespace berth
