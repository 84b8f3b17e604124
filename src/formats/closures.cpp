#include "berth/formats/closures.hpp"

#include <map>
#include <utility>

#include "berth/formats/record.hpp"
#include "berth/formats/span.hpp"
#include "berth/model/text.hpp"
#include "berth/sim/workload.hpp"

namespace berth {
namespace {

std::pair<Time, Time> to_period(const Record& record, Field field, std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots != std::string_view::npos) {
    const std::string_view last = text.substr(dots + 2);
    const std::optional<Time> from = dots == 0 ? Time{} : parse_date(text.substr(0, dots));
    const std::optional<Time> until = last.empty() ? Time::max() : parse_date(last);
    if (from && until && from <= until) return {*from, *until};
  }
  record.refuse(field,
                "is not a list of periods; write each as 2024-01-15..2024-01-16 09:30, and leave "
                "out an end that is open");
}

}  // namespace

std::vector<Closure> read_closures(const Sheet& nodes, std::size_t first_resource) {
  std::vector<Closure> closures;
  if (!nodes[Field::kAbsentDuring] && !nodes[Field::kCordonedDuring]) return closures;
  std::size_t first = 0;
  Record::for_each(nodes, [&](const Record& record) {
    const auto count =
        static_cast<std::size_t>(record.whole(Field::kCount, 0, kMaxNodes).value_or(1));
    for (const Field field : {Field::kAbsentDuring, Field::kCordonedDuring}) {
      for (const std::string_view text : record.list(field)) {
        const auto [from, until] = to_period(record, field, text);
        if (count > kMaxJobs - closures.size()) {
          record.refuse(field, "makes too many periods in all; give fewer");
        }
        for (std::size_t node = first; node < first + count; ++node) {
          closures.push_back({static_cast<NodeId>(node),
                              first_resource + (field == Field::kAbsentDuring ? 0 : 1), from,
                              until});
        }
      }
    }
    first += count;
  });
  return closures;
}

void keep_closures(std::vector<Closure> closures, Cluster& cluster, Past& past) {
  // They read well in "asks for 8 GPUs, 1 present node".
  cluster.resource_names.insert(cluster.resource_names.end(), {"present node", "uncordoned node"});
  std::map<std::string, NodeId> named;
  for (const NodeId id : past.nodes.ids()) named.emplace(past.nodes[id], id);
  for (Closure& closure : closures) {
    const auto [node, is_new] = named.try_emplace(cluster[closure.node].name);
    if (is_new) node->second = past.nodes.add(node->first);
    closure.node = node->second;
  }
  past.closures = std::move(closures);
}

void drop_closed_nodes(const std::vector<Closure>& closures, const Sheet& nodes, Cluster& cluster,
                       std::vector<std::string>& notes) {
  for (const Closure& closure : closures) {
    if (closure.until == Time::max()) cluster.nodes[index_of(closure.node)].name.clear();
  }
  const auto dropped = std::erase_if(cluster.nodes, [](const Node& it) { return it.name.empty(); });
  const Location where{nodes.table->file, nodes.table->header_line};
  if (cluster.nodes.empty()) {
    refuse(where, "every node was gone or cordoned at the last; give the recorded jobs with it");
  }
  if (dropped == 0) return;
  notes.push_back(located(where, "left out, as gone or cordoned at the last: " +
                                     counted(static_cast<std::int64_t>(dropped), "node")));
}

}  // namespace berth
