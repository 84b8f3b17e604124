#include "berth/placement/rules/terms.hpp"

#include <algorithm>

#include "berth/placement/devices/inventory.hpp"
#include "berth/placement/devices/matching.hpp"

namespace berth {
namespace {

void add_to(Tally& tally, NodeId node, int all, int firm) {
  const int domain = tally.counted->domain_of[node];
  if (domain == Partition::kOutside) return;
  const auto add = [domain](Counts& counts, int workers) {
    for (; workers > 0; --workers) counts.add(domain);
    for (; workers < 0; ++workers) counts.remove(domain);
  };
  add(tally.all, all);
  add(tally.firm, firm);
}

bool holds(const Terms::Skew& skew, NodeId node) {
  const int domain = skew.tally->domain_of(node);
  const int domains = skew.tally->counted->domains;
  const auto holds_by = [&](const Counts& counts) {
    return counts[domain] - (domains < skew.min_domains ? 0 : counts.least(domains)) <= skew.most;
  };
  return domain != Partition::kOutside && holds_by(skew.tally->all) && holds_by(skew.tally->firm);
}

}  // namespace

void Terms::count(NodeId node, int all, int firm) {
  if (!rules) return;
  const auto entry = seated.try_emplace(node).first;
  entry->second.all += all;
  entry->second.firm += firm;
  if (entry->second.all == 0) seated.erase(entry);
  for (Tally* tally : counts_in) add_to(*tally, node, all, firm);
}

void Terms::join(Tally& tally) {
  if (std::ranges::count(counts_in, &tally) > 0) return;
  counts_in.push_back(&tally);
  tally.members.push_back(this);
  for (const auto& [node, workers] : seated) add_to(tally, node, workers.all, workers.firm);
}

Obstacle Terms::ban_on(NodeId node) const {
  if (nodes && !nodes->contains(node)) return Obstacle::kConstraint;
  for (const auto [tally, obstacle] : bans) {
    if (tally->all[tally->domain_of(node)] > 0) return obstacle;
  }
  return Obstacle::kNone;
}

std::optional<int> Terms::match_on(NodeId node) const {
  const Cluster& cluster = inventory->cluster();
  return count_fallbacks(*devices, {cluster, cluster[node].devices, inventory});
}

int Terms::fallbacks_on(NodeId node) const {
  const auto has_alternatives = [](const auto& item) { return item.size() > 1; };
  if (!devices || std::ranges::none_of(devices->items, has_alternatives)) return 0;
  return match_on(node).value_or(0);
}

Obstacle Terms::obstacle_on(NodeId node) const {
  const Obstacle rule = rule_against(node);
  return rule == Obstacle::kNone && orders_devices() && !match_on(node) ? Obstacle::kDevices : rule;
}

Obstacle Terms::rule_against(NodeId node) const {
  if (const Obstacle ban = ban_on(node); ban != Obstacle::kNone) return ban;
  if (!has_partners_on(node)) return Obstacle::kAffinity;
  const auto is_even = [node](const Skew& skew) { return holds(skew, node); };
  return std::ranges::all_of(skews, is_even) ? Obstacle::kNone : Obstacle::kSpread;
}

bool Terms::has_partners_on(NodeId node) const {
  const auto holds_by = [&](Counts Tally::* counts) {
    bool is_met = true;
    bool is_first = is_own_partner;
    for (const Tally* tally : partners) {
      if (tally->domain_of(node) == Partition::kOutside) return false;
      is_met = is_met && (tally->*counts)[tally->domain_of(node)] > 0;
      is_first = is_first && (tally->*counts).empty();
    }
    return is_met || is_first;
  };
  return holds_by(&Tally::all) && holds_by(&Tally::firm);
}

std::int64_t Terms::most_on(NodeId node, std::int64_t room) const {
  const auto lacks_key = [node](const Tally* tally) {
    return tally->domain_of(node) == Partition::kOutside;
  };
  if (room == 0 || ban_on(node) != Obstacle::kNone || std::ranges::any_of(partners, lacks_key) ||
      std::ranges::any_of(skews, lacks_key, &Skew::tally)) {
    return 0;
  }
  const auto bans_itself = [&](const Tally* tally) {
    return !lacks_key(tally) && std::ranges::count(counts_in, tally) > 0;
  };
  return std::ranges::any_of(bans, bans_itself, &Ban::tally) ? 1 : room;
}

bool Terms::has_no_partner() const {
  return !partners.empty() &&
         std::ranges::all_of(partners, [](const Tally* tally) { return tally->all.empty(); });
}

const Tally* Terms::founds() const {
  if (!is_own_partner || !has_no_partner()) return nullptr;
  return std::ranges::max(partners, {}, [](const Tally* it) { return it->partition->domains; });
}

bool Terms::attracts() const { return std::ranges::any_of(counts_in, &Tally::attracts); }

bool Terms::tilts_spread_on(NodeId node) const {
  return std::ranges::any_of(skews, [node](const Skew& skew) {
    return skew.tally->counted->domain_of[node] != Partition::kOutside;
  });
}

std::int64_t Terms::liking(NodeId node) const {
  std::int64_t sum = 0;
  for (const auto& [liked, weight] : preferred) sum += liked->contains(node) ? weight : 0;
  for (const auto [tally, weight] : pulls) sum += weight * tally->all[tally->domain_of(node)];
  return sum;
}

std::int64_t Terms::most_liking() const {
  std::int64_t sum = 0;
  for (const Preference& preference : preferred) sum += std::max(preference.weight, 0);
  for (const auto [tally, weight] : pulls) sum += weight > 0 ? weight * tally->all.most() : 0;
  return sum;
}

}  // namespace berth
