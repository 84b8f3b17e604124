#include "berth/formats/quotas.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "berth/formats/fields.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/text.hpp"

namespace berth {
namespace {

/// In the order of `StatedQuota`.
constexpr std::array kResources{Field::kGpus, Field::kCpus, Field::kMemory};
/// The model's units in a GPU, a core and a byte.
constexpr std::array kModelUnits{kWholeGpu.real(), kCore.real(), 1.0};
constexpr std::int64_t kUnlimited = Share::unlimited().count;

using Counts = std::array<std::int64_t, kResources.size()>;

Counts counts_of(const Quota& quota) {
  return {quota.gpus.count, quota.cpu.count, quota.memory.count};
}

Quota to_quota(const Counts& counts) { return {{counts[0]}, {counts[1]}, {counts[2]}}; }

/// Stops at `kUnlimited`, so that no number of terms overflows.
void add(Counts& sum, const Quota& quota) {
  std::ranges::transform(sum, counts_of(quota), sum.begin(),
                         [](auto a, auto b) { return std::min(a + b, kUnlimited); });
}

std::string in_words(std::size_t resource, std::int64_t count) {
  if (kResources.at(resource) == Field::kMemory) return describe(Bytes{count}) + " of memory";
  const double amount = static_cast<double>(count) / kModelUnits.at(resource);
  return fmt::format("{} {}{}", amount, kResources.at(resource) == Field::kGpus ? "GPU" : "CPU",
                     amount == 1 ? "" : "s");
}

void read_amount(const YamlEntry& entry, std::string_view claim, const Meaning& meaning,
                 StatedQuota& quota) {
  const auto resource =
      static_cast<std::size_t>(std::ranges::find(kResources, meaning.field) - kResources.begin());
  if (quota.at(resource)) refuse(entry.where, "is given twice; keep one");
  const std::int64_t count = entry.read([&](std::string_view text) -> std::int64_t {
    if (claim == "cap" && is_one_of(text, "unlimited none")) return kUnlimited;
    // In a job, 50% is half a GPU. Here it would be meant as half the cluster.
    if (text.ends_with('%')) throw BadValue("is a percentage; give an amount, such as 16");
    Notation none;
    const double unit = kModelUnits.at(resource);
    const double amount = to_quantity(text, measure_of(meaning.field), meaning.unit, none);
    return std::llround(at_most(amount, kUnlimited / std::llround(unit) - 1) * unit);
  });
  quota.at(resource) = {count, {entry.where.file, entry.where.line, claim}};
}

StatedQuota read_quota(const YamlMap& queue, std::string_view claim) {
  StatedQuota quota;
  const std::optional<YamlEntry> entry = queue[claim];
  if (!entry) return quota;
  if (entry->value->kind == YamlValue::Kind::kScalar) {
    read_amount(*entry, claim, {Field::kGpus, std::nullopt}, quota);
    return quota;
  }
  for (const YamlEntry& part : entry->map("{gpus: 16, cpus: 128, memory: 1Ti}")) {
    const std::optional<Meaning> meaning = meaning_of(part.where.field, Subject::kNodes);
    if (!meaning || std::ranges::count(kResources, meaning->field) == 0) {
      refuse(part.where, "unknown key; " + suggest(part.where.field, {"gpus", "cpus", "memory"}));
    }
    read_amount(part, claim, *meaning, quota);
  }
  return quota;
}

/// What some sibling queues claim between them.
struct Sums {
  Counts guarantee{};
  Counts keep{};

  void include(const Queue& queue) {
    add(guarantee, queue.guarantee);
    add(keep, queue.keep);
  }
};

/// What is not stated becomes the least that the children and the queue's own keep allow.
void settle(Queue& queue, const Claims& claims, const Sums& children) {
  Counts keep{};
  Counts guarantee{};
  Counts cap{};
  for (std::size_t i = 0; i < kResources.size(); ++i) {
    const auto at_least = [&](const StatedQuota& claim, std::int64_t least, std::string_view what) {
      const std::optional<StatedAmount>& stated = claim.at(i);
      if (!stated) return least;
      if (stated->count >= least) return stated->count;
      refuse(stated->where,
             fmt::format("{} is less than the {} that {} {}; raise the one or lower the other",
                         in_words(i, stated->count), in_words(i, least), echo(queue.name), what));
    };
    keep.at(i) = at_least(claims.keep, children.keep.at(i), "must keep for its children");
    const auto covering = [&](const StatedQuota& claim) {
      return std::max(at_least(claim, keep.at(i), "keeps"),
                      at_least(claim, children.guarantee.at(i), "must guarantee its children"));
    };
    guarantee.at(i) = covering(claims.guarantee);
    // A guarantee that the file leaves out cannot be blamed, so its causes are tried first.
    covering(claims.cap);
    cap.at(i) =
        claims.cap.at(i) ? at_least(claims.cap, guarantee.at(i), "is guaranteed") : kUnlimited;
  }
  queue.keep = to_quota(keep);
  queue.guarantee = to_quota(guarantee);
  queue.cap = to_quota(cap);
}

}  // namespace

Claims read_claims(const YamlMap& queue) {
  return {read_quota(queue, "guarantee"), read_quota(queue, "keep"), read_quota(queue, "cap")};
}

void settle_quotas(Queues& queues, const IdVector<QueueId, Claims>& claims) {
  IdVector<QueueId, Sums> children(queues.size());
  for (std::size_t i = queues.size(); i-- > 0;) {
    const auto id = static_cast<QueueId>(i);
    settle(queues[id], claims[id], children[id]);
    if (const auto parent = queues[id].parent) children[*parent].include(queues[id]);
  }
}

void check_quotas_fit(const Queues& queues, const Cluster& cluster, const Location& list,
                      std::vector<std::string>& notes) {
  Counts capacity{};
  for (const Node& node : cluster.nodes) {
    add(capacity, {node.gpus * kWholeGpu, node.capacity.cpu, node.capacity.memory});
  }
  Sums top;
  for (const Queue& queue : queues) {
    if (!queue.parent) top.include(queue);
  }
  for (std::size_t i = 0; i < kResources.size(); ++i) {
    const auto excess = [&](std::string_view claims, const Counts& sum) {
      return fmt::format("the {} add up to {} and the cluster has {}; ", claims,
                         in_words(i, sum.at(i)), in_words(i, capacity.at(i)));
    };
    if (top.keep.at(i) > capacity.at(i)) refuse(list, excess("keeps", top.keep) + "keep less");
    if (top.guarantee.at(i) > capacity.at(i)) {
      notes.push_back(
          located(list, excess("guarantees", top.guarantee) + "not all can be met at once"));
    }
  }
}

}  // namespace berth
