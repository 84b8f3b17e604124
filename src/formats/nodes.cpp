#include "berth/formats/nodes.hpp"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "berth/formats/names.hpp"
#include "berth/formats/record.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/input_error.hpp"
#include "berth/sim/generate.hpp"
#include "berth/sim/workload.hpp"

namespace berth {
namespace {

constexpr std::string_view kNodePrefix = "node-";
constexpr std::int64_t kMaxGpusInCluster = 10'000'000;
/// So that the stated amounts of all nodes can be added up.
constexpr std::int64_t kMaxAmountInCluster = std::int64_t{1} << 62;
/// `count` copies a row's text, so a small file could otherwise fill the memory.
constexpr std::int64_t kMaxTextMebibytes = 512;

Node to_node(const Record& record) {
  const std::optional<std::int64_t> gpus = record.whole(Field::kGpus, 0, kMaxGpusPerNode);
  if (!gpus) record.refuse(Field::kGpus, "has no value; write 0 for a node without GPUs");
  const std::string_view model = record.text(Field::kGpuModel);
  if (record.list(Field::kGpuModel).size() > 1) {
    record.refuse(Field::kGpuModel, "is a list; give the node's one model");
  }
  return {.name = std::string(record.text(Field::kName)),
          .gpus = static_cast<int>(*gpus),
          .gpu_model = std::string(model),
          .gpu_memory = record.bytes(Field::kGpuMemory).value_or(Bytes{}),
          .capacity = record.resources(Node().capacity),
          .labels = record.labels(Field::kLabels)};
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

std::optional<std::vector<Node>> short_form_nodes(std::string_view text) {
  const auto refuse_form = [&](std::string_view problem) {
    throw InputError(fmt::format("cluster {}: {}", echo(text), problem));
  };
  std::string_view rest = trimmed(text);
  if (rest == "demo") return demo_cluster().nodes;
  if (is_one_of(rest, "l40s")) return l40s_cluster().nodes;
  if (take(rest, "torus:") || take(rest, "cubes:")) {
    refuse_form("tori are not supported yet; give nodes x GPUs, such as 128x8, or a file");
  }
  const bool negative = take(rest, "-");
  const std::string_view count_text = take_while(rest, is_digit);
  take_while(rest, is_space);
  if (count_text.empty() || !(take(rest, "x") || take(rest, "X") || take(rest, "\u00D7")) ||
      rest.find_first_of("./\n") != std::string_view::npos) {
    return std::nullopt;
  }
  take_while(rest, is_space);
  if (!rest.empty() && is_letter(rest[0])) {
    refuse_form("named machines are not supported yet; give nodes x GPUs, such as 32x8, or a file");
  }
  std::size_t count = 0;
  int gpus = 0;
  if (negative || !absl::SimpleAtoi(to_absl(count_text), &count) ||
      !absl::SimpleAtoi(to_absl(rest), &gpus) || count < 1 || count > kMaxNodes || gpus < 0 ||
      gpus > kMaxGpusPerNode || static_cast<std::int64_t>(count) * gpus > kMaxGpusInCluster) {
    refuse_form(fmt::format(
        "not a valid size; give nodes x GPUs, such as 128x8, with 1 to {} nodes, and up to {} GPUs "
        "each and {} in all",
        kMaxNodes, kMaxGpusPerNode, kMaxGpusInCluster));
  }
  std::vector<Node> nodes(count, Node{.gpus = gpus});
  for (std::size_t i = 0; i < count; ++i) nodes[i].name = absl::StrCat(to_absl(kNodePrefix), i);
  return nodes;
}

std::vector<Node> read_nodes(const Sheet& sheet) {
  std::vector<Node> nodes;
  std::vector<std::uint32_t> lines;
  nodes.reserve(std::min(sheet.table->row_bound, kMaxNodes));
  Totals totals;
  Record::for_each(sheet, [&](const Record& record) {
    const Node node = to_node(record);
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
  return nodes;
}

}  // namespace berth
