#include "berth/formats/queue_file.hpp"

#include <limits>
#include <ranges>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "berth/formats/quantity.hpp"
#include "berth/formats/queue_directory.hpp"
#include "berth/formats/quotas.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/times.hpp"
#include "berth/os/read_file.hpp"

namespace berth {
namespace {

/// Organisations have three or four.
constexpr int kMaxLevels = 8;
/// So that shares divided by weights stay finite and comparable.
constexpr double kMaxWeight = 1e6;

std::string to_name(std::string_view text) {
  if (!is_plain_name(text)) throw BadValue(std::string(kNotAPlainName));
  return std::string(text);
}

double to_weight(std::string_view text) {
  Notation none;
  const double weight = text.starts_with('-') ? 0 : to_quantity(text, Measure::kNumber, {}, none);
  if (weight <= 0) throw BadValue("is not above 0; to close a queue, give it cap: 0");
  if (weight < 1 / kMaxWeight || weight > kMaxWeight) {
    throw BadValue("is out of range; give a weight from 0.000001 to 1000000");
  }
  return weight;
}

std::int32_t to_priority(std::string_view text) {
  using Limits = std::numeric_limits<std::int32_t>;
  Notation none;
  return static_cast<std::int32_t>(
      to_whole(text, Measure::kNumber, {}, Limits::min(), Limits::max(), none));
}

Preemption to_preemption(const YamlEntry& entry) {
  const YamlMap keys(entry.map("{priority: true, reclaim: true}"),
                     {"priority", "reclaim", "min_run_time"});
  Preemption preemption;
  keys.read("priority", preemption.by_priority, to_flag);
  keys.read("reclaim", preemption.to_reclaim, to_flag);
  keys.read("min_run_time", preemption.min_run_time, [](std::string_view text) {
    Notation none;
    return to_span(text, 1, none);
  });
  return preemption;
}

/// Reads the queues from top to bottom of the file, so that each comes after its parent.
class TreeReader {
 public:
  Queues read(const std::optional<YamlEntry>& top) && {
    put_off(top, std::nullopt, 1);
    while (!pending_.empty()) {
      const Pending next = pending_.back();
      pending_.pop_back();
      add(next);
    }
    settle_quotas(queues_, claims_);
    const std::string fallback(kDefaultQueue);
    if (!lines_.contains(fallback)) queues_.add({fallback});
    return std::move(queues_);
  }

 private:
  struct Pending {
    YamlEntry entry;
    std::optional<QueueId> parent;
    int level;
  };

  void put_off(const std::optional<YamlEntry>& list, std::optional<QueueId> parent, int level) {
    if (!list) return;
    const std::vector<YamlEntry> entries = list->list("name: research");
    if (level > kMaxLevels && !entries.empty()) {
      refuse(list->where, fmt::format("nested over {} deep; flatten the tree", kMaxLevels));
    }
    for (const YamlEntry& entry : std::views::reverse(entries)) {
      pending_.push_back({entry, parent, level});
    }
  }

  void add(const Pending& pending) {
    const auto& [entry, parent, level] = pending;
    if (queues_.size() == kMaxQueues) {
      refuse(entry.where, fmt::format("over {} queues; merge some", kMaxQueues));
    }
    const YamlMap keys(entry.map("name: research"), {"name", "weight", "priority", "guarantee",
                                                     "keep", "cap", "reclaimable", "queues"});
    Queue queue{.name = unique_name(keys, entry.where), .parent = parent};
    keys.read("weight", queue.weight, to_weight);
    keys.read("priority", queue.priority, to_priority);
    keys.read("reclaimable", queue.reclaimable, to_flag);
    claims_.add(read_claims(keys));
    put_off(keys["queues"], queues_.add(std::move(queue)), level + 1);
  }

  std::string unique_name(const YamlMap& keys, const Location& queue) {
    const std::optional<YamlEntry> entry = keys["name"];
    if (!entry) refuse({queue.file, queue.line, "name"}, "is missing; give each queue one");
    std::string name = entry->read(to_name);
    const auto [earlier, is_new] = lines_.try_emplace(name, entry->where.line);
    if (is_new) return name;
    refuse(entry->where, fmt::format("{} is also on line {}; give each queue its own name",
                                     echo(name), earlier->second));
  }

  /// The next to read is last.
  std::vector<Pending> pending_;
  Queues queues_;
  IdVector<QueueId, Claims> claims_;
  /// By name.
  absl::flat_hash_map<std::string, std::size_t> lines_;
};

}  // namespace

void QueueFile::check_against(const Cluster& cluster, std::vector<std::string>& notes) const {
  check_quotas_fit(queues, cluster, {name, line, "queues"}, notes);
}

QueueFile read_queue_file(const std::string& path) {
  return parse_queue_file(path, read_file(path, kMaxYamlMebibytes));
}

QueueFile parse_queue_file(const std::string& name, std::string bytes) {
  const YamlTree tree(name, decode(name, std::move(bytes)));
  const YamlMap keys = YamlMap::document(name, tree.root(), {"queues", "preemption"});
  const std::optional<YamlEntry> list = keys["queues"];
  const std::optional<YamlEntry> preemption = keys["preemption"];
  return {.queues = TreeReader().read(list),
          .preemption = preemption ? to_preemption(*preemption) : Preemption{},
          .name = name,
          .line = list ? list->where.line : 1};
}

}  // namespace berth
