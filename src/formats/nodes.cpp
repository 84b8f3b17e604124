#include "berth/formats/nodes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/names.hpp"
#include "berth/formats/record.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/tiers.hpp"
#include "berth/formats/topology.hpp"
#include "berth/formats/topology_shelf.hpp"
#include "berth/model/text.hpp"
#include "berth/sim/workload.hpp"

namespace berth {
namespace {

/// So that the stated amounts of all nodes can be added up.
constexpr std::int64_t kMaxAmountInCluster = std::int64_t{1} << 62;

std::shared_ptr<const LinkGraph> links_of(const Record& record, TopologyShelf& shelf) {
  const std::string_view text = record.text(Field::kTopology);
  try {
    return text.empty() ? nullptr : shelf.find(text);
  } catch (const BadValue& problem) {
    record.refuse(Field::kTopology, problem.what());
  }
}

int gpus_of(const Record& record, const LinkGraph* links, const Machine* machine) {
  const std::optional<std::int64_t> gpus = record.whole(Field::kGpus, 0, kMaxGpusPerNode);
  if (!links) {
    if (!gpus) record.refuse(Field::kGpus, "has no value; write 0 for a node without GPUs");
    return static_cast<int>(*gpus);
  }
  if (!gpus || *gpus == links->gpus) return links->gpus;
  record.refuse(
      Field::kGpus,
      fmt::format("contradicts the topology {}, which has {}; {}",
                  echo(record.text(Field::kTopology)), counted(links->gpus, "GPU"),
                  machine && !machine->tray.empty()
                      ? fmt::format("for its trays, use {} and an nvlink column", machine->tray)
                      : "correct one, or leave gpus empty"));
}

Node to_node(const Record& record, TopologyShelf& shelf) {
  std::shared_ptr<const LinkGraph> links = links_of(record, shelf);
  const Machine* machine = links ? find_machine(record.text(Field::kTopology)) : nullptr;
  const int gpus = gpus_of(record, links.get(), machine);
  std::string_view model = record.text(Field::kGpuModel);
  if (model.empty() && machine) model = machine->gpu_model;
  if (record.list(Field::kGpuModel).size() > 1) {
    record.refuse(Field::kGpuModel, "is a list; give the node's one model");
  }
  return {.name = std::string(record.text(Field::kName)),
          .gpus = gpus,
          .gpu_model = std::string(model),
          .gpu_memory = record.bytes(Field::kGpuMemory).value_or(Bytes{}),
          .capacity = record.resources(Node().capacity),
          .labels = record.labels(Field::kLabels),
          .links = std::move(links)};
}

void read_domains(const Record& record, const Sheet& sheet, Node& node) {
  for (std::size_t i = 0; i < sheet.tiers.size(); ++i) {
    const std::optional<Column>& column = sheet.domains[i];
    const std::string_view domain = record.text(column);
    if (!column || domain.empty()) continue;
    // An inventory may say under "nvlink" whether a node has it.
    if (is_one_of(domain, "yes no true false")) {
      record.refuse(*column,
                    "names no domain; give the one that the node is in, or remove the column");
    }
    if (!add_label(node, sheet.tiers[i].name, domain)) {
      record.refuse(*column, "differs from the node's label of that name; keep one");
    }
  }
}

/// Domains are joined only by names that are the same to the letter.
void note_odd_domains(const Cluster& cluster, const Sheet& sheet, std::vector<std::string>& notes) {
  struct Domain {
    std::string_view name;
  };
  for (const Tier& tier : cluster.tiers) {
    const Location where{sheet.table->file, sheet.table->header_line, tier.name};
    std::vector<Domain> domains;
    absl::flat_hash_set<absl::string_view> seen;
    for (const Node& node : cluster.nodes) {
      const std::string_view name = node.label(tier.name);
      if (!name.empty() && seen.insert(to_absl(name)).second) domains.push_back({name});
    }
    if (domains.empty()) notes.push_back(located(where, "no node has a domain in this tier"));
    note_look_alikes(domains, where, notes);
  }
}

/// Sums over the nodes so far, each held to a limit.
class Totals {
 public:
  void add(const Record& record, const Node& node, std::int64_t count) {
    const auto grow = [&](std::int64_t& total, std::int64_t each, std::int64_t max, auto what) {
      if (each > 0 && count > (max - total) / each) {
        record.refuse(count > 1 ? Field::kCount : Field::kGpus,
                      fmt::format("takes the cluster over {} {}; use fewer nodes", max, what));
      }
      total += count * each;
    };
    std::size_t text = node.name.size() + node.gpu_model.size();
    for (const auto& label : node.labels) {
      text += sizeof(label) + label.first.size() + label.second.size();
    }
    std::int64_t largest = node.capacity.memory.is_unlimited() ? 0 : node.capacity.memory.count;
    for (const Count items : node.capacity.named) largest = std::max(largest, items.count);

    grow(nodes_, 1, kMaxNodes, "nodes");
    grow(gpus_, node.gpus, kMaxGpusInCluster, "GPUs");
    grow(amount_, largest, kMaxAmountInCluster, "bytes or items of one resource");
    grow(text_, static_cast<std::int64_t>(text), kMaxTextMebibytes << 20, "bytes of labels");
  }

 private:
  std::int64_t nodes_ = 0;
  std::int64_t gpus_ = 0;
  std::int64_t amount_ = 0;
  std::int64_t text_ = 0;
};

}  // namespace

Cluster read_cluster(const Sheet& sheet, std::vector<std::string>& notes) {
  Cluster cluster{.tiers = sheet.tiers};
  std::vector<Node>& nodes = cluster.nodes;
  TopologyShelf shelf(std::filesystem::path(sheet.table->file).parent_path());
  std::vector<std::uint32_t> lines;
  nodes.reserve(std::min(sheet.table->row_bound, kMaxNodes));
  Totals totals;
  Record::for_each(sheet, [&](const Record& record) {
    Node node = to_node(record, shelf);
    read_domains(record, sheet, node);
    const std::int64_t count = record.whole(Field::kCount, 0, kMaxNodes).value_or(1);
    totals.add(record, node, count);
    for (std::int64_t i = 0; i < count; ++i) {
      nodes.push_back(node);
      if (count > 1 && !node.name.empty()) absl::StrAppend(&nodes.back().name, "-", i);
    }
    lines.resize(nodes.size(), static_cast<std::uint32_t>(record.line()));
  });
  if (nodes.empty()) {
    refuse({sheet.table->file, sheet.table->header_line, "count"}, "is 0 throughout; add a node");
  }
  settle_names(nodes, lines, sheet, kNodePrefix);
  check_nesting(cluster, sheet.table->file, lines);
  imply_nvlink_bandwidth(cluster);
  note_odd_domains(cluster, sheet, notes);
  return cluster;
}

}  // namespace berth
