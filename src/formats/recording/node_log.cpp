#include "berth/formats/recording/node_log.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "berth/formats/record.hpp"
#include "berth/formats/recording/cells.hpp"
#include "berth/formats/recording/job_rows.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/topology.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

/// Operators label a new node and lift its taints within this time. What it gains meanwhile is no
/// change in which nodes there are for a job, only the end of its arrival.
constexpr Time kYouthOfNode = std::chrono::minutes(15);
/// With these, a node's row stays under `kMaxRowBytes`.
constexpr std::size_t kMostSpansOfNode = 200;
constexpr std::size_t kMostSetsOfNode = 3500;
constexpr std::size_t kMostRecordedTiers = 16;

/// Jobs' times are whole seconds, so a span is rounded inwards: no job is to find a node closed at
/// the moment that it really started there.
void set_closed(NodeLog::Spans& spans, bool is_closed, Time closes, Time opens) {
  using std::chrono::seconds;
  const bool was_closed = !spans.empty() && spans.back().second == Time::max();
  if (is_closed && !was_closed) spans.emplace_back(std::chrono::ceil<seconds>(closes), Time::max());
  if (was_closed && !is_closed) {
    spans.back().second = std::chrono::floor<seconds>(opens);
    if (spans.back().second <= spans.back().first) spans.pop_back();
  }
  if (spans.size() <= kMostSpansOfNode) return;
  const auto length = [](const auto& span) { return span.second - span.first; };
  spans.erase(std::ranges::min_element(spans, {}, length));
}

std::string topology_named(const LinkGraph& graph, NodeLog& log) {
  const std::string text = topology_json(graph);
  const Machine* const machine = find_machine(graph.name);
  if (machine != nullptr && topology_json(*machine->links()) == text)
    return std::string(machine->name);
  for (const auto& [file, known] : log.topologies) {
    if (known == text) return file;
  }
  return log.topologies.emplace(fmt::format("links-{}.json", log.topologies.size()), text)
      .first->first;
}

void take_hardware(const RecordedNode& seen, const std::string& topology, NodeLog::Entry& entry) {
  const Node& node = seen.node;
  if (node.gpus > entry.gpus) entry.topology.clear();
  if (node.gpus >= entry.gpus) {
    entry.gpus = node.gpus;
    entry.gpu_model = node.gpu_model;
    entry.gpu_memory = node.gpu_memory.count;
    entry.topology = topology;
  }
  entry.cpu = std::clamp(node.capacity.cpu, {}, kMaxCpu).count;
  entry.memory = std::clamp(node.capacity.memory, {}, kMaxMemory).count;
  for (const auto& [name, amount] : seen.named) {
    entry.named[name] = std::max(entry.named[name], std::min(amount, kMaxCount.count));
  }
  entry.domains = {node.labels.begin(), node.labels.end()};
}

/// Those that there are now keep their order, and those that are gone follow.
std::vector<std::string> merged_tiers(std::span<const Tier> present,
                                      const std::vector<std::string>& earlier) {
  std::vector<std::string> merged;
  const auto add = [&](const std::string& name) {
    const auto key = [](const std::string& tier) { return squashed(tier_cell(tier)); };
    if (merged.size() < kMostRecordedTiers && std::ranges::count(merged, key(name), key) == 0) {
      merged.push_back(name);
    }
  };
  for (const Tier& tier : present) add(tier.name);
  std::ranges::for_each(earlier, add);
  return merged;
}

std::string spans_cell(const NodeLog::Spans& spans) {
  std::string cell;
  for (const auto& [from, until] : spans) {
    cell += fmt::format("{}{}..{}", cell.empty() ? "" : "|", from == Time{} ? "" : date_cell(from),
                        until == Time::max() ? "" : date_cell(until));
  }
  return cell;
}

/// Domains must nest, which those of different times need not. One that has had several parents
/// gets a name under each.
class DomainNames {
 public:
  explicit DomainNames(const std::vector<std::string>& tiers) : tiers_(tiers) {}

  std::string cells_of(const NodeLog::Entry& node) {
    std::string wider;
    for (std::size_t level = tiers_.size(); level-- > 0;) {
      const auto domain = node.domains.find(tiers_[level]);
      std::string cell;
      if (domain != node.domains.end() && !domain->second.empty()) {
        cell = text_cell(domain->second);
        std::vector<std::string>& parents = parents_[{level, cell}];
        const auto place = std::ranges::find(parents, wider) - parents.begin();
        if (place == std::ssize(parents)) parents.push_back(wider);
        if (place > 0 || is_one_of(cell, "yes no true false"))
          cell += fmt::format("~{}", place + 1);
      }
      wider.insert(0, cell + ',');
    }
    return wider;
  }

 private:
  const std::vector<std::string>& tiers_;
  std::map<std::pair<std::size_t, std::string>, std::vector<std::string>> parents_;
};

}  // namespace

void NodeLog::see(std::span<const RecordedNode> present, std::span<const Tier> present_tiers,
                  std::optional<Time> since, Time now) {
  const std::vector<Entry> before = nodes;
  std::vector<std::string> all_tiers = merged_tiers(present_tiers, tiers);
  has_changed |= all_tiers != tiers;
  tiers = std::move(all_tiers);

  const Time earliest = since.value_or(Time{});
  std::map<const LinkGraph*, std::string> topology_of{{nullptr, ""}};
  std::vector<bool> is_seen(nodes.size() + present.size());
  for (const RecordedNode& seen : present) {
    const auto [place, is_new] = places.try_emplace(seen.node.name, nodes.size());
    const Time arrived = since ? std::clamp(seen.created, std::min(earliest, now), now) : Time{};
    if (is_new)
      nodes.push_back({.name = seen.node.name, .joined = arrived, .absent = {{{}, Time::max()}}});
    Entry& entry = nodes[place->second];
    is_seen[place->second] = true;
    // A node's GPUs come a while after it does, and may all fail.
    if (!is_new && entry.gpus == 0 && seen.node.gpus > 0) entry.cordoned = {{{}, Time::max()}};
    const auto [topology, is_first] = topology_of.try_emplace(seen.node.links.get());
    if (is_first) topology->second = topology_named(*seen.node.links, *this);
    take_hardware(seen, topology->second, entry);
    set_closed(entry.absent, false, {}, arrived);
    set_closed(entry.cordoned, seen.is_cordoned || (seen.node.gpus == 0 && entry.gpus > 0),
               is_new ? Time{} : now, earliest);
  }
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    if (!is_seen[place]) set_closed(nodes[place].absent, true, now, {});
  }
  has_changed |= nodes != before;
}

std::size_t NodeLog::set_of(const std::string& key,
                            absl::FunctionRef<bool(const std::string&)> pass, Time now) {
  std::vector<std::size_t> wanted;
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    if (nodes[place].is_present() && pass(nodes[place].name)) wanted.push_back(place);
  }
  for (std::size_t number = sets.size(); number-- > 0;) {
    Set& set = sets[number];
    if (set.key != key) continue;
    std::vector<std::size_t> differing;
    std::ranges::set_symmetric_difference(set.members, wanted, std::back_inserter(differing));
    std::erase_if(differing, [&](std::size_t place) { return !nodes[place].is_present(); });
    const auto may_join = [&](std::size_t place) {
      return std::ranges::binary_search(wanted, place) &&
             (place >= set.judged || now < nodes[place].joined + kYouthOfNode);
    };
    if (!std::ranges::all_of(differing, may_join)) continue;
    set.members.insert(set.members.end(), differing.begin(), differing.end());
    if (!differing.empty()) std::ranges::sort(set.members);
    has_changed |= std::exchange(set.judged, nodes.size()) != nodes.size() || !differing.empty();
    return number;
  }
  sets.push_back({key, std::move(wanted), nodes.size()});
  has_changed = true;
  return sets.size() - 1;
}

std::string NodeLog::csv(std::span<const std::string> resources) const {
  std::vector<std::vector<std::string>> labels(nodes.size());
  for (std::size_t number = 0; number < sets.size(); ++number) {
    const std::string label = node_set_label(number) + "=y";
    for (const std::size_t place : sets[number].members) labels[place].push_back(label);
  }
  std::string text = "name,gpus,gpu_model,gpu_memory,cpus,memory,topology,";
  const auto out = std::back_inserter(text);
  for (const std::string& tier : tiers) fmt::format_to(out, "tier:{},", tier_cell(tier));
  for (const std::string& name : resources) {
    fmt::format_to(out, "{}{},", kResourceHeading, text_cell(name));
  }
  fmt::format_to(out, "labels,absent_during,cordoned_during,{}\n", kVersionHeading);

  DomainNames domains(tiers);
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    const Entry& node = nodes[place];
    if (labels[place].size() > kMostSetsOfNode) {
      throw InputError(fmt::format(
          "the recording is full: node {} is in over {} sets of nodes; go on in a new folder",
          echo(node.name), kMostSetsOfNode));
    }
    fmt::format_to(out, "{},{},{},{},{},{},{},{}", text_cell(node.name), node.gpus,
                   text_cell(node.gpu_model),
                   node.gpu_memory > 0 ? bytes_cell({node.gpu_memory}) : "",
                   decimal_cell(node.cpu, kCore.count), bytes_cell({node.memory}), node.topology,
                   domains.cells_of(node));
    for (const std::string& name : resources) {
      const auto has = node.named.find(name);
      fmt::format_to(out, "{},", has == node.named.end() ? 0 : has->second);
    }
    fmt::format_to(out, "{},{},{},{}\n", fmt::join(labels[place], "|"), spans_cell(node.absent),
                   spans_cell(node.cordoned), kRecordingVersion);
  }
  return text;
}

}  // namespace berth
