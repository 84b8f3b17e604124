#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::kube {

class Json;

/// Labels or annotations, packed into one string: a node has a hundred.
class LabelSet {
 public:
  using Entry = std::pair<std::string_view, std::string_view>;

  LabelSet() = default;
  /// Of a repeated key, the first counts.
  explicit LabelSet(std::vector<Entry> entries);

  std::size_t size() const { return ends_.size() / 2; }
  /// In the order of their keys.
  Entry operator[](std::size_t index) const { return {piece(2 * index), piece(2 * index + 1)}; }
  std::optional<std::string_view> find(std::string_view key) const;
  bool has(std::string_view key) const { return find(key).has_value(); }
  /// Empty if it has none.
  std::string_view value(std::string_view key) const { return find(key).value_or(""); }

  auto operator<=>(const LabelSet&) const = default;

 private:
  std::string_view piece(std::size_t index) const;

  std::string text_;
  /// Of each key and each value.
  std::vector<std::uint32_t> ends_;
};

struct Requirement {
  enum class Operator : std::uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kGreater, kLess };

  std::string key{};
  Operator op = Operator::kIn;
  std::vector<std::string> values{};

  /// `value` is that of the label, if there is one.
  bool holds(std::optional<std::string_view> value) const;
  auto operator<=>(const Requirement&) const = default;
};

/// "zone in (a, b)", "tier=gold".
std::string describe(const Requirement& requirement);

/// All of some requirements, so an empty one matches everything.
struct Selector {
  std::vector<Requirement> requirements{};

  /// The first that does not hold, or null.
  const Requirement* unmet(const LabelSet& labels) const;
  bool matches(const LabelSet& labels) const { return unmet(labels) == nullptr; }
  auto operator<=>(const Selector&) const = default;
};

/// An empty one matches nothing.
struct NodeTerm {
  Selector labels{};
  /// On the node's name.
  std::vector<Requirement> fields{};

  /// Without a name, `fields` are passed over, as Kubernetes does for volumes.
  bool matches(const LabelSet& node_labels, std::optional<std::string_view> name) const;
  auto operator<=>(const NodeTerm&) const = default;
};

/// Any one of its terms.
struct NodeSelector {
  std::vector<NodeTerm> terms{};

  bool matches(const LabelSet& labels, std::optional<std::string_view> name) const;
  auto operator<=>(const NodeSelector&) const = default;
};

/// "zone in (a, b) and tier=gold, or metadata.name=n1".
std::string describe(const NodeSelector& selector);

LabelSet read_labels(const Json& json);
/// A map of labels that must all be there, as `nodeSelector` is.
Selector read_required_labels(const Json& json);
Requirement read_requirement(const Json& json);
Selector read_selector(const Json& json);
NodeTerm read_node_term(const Json& json);
NodeSelector read_node_selector(const Json& json);

}  // namespace berth::kube
