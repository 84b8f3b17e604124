#include "berth/kube/objects/network_tiers.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <re2/re2.h>

#include "berth/formats/message.hpp"
#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

using Member = HyperNode::Member;

void read_member_selector(const Json& json, Member& member) {
  int ways = 0;
  const auto name = [&](const Json& value) { member.name = value.text(); };
  const auto pattern = [&](const Json& value) {
    const RE2 compiled(member.pattern.emplace(value.text()), RE2::Quiet);
    if (!compiled.ok()) value.note("is not a regular expression: " + echo(compiled.error()));
  };
  json.fields([&](std::string_view key, const Json& value) {
    ++ways;
    if (key == "exactMatch") value.field("name", name);
    if (key == "regexMatch") value.field("pattern", pattern);
    if (key == "labelMatch") member.selector = read_selector(value);
  });
  if (ways != 1) json.note("needs just one of exactMatch, regexMatch and labelMatch");
}

Member read_member(const Json& json) {
  Member member;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "selector") read_member_selector(value, member);
    if (key != "type") return;
    member.is_hyper_node = value.one_of<bool>({{"Node", false}, {"HyperNode", true}});
  });
  if (member.is_hyper_node && member.name.empty())
    json.note("can name a HyperNode only by exactMatch");
  return member;
}

void read_spec(const Json& json, HyperNode& hyper_node) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "tier") hyper_node.tier = value.count();
    if (key == "tierName") hyper_node.tier_name = value.text();
    if (key == "members") hyper_node.members = value.list(read_member);
  });
}

/// Finds the nodes under each HyperNode. It must be asked tier by tier, from the lowest.
class Roll {
 public:
  Roll(std::span<const Node* const> nodes, std::span<const HyperNode* const> hyper_nodes,
       std::vector<std::string>& notes)
      : nodes_(nodes), notes_(notes) {
    for (std::size_t i = 0; i < nodes.size(); ++i) indexes_[nodes[i]->meta.name] = i;
    for (const HyperNode* one : hyper_nodes) domains_[one->meta.name].tier = one->tier;
  }

  std::span<const std::size_t> nodes_under(const HyperNode& hyper_node) {
    std::vector<std::size_t> found;
    for (const Member& member : hyper_node.members) {
      const std::string_view fault = member.is_hyper_node
                                         ? add_domain(member, hyper_node.tier, found)
                                         : add_nodes(member, found);
      if (fault.empty()) continue;
      notes_.push_back(fmt::format("HyperNode {} has the member {}, which {}",
                                   echo(hyper_node.meta.name), echo(member.name), fault));
    }
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    return domains_[hyper_node.meta.name].nodes = std::move(found);
  }

 private:
  struct Domain {
    int tier = 0;
    std::vector<std::size_t> nodes{};
  };

  /// Both return what is wrong with the member.
  std::string_view add_domain(const Member& member, int tier, std::vector<std::size_t>& found) {
    const auto domain = domains_.find(member.name);
    if (domain == domains_.end()) return "is no HyperNode that can be used";
    if (domain->second.tier >= tier) return "is not of a lower tier";
    found.insert(found.end(), domain->second.nodes.begin(), domain->second.nodes.end());
    return "";
  }

  std::string_view add_nodes(const Member& member, std::vector<std::size_t>& found) {
    const auto add_all = [&](const auto& matches) {
      for (std::size_t i = 0; i < nodes_.size(); ++i) {
        if (matches(*nodes_[i])) found.push_back(i);
      }
    };
    if (member.pattern) {
      const RE2 pattern(*member.pattern, RE2::Quiet);
      add_all([&](const Node& node) { return RE2::PartialMatch(node.meta.name, pattern); });
    } else if (const std::optional<Selector>& selector = member.selector) {
      add_all([&](const Node& node) { return selector->matches(node.labels); });
    } else {
      const auto index = indexes_.find(member.name);
      if (index == indexes_.end()) return "is no node";
      found.push_back(index->second);
    }
    return "";
  }

  std::span<const Node* const> nodes_;
  std::vector<std::string>& notes_;
  std::map<std::string_view, std::size_t> indexes_;
  std::map<std::string_view, Domain> domains_;
};

}  // namespace

void read_object(const Json& json, HyperNode& hyper_node) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, hyper_node.meta);
    if (key == "spec") read_spec(value, hyper_node);
  });
}

NetworkTiers::NetworkTiers(std::span<const Node* const> nodes, std::span<const std::string> keys) {
  for (const std::string& key : keys) {
    const std::string name(key == kCliqueLabel ? kNvLinkTier : key);
    if (std::ranges::count(tiers_, name, &Tier::name) > 0) continue;
    tiers_.push_back({name});
    numbers_.push_back(static_cast<int>(tiers_.size()));
    std::vector<std::string>& domains = domains_.emplace_back();
    for (const Node* node : nodes) domains.emplace_back(node->labels.value(key));
    if (std::ranges::all_of(domains, &std::string::empty)) {
      notes_.push_back(fmt::format("no node has the label {}", echo(key)));
    }
  }
}

NetworkTiers::NetworkTiers(std::span<const Node* const> nodes,
                           std::span<const HyperNode* const> hyper_nodes) {
  std::vector<const HyperNode*> sorted(hyper_nodes.begin(), hyper_nodes.end());
  std::ranges::sort(sorted, {},
                    [](const HyperNode* one) { return std::tie(one->tier, one->meta.name); });
  // A tier stays even if all its HyperNodes are unfit, lest a limit to it be read as none.
  name_tiers(sorted);
  domains_.assign(tiers_.size(), std::vector<std::string>(nodes.size()));
  for (const HyperNode* one : sorted) {
    if (one->meta.problem.empty()) continue;
    notes_.push_back(fmt::format("HyperNode {}: {}", echo(one->meta.name), one->meta.problem));
  }
  std::erase_if(sorted, [](const HyperNode* one) { return !one->meta.problem.empty(); });
  Roll roll(nodes, sorted, notes_);
  for (const HyperNode* one : sorted) claim(*one, roll.nodes_under(*one), nodes);
}

void NetworkTiers::name_tiers(std::span<const HyperNode* const> sorted) {
  for (const HyperNode* one : sorted) {
    if (numbers_.empty() || numbers_.back() != one->tier) {
      numbers_.push_back(one->tier);
      tiers_.emplace_back();
    }
    const bool taken = std::ranges::count(tiers_, one->tier_name, &Tier::name) > 0;
    if (tiers_.back().name.empty() && !taken) tiers_.back().name = one->tier_name;
  }
  for (std::size_t i = 0; i < tiers_.size(); ++i) {
    if (!tiers_[i].name.empty()) continue;
    std::string name = fmt::format("tier-{}", numbers_[i]);
    while (std::ranges::count(tiers_, name, &Tier::name) > 0) name += '+';
    tiers_[i].name = std::move(name);
  }
}

void NetworkTiers::claim(const HyperNode& hyper_node, std::span<const std::size_t> members,
                         std::span<const Node* const> nodes) {
  auto& domains = domains_[std::ranges::find(numbers_, hyper_node.tier) - numbers_.begin()];
  bool noted = false;
  for (const std::size_t node : members) {
    if (domains[node].empty()) {
      domains[node] = hyper_node.meta.name;
    } else if (!std::exchange(noted, true)) {
      notes_.push_back(fmt::format("HyperNode {} has the node {}, which stays under {} of its tier",
                                   echo(hyper_node.meta.name), echo(nodes[node]->meta.name),
                                   echo(domains[node])));
    }
  }
}

Labels NetworkTiers::domains_of(std::size_t node) const {
  Labels labels;
  for (std::size_t i = 0; i < tiers_.size(); ++i) {
    if (!domains_[i][node].empty()) labels.emplace_back(tiers_[i].name, domains_[i][node]);
  }
  std::ranges::sort(labels);
  return labels;
}

std::optional<int> NetworkTiers::level_of(const TierName& tier) const {
  if (tier.name.empty()) {
    const auto level =
        static_cast<int>(std::ranges::upper_bound(numbers_, tier.number) - numbers_.begin());
    if (level == 0) return std::nullopt;
    // Above them all is the whole cluster, as in Volcano.
    return tier.number > numbers_.back() ? level + 1 : level;
  }
  const std::string_view name = tier.name == kCliqueLabel ? kNvLinkTier : tier.name;
  const auto found = std::ranges::find(tiers_, name, &Tier::name);
  if (found != tiers_.end()) return static_cast<int>(found - tiers_.begin()) + 1;
  if (name == "node" || name == "kubernetes.io/hostname") return 0;
  return std::nullopt;
}

std::optional<std::string> NetworkTiers::refusal(const Nearness& nearness) const {
  if (!nearness.require || level_of(*nearness.require)) return std::nullopt;
  std::vector<std::string> known;
  known.reserve(tiers_.size());
  for (std::size_t i = 0; i < tiers_.size(); ++i) {
    known.push_back(fmt::format("{} ({})", tiers_[i].name, numbers_[i]));
  }
  const auto& [name, number] = *nearness.require;
  return fmt::format("the gang must keep within one domain of network tier {}, but berth knows {}",
                     name.empty() ? fmt::format("{} or lower", number) : echo(name),
                     known.empty() ? "no tiers" : fmt::format("only {}", fmt::join(known, ", ")));
}

Closeness NetworkTiers::closeness(const Nearness& nearness) const {
  const auto below_top = [&](const std::optional<TierName>& tier) {
    const std::optional<int> level = tier ? level_of(*tier) : std::nullopt;
    return level > std::ssize(tiers_) ? std::nullopt : level;
  };
  Closeness closeness{below_top(nearness.require), below_top(nearness.prefer)};
  const bool by_number = nearness.prefer && nearness.prefer->name.empty();
  if (by_number && !tiers_.empty() && !closeness.prefer) closeness.prefer = 1;
  if (closeness.require && closeness.prefer >= closeness.require) closeness.prefer.reset();
  return closeness;
}

}  // namespace berth::kube
