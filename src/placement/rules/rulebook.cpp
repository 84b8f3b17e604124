#include "berth/placement/rules/rulebook.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "berth/placement/rules/terms.hpp"

namespace berth {
namespace {

/// Stands for a port's users on whatever address. No address is written so.
constexpr std::string_view kAnyAddress = "*";

using Label = std::pair<std::string_view, std::string_view>;
/// Every worker is filed under this, as is a selector that requires no one label.
constexpr Label kEveryone{};

/// Every worker that the selector matches has just one of these.
std::vector<Label> labels_required_by(const Selector& selector) {
  const auto test = std::ranges::find_if(
      selector.tests, [](const LabelTest& it) { return !it.negated && !it.values.empty(); });
  if (test == selector.tests.end()) return {kEveryone};
  std::vector<Label> labels;
  for (const std::string& value : test->values) {
    const Label label(test->key, value);
    if (std::ranges::count(labels, label) == 0) labels.push_back(label);
  }
  return labels;
}

}  // namespace

class Rulebook::Pages {
 public:
  explicit Pages(const Inventory& inventory)
      : cluster_(inventory.cluster()), inventory_(inventory) {}

  const Ask& ask(const Ask& plain, const Request& request, const Shared<NodeSet>& nodes) {
    const std::vector<Preference>& preferred = request.constraint.preferred;
    const auto [entry, is_new] =
        terms_.try_emplace({nodes, preferred, request.rules, request.devices});
    Terms& terms = entry->second;
    if (is_new) {
      terms = {nodes, preferred, request.rules, request.devices, &inventory_};
      if (terms.rules) compile(terms);
    }
    Ask& ask = asks_.try_emplace({plain.id, &terms}, plain).first->second;
    ask.terms = &terms;
    return ask;
  }

 private:
  enum class Purpose : std::uint8_t {
    kAffinity,
    kAntiAffinity,
    kSpread,
    kLeaning,
    /// Its tally counts the workers that shun those selected, who are banned from their domains.
    kShunned,
  };

  /// A tally, and which workers it concerns.
  struct Watch {
    std::span<const Selector> selectors{};
    Purpose purpose{};
    Tally tally{};

    void consider(Terms& terms) {
      const Identity& worker = terms.rules->identity;
      if (!std::ranges::all_of(selectors, [&](const Selector& it) { return it.matches(worker); }))
        return;
      if (purpose == Purpose::kShunned) {
        terms.bans.push_back({&tally, Obstacle::kShunned});
      } else if (purpose != Purpose::kSpread ||
                 (!worker.terminating && !selectors.front().tests.empty())) {
        terms.join(tally);
      }
    }
  };

  /// Those that a label could bring together.
  struct Shelf {
    std::vector<Terms*> workers;
    std::vector<Watch*> watches;
  };

  void compile(Terms& terms) {
    const Rules& rules = *terms.rules;
    file(terms, kEveryone);
    for (const auto& [key, value] : rules.identity.labels) file(terms, {key, value});
    for (const HostPort& port : rules.ports) add_port(terms, port);
    for (const auto& [selector, key] : rules.anti_affinity) {
      const Partition& domains = partition(key);
      terms.bans.push_back(
          {&tally({selector}, Purpose::kAntiAffinity, domains, domains), Obstacle::kAntiAffinity});
      terms.join(tally({selector}, Purpose::kShunned, domains, domains));
    }
    add_affinity(terms);
    for (const TopologySpread& spread : rules.spreads) add_spread(terms, spread);
    for (const auto& [among, weight] : rules.leanings) {
      const Partition& domains = partition(among.topology_key);
      terms.pulls.push_back(
          {&tally({among.selector}, Purpose::kLeaning, domains, domains), weight});
    }
  }

  void file(Terms& terms, Label label) {
    Shelf& shelf = shelves_[label];
    shelf.workers.push_back(&terms);
    for (Watch* watch : shelf.watches) watch->consider(terms);
  }

  void add_port(Terms& terms, HostPort port) {
    if (port.number == 0) return;
    if (single_nodes_.domain_of.empty()) {
      single_nodes_.domain_of.resize(cluster_.nodes.size());
      std::iota(single_nodes_.domain_of.begin(), single_nodes_.domain_of.end(), 0);
      single_nodes_.domains = static_cast<int>(cluster_.nodes.size());
    }
    if (port.protocol.empty()) port.protocol = "TCP";
    if (port.address == "0.0.0.0") port.address.clear();
    const auto users = [&](std::string_view address) -> Tally& {
      const HostPort key{port.number, port.protocol, std::string(address)};
      return ports_.try_emplace(key, Tally{&single_nodes_, &single_nodes_}).first->second;
    };
    terms.join(users(kAnyAddress));
    terms.join(users(port.address));
    if (port.address.empty()) {
      terms.bans.push_back({&users(kAnyAddress), Obstacle::kPort});
    } else {
      terms.bans.push_back({&users(port.address), Obstacle::kPort});
      terms.bans.push_back({&users(""), Obstacle::kPort});
    }
  }

  void add_affinity(Terms& terms) {
    const Rules& rules = *terms.rules;
    std::vector<Selector> selectors;
    selectors.reserve(rules.affinity.size());
    for (const Neighbours& each : rules.affinity) selectors.push_back(each.selector);
    terms.is_own_partner = std::ranges::all_of(
        selectors, [&](const Selector& selector) { return selector.matches(rules.identity); });
    for (const Neighbours& each : rules.affinity) {
      const Partition& domains = partition(each.topology_key);
      terms.partners.push_back(&tally(selectors, Purpose::kAffinity, domains, domains));
    }
  }

  void add_spread(Terms& terms, const TopologySpread& spread) {
    std::vector<const Partition*> keys;
    for (const TopologySpread& each : terms.rules->spreads) {
      keys.push_back(&partition(each.among.topology_key));
    }
    const auto& [selector, key] = spread.among;
    const Partition& domains = partition(key);
    const Partition& counted = narrowed(domains, spread.eligible, keys);
    const int itself = selector.matches(terms.rules->identity) ? 1 : 0;
    terms.skews.push_back({&tally({selector}, Purpose::kSpread, domains, counted),
                           spread.max_skew - itself, std::max(spread.min_domains, 1)});
  }

  Tally& tally(const std::vector<Selector>& selectors, Purpose purpose, const Partition& domains,
               const Partition& counted) {
    const auto [entry, is_new] = watches_.try_emplace({selectors, purpose, &counted});
    Watch& watch = entry->second;
    if (!is_new) return watch.tally;
    const bool attracts = purpose == Purpose::kAffinity || purpose == Purpose::kSpread;
    watch = {std::get<0>(entry->first), purpose, {&domains, &counted, attracts}};
    for (const Label& label : labels_required_by(watch.selectors.front())) {
      Shelf& shelf = shelves_[label];
      shelf.watches.push_back(&watch);
      for (Terms* terms : shelf.workers) watch.consider(*terms);
    }
    return watch.tally;
  }

  const Partition& partition(const std::string& key) {
    const auto [entry, is_new] = partitions_.try_emplace(key);
    Partition& partition = entry->second;
    if (!is_new) return partition;
    absl::flat_hash_map<std::string_view, int> domains;
    for (const Node& node : cluster_.nodes) {
      // An empty value is a value like any other.
      const auto label = std::ranges::find(node.labels, key, &Labels::value_type::first);
      partition.domain_of.add(
          label == node.labels.end()
              ? Partition::kOutside
              : domains.try_emplace(label->second, static_cast<int>(domains.size())).first->second);
    }
    partition.domains = static_cast<int>(domains.size());
    return partition;
  }

  /// `whole`, but only of the nodes that are eligible and have all the keys.
  const Partition& narrowed(const Partition& whole, const Shared<NodeSet>& eligible,
                            const std::vector<const Partition*>& keys) {
    const auto [entry, is_new] = narrowed_.try_emplace({&whole, eligible, keys});
    Partition& part = entry->second;
    if (!is_new) return part;
    absl::flat_hash_set<int> domains;
    for (const NodeId node : whole.domain_of.ids()) {
      const auto has = [node](const Partition* key) {
        return key->domain_of[node] != Partition::kOutside;
      };
      const bool counts = (!eligible || eligible->contains(node)) && std::ranges::all_of(keys, has);
      part.domain_of.add(counts ? whole.domain_of[node] : Partition::kOutside);
      if (counts) domains.insert(whole.domain_of[node]);
    }
    part.domains = static_cast<int>(domains.size());
    return part;
  }

  const Cluster& cluster_;
  const Inventory& inventory_;
  absl::node_hash_map<
      std::tuple<Shared<NodeSet>, std::vector<Preference>, Shared<Rules>, Shared<DeviceOrder>>,
      Terms>
      terms_;
  absl::node_hash_map<std::pair<AskId, const Terms*>, Ask> asks_;
  absl::node_hash_map<std::tuple<std::vector<Selector>, Purpose, const Partition*>, Watch> watches_;
  absl::node_hash_map<HostPort, Tally> ports_;
  /// Its labels lie in the keys of `terms_` and `watches_`.
  absl::flat_hash_map<Label, Shelf> shelves_;
  absl::node_hash_map<std::string, Partition> partitions_;
  absl::node_hash_map<std::tuple<const Partition*, Shared<NodeSet>, std::vector<const Partition*>>,
                      Partition>
      narrowed_;
  Partition single_nodes_;
};

Rulebook::Rulebook(const Inventory& inventory) : pages_(std::make_unique<Pages>(inventory)) {}

Rulebook::~Rulebook() = default;

const Ask& Rulebook::ask(const Ask& plain, const Request& request, const Shared<NodeSet>& nodes) {
  return pages_->ask(plain, request, nodes);
}

}  // namespace berth
