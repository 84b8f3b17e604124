#include "berth/formats/closeness.hpp"

#include <fmt/format.h>

#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/text.hpp"
#include "berth/sim/workload.hpp"

namespace berth {
namespace {

std::optional<int> level_of(const Record& record, Field field, const Cluster& cluster) {
  const std::string_view text = record.text(field);
  if (text.empty() || is_one_of(text, "cluster any *")) return std::nullopt;
  const std::string key = squashed(text);
  std::vector<std::string_view> names;
  for (int level = 0; level < cluster.top_level(); ++level) {
    names.push_back(cluster.name_of_level(level));
    if (squashed(names.back()) == key) return level;
  }
  try {
    record.refuse(
        field,
        cluster.tiers.empty()
            ? "is no tier, as the cluster has none; use node, or give it some, as in "
              "128x8,leaf=16 or with a leaf column"
            : fmt::format("is no tier of the cluster; use one of: {}", fmt::join(names, ", ")));
  } catch (const InputError& error) {
    throw UnknownTier(error);
  }
}

Closeness closeness_in(const Record& record, Field require, Field prefer, const Cluster& cluster) {
  Closeness closeness{level_of(record, require, cluster), level_of(record, prefer, cluster)};
  // The requirement already gives it.
  if (closeness.require && closeness.prefer >= closeness.require) closeness.prefer.reset();
  return closeness;
}

}  // namespace

Closeness closeness_of(const Record& record, const Cluster& cluster) {
  return closeness_in(record, Field::kRequire, Field::kPrefer, cluster);
}

Grouping grouping_of(const Record& record, const Cluster& cluster) {
  const Closeness closeness =
      closeness_in(record, Field::kGroupRequire, Field::kGroupPrefer, cluster);
  const std::optional<std::int64_t> size = record.whole(Field::kGroupSize, 1, kMaxWorkersPerJob);
  if (!size && closeness != Closeness{}) {
    record.refuse(closeness.require ? Field::kGroupRequire : Field::kGroupPrefer,
                  "needs group_size; give the workers of each group");
  }
  // A group of one is as close as can be.
  return size && *size > 1 ? Grouping{static_cast<int>(*size), closeness} : Grouping{};
}

void check_groups(const Record& record, const Demand& demand) {
  for (const auto& [fewest, request, elastic, groups] : demand.roles) {
    const int all = fewest + elastic;
    if (fewest % groups.size == 0 && all % groups.size == 0) continue;
    const std::string problem =
        all % groups.size != 0
            ? fmt::format("groups of {} do not divide {}; change group_size or workers",
                          groups.size, counted(all, "like worker"))
            : fmt::format(
                  "groups of {} do not divide the minimum of {}; change group_size or "
                  "min_workers",
                  groups.size, counted(fewest, "worker"));
    record.refuse_row(Field::kGroupSize, problem);
  }
}

}  // namespace berth
