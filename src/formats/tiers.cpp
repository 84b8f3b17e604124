#include "berth/formats/tiers.hpp"

#include <algorithm>
#include <array>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"

namespace berth {
namespace {

/// Real networks have three or four, and every node carries a label for each.
constexpr std::size_t kMaxTiers = 16;

/// Headings that are tiers unasked, the narrowest first.
constexpr std::array<std::string_view, 5> kUsualTiers{kNvLinkTier, "rack", "leaf", "spine",
                                                      "superspine"};

/// Gigabits are refused, not converted: a NIC's figure is for one direction and may serve two GPUs.
double to_bandwidth(std::string_view text) {
  if (text.ends_with("GB/s")) text.remove_suffix(4);
  double bandwidth = 0;
  if (absl::SimpleAtod(to_absl(text), &bandwidth) && bandwidth > 0 && bandwidth <= kMaxBandwidth) {
    return bandwidth;
  }
  throw BadValue(
      "has no valid bandwidth; give the GB/s of each GPU in both directions together, such as 100 "
      "for a 400 Gb/s NIC");
}

struct TierHeading {
  std::string name;
  /// Among the usual ones. Nothing for a heading such as "tier:pod".
  std::optional<std::size_t> rank{};
};

std::optional<TierHeading> to_tier_heading(std::string_view heading) {
  heading = trimmed(take_until(heading, '@'));
  if (std::string_view name = heading;
      is_one_of(trimmed(take_until(name, ':')), "tier") && !name.empty()) {
    return TierHeading{absl::AsciiStrToLower(to_absl(trimmed(name)))};
  }
  const std::string key = squashed(heading);
  for (std::size_t rank = 0; rank < kUsualTiers.size(); ++rank) {
    std::string_view rest = key;
    if (take(rest, kUsualTiers.at(rank)) &&
        (rest.empty() || is_one_of(rest, "domain switch id name"))) {
      return TierHeading{std::string(kUsualTiers.at(rank)), rank};
    }
  }
  return std::nullopt;
}

void find_listed_tiers(Sheet& sheet) {
  sheet.tiers = sheet.table->tiers;
  for (const Tier& tier : sheet.tiers) {
    const auto column = std::ranges::find_if(sheet.others, [&](std::size_t index) {
      const Heading& heading = sheet.table->headings[index];
      return heading.kind == Heading::Kind::kKey && squashed(heading.text) == squashed(tier.name);
    });
    sheet.domains.push_back(column == sheet.others.end() ? std::nullopt
                                                         : std::optional(Column{*column}));
  }
}

/// A slip for a usual tier that the sheet lacks would leave the cluster without it.
void refuse_slip(const Sheet& sheet, std::size_t column) {
  const Location where = sheet.heading(column);
  const std::string key = squashed(where.field.substr(0, where.field.find_first_of("@(")));
  if (key.starts_with("rank")) return;  // A word of its own.
  for (const std::string_view tier : kUsualTiers) {
    if (std::ranges::count(sheet.tiers, tier, &Tier::name) > 0) continue;
    for (const char* form : {"{}", "{}domain", "{}switch", "tier{}"}) {
      if (!near_miss(key, {fmt::format(fmt::runtime(form), tier)})) continue;
      refuse(where, fmt::format("unknown name; did you mean {0}, or {0}@100 with its GB/s?", tier));
    }
  }
}

void find_headed_tiers(Sheet& sheet) {
  std::vector<std::pair<TierHeading, std::size_t>> found;
  std::vector<std::size_t> unknown;
  for (const std::size_t column : sheet.others) {
    const Heading& heading = sheet.table->headings[column];
    if (heading.kind == Heading::Kind::kResource) continue;
    if (auto tier = to_tier_heading(heading.text)) {
      found.emplace_back(std::move(*tier), column);
    } else {
      unknown.push_back(column);
    }
  }
  const auto rank = [](const auto& entry) { return entry.first.rank; };
  if (std::ranges::count(found, std::optional<std::size_t>(), rank) == 0) {
    std::ranges::stable_sort(found, {}, rank);
  }
  for (const auto& [heading, column] : found) {
    const Location where = sheet.heading(column);
    try {
      std::string_view text = where.field;
      add_tier(sheet.tiers, heading.name);
      sheet.tiers.back().bandwidth = take_bandwidth(text);
    } catch (const BadValue& problem) {
      refuse(where, problem.what());
    }
    sheet.domains.emplace_back(Column{column});
  }
  for (const std::size_t column : unknown) refuse_slip(sheet, column);
}

std::string domain_in_words(const Node& node, const Tier& tier) {
  const std::string_view domain = node.label(tier.name);
  return domain.empty() ? "no " + tier.name : fmt::format("{} {}", tier.name, echo(domain));
}

}  // namespace

void add_tier(std::vector<Tier>& tiers, std::string_view name) {
  const std::string key = squashed(name);
  if (key.empty() || is_digit(key[0]) || !is_plain_name(name) ||
      name.find_first_of("=|,;@") != std::string_view::npos) {
    throw BadValue("is no name for a tier; start with a letter, and leave out = | , ; and @");
  }
  if (is_one_of(key, "cluster any none null na resources") || meaning_of(key, Subject::kNodes)) {
    throw BadValue("has another meaning; give the tier a name such as leaf or spine");
  }
  if (std::ranges::count(tiers, key, [](const Tier& tier) { return squashed(tier.name); }) > 0) {
    throw BadValue("is a tier already; give each tier once");
  }
  if (tiers.size() == kMaxTiers) {
    throw BadValue(fmt::format("is over the limit of {} tiers; remove some", kMaxTiers));
  }
  tiers.push_back({key == kNvLinkTier ? key : std::string(name)});
}

std::optional<double> take_bandwidth(std::string_view& text) {
  const std::size_t at = text.find('@');
  if (at == std::string_view::npos) return std::nullopt;
  const double bandwidth = to_bandwidth(trimmed(text.substr(at + 1)));
  text = trimmed(text.substr(0, at));
  return bandwidth;
}

std::vector<Tier> read_tier_list(const YamlEntry& list) {
  if (list.value->kind != YamlValue::Kind::kList) {
    refuse(list.where, "is not a list; write it as [leaf, spine], the narrowest first");
  }
  std::vector<Tier> tiers;
  for (const YamlValue* item : list.value->items) {
    const YamlEntry entry{{list.where.file, item->line, list.where.field}, item};
    if (item->kind == YamlValue::Kind::kScalar) {
      entry.read([&](std::string_view text) {
        const std::optional<double> bandwidth = take_bandwidth(text);
        add_tier(tiers, text);
        tiers.back().bandwidth = bandwidth;
      });
      continue;
    }
    const YamlMap keys(entry.map("{name: leaf, bandwidth: 100}"), {"name", "bandwidth"});
    const std::optional<YamlEntry> name = keys["name"];
    if (!name) refuse(entry.where, "a tier has no name; give it one");
    name->read([&](std::string_view text) { add_tier(tiers, text); });
    keys.read("bandwidth", tiers.back().bandwidth, to_bandwidth);
  }
  return tiers;
}

bool is_tier_heading(std::string_view heading) { return to_tier_heading(heading).has_value(); }

void find_tiers(Sheet& sheet) {
  (sheet.table->tiers.empty() ? find_headed_tiers : find_listed_tiers)(sheet);
  for (const std::optional<Column>& column : sheet.domains) {
    if (column) std::erase(sheet.others, column->index);
  }
}

std::string ignored_as_tiers(const Sheet& sheet) {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> names;
  for (const std::size_t column : sheet.others) {
    const auto is_this = [&](const auto& used) { return used && used->index == column; };
    const std::string_view heading = sheet.heading(column).field;
    if (heading.empty() || std::ranges::any_of(sheet.resources, is_this)) continue;
    if (names.size() == kMostNamed) {
      names.emplace_back("...");
      break;
    }
    names.push_back(echo(heading));
  }
  if (names.empty()) return "";
  return fmt::format(
      ". {} has columns that were ignored: {}; head a tier's as leaf, leaf@100 or tier:pod",
      sheet.table->file, fmt::join(names, ", "));
}

bool add_label(Node& node, std::string_view key, std::string_view value) {
  const auto place = std::ranges::lower_bound(node.labels, key, {}, &Labels::value_type::first);
  if (place != node.labels.end() && place->first == key) return place->second == value;
  node.labels.emplace(place, key, value);
  return true;
}

void check_nesting(const Cluster& cluster, std::string_view file,
                   std::span<const std::uint32_t> lines) {
  for (auto tier = cluster.tiers.begin(); tier != cluster.tiers.end(); ++tier) {
    absl::flat_hash_map<absl::string_view, std::size_t> first_nodes;
    for (std::size_t i = 0; i < cluster.nodes.size(); ++i) {
      const Node& node = cluster.nodes[i];
      const std::string_view domain = node.label(tier->name);
      if (domain.empty()) continue;
      const std::size_t first = first_nodes.try_emplace(to_absl(domain), i).first->second;
      const auto wider = std::find_if(tier + 1, cluster.tiers.end(), [&](const Tier& other) {
        return node.label(other.name) != cluster.nodes[first].label(other.name);
      });
      if (wider == cluster.tiers.end()) continue;
      refuse({file, lines[i], tier->name},
             fmt::format("the domains do not nest: {} is in {} here, but in {} on line {}; give "
                         "each {} its own name and one {}, or list the tiers narrowest first",
                         echo(domain), domain_in_words(node, *wider),
                         domain_in_words(cluster.nodes[first], *wider), lines[first], tier->name,
                         wider->name));
    }
  }
}

void imply_nvlink_bandwidth(Cluster& cluster) {
  const auto tier = std::ranges::find(cluster.tiers, kNvLinkTier, &Tier::name);
  if (tier == cluster.tiers.end() || tier->bandwidth) return;
  std::optional<double> least;
  for (const Node& node : cluster.nodes) {
    if (node.gpus == 0 || node.label(kNvLinkTier).empty()) continue;
    if (node.gpus == 1 || !node.links || !node.links->switched) return;
    least = std::min(least.value_or(kMaxBandwidth), node.links->link(0, 1).bandwidth);
  }
  if (least > 0) tier->bandwidth = least;
}

}  // namespace berth
