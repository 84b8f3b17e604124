#include "berth/kube/objects/labels.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "berth/kube/objects/json.hpp"
#include "berth/kube/objects/quantity.hpp"

namespace berth::kube {

LabelSet::LabelSet(std::vector<Entry> entries) {
  // The API server sends them sorted.
  if (!std::ranges::is_sorted(entries)) std::ranges::stable_sort(entries, {}, &Entry::first);
  entries.erase(std::ranges::unique(entries, {}, &Entry::first).begin(), entries.end());
  std::size_t bytes = 0;
  for (const auto& [key, value] : entries) bytes += key.size() + value.size();
  text_.reserve(bytes);
  ends_.reserve(2 * entries.size());
  for (const auto& [key, value] : entries) {
    ends_.push_back(static_cast<std::uint32_t>(text_.append(key).size()));
    ends_.push_back(static_cast<std::uint32_t>(text_.append(value).size()));
  }
}

std::string_view LabelSet::piece(std::size_t index) const {
  const std::size_t start = index == 0 ? 0 : ends_[index - 1];
  return std::string_view(text_).substr(start, ends_[index] - start);
}

std::optional<std::string_view> LabelSet::find(std::string_view key) const {
  for (std::size_t low = 0, high = size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    const int order = piece(2 * middle).compare(key);
    if (order == 0) return piece(2 * middle + 1);
    order < 0 ? low = middle + 1 : high = middle;
  }
  return std::nullopt;
}

bool Requirement::holds(std::optional<std::string_view> value) const {
  using enum Operator;
  if (op == kExists || op == kDoesNotExist) return value.has_value() == (op == kExists);
  if (op == kIn || op == kNotIn) {
    return (value && std::ranges::find(values, *value) != values.end()) == (op == kIn);
  }
  if (!value || values.size() != 1) return false;
  const auto number = to_integer(*value);
  const auto bound = to_integer(values[0]);
  return number && bound && (op == kGreater ? *number > *bound : *number < *bound);
}

std::string describe(const Requirement& requirement) {
  using enum Requirement::Operator;
  const auto& [key, op, values] = requirement;
  const std::string listed = fmt::to_string(fmt::join(values, ", "));
  if (op == kExists) return "a label " + key;
  if (op == kDoesNotExist) return "no label " + key;
  if (op == kGreater || op == kLess) {
    return fmt::format("{} {} {}", key, op == kLess ? "below" : "above", listed);
  }
  if (values.size() == 1) return fmt::format("{}{}{}", key, op == kIn ? "=" : "!=", listed);
  return fmt::format("{} {} ({})", key, op == kIn ? "in" : "not in", listed);
}

const Requirement* Selector::unmet(const LabelSet& labels) const {
  for (const Requirement& requirement : requirements) {
    if (!requirement.holds(labels.find(requirement.key))) return &requirement;
  }
  return nullptr;
}

bool NodeTerm::matches(const LabelSet& node_labels, std::optional<std::string_view> name) const {
  if (labels.requirements.empty() && fields.empty()) return false;
  const auto holds = [&](const Requirement& field) { return field.holds(name); };
  return labels.matches(node_labels) && (!name || std::ranges::all_of(fields, holds));
}

bool NodeSelector::matches(const LabelSet& labels, std::optional<std::string_view> name) const {
  return std::ranges::any_of(terms, [&](const NodeTerm& one) { return one.matches(labels, name); });
}

std::string describe(const NodeSelector& selector) {
  std::vector<std::string> terms;
  for (const NodeTerm& term : selector.terms) {
    std::vector<std::string> parts;
    parts.reserve(term.labels.requirements.size() + term.fields.size());
    for (const Requirement& label : term.labels.requirements) parts.push_back(describe(label));
    for (const Requirement& field : term.fields) parts.push_back(describe(field));
    if (!parts.empty()) terms.push_back(fmt::to_string(fmt::join(parts, " and ")));
  }
  return terms.empty() ? "only empty terms, which match no node"
                       : fmt::to_string(fmt::join(terms, ", or "));
}

LabelSet read_labels(const Json& json) {
  std::vector<LabelSet::Entry> entries;
  json.fields(
      [&](std::string_view key, const Json& value) { entries.emplace_back(key, value.text()); });
  return LabelSet(std::move(entries));
}

Selector read_required_labels(const Json& json) {
  using enum Requirement::Operator;
  Selector selector;
  json.fields([&](std::string_view key, const Json& value) {
    selector.requirements.push_back({std::string(key), kIn, {std::string(value.text())}});
  });
  std::ranges::sort(selector.requirements);
  return selector;
}

Requirement read_requirement(const Json& json) {
  using enum Requirement::Operator;
  Requirement requirement;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "key") requirement.key = value.text();
    if (key == "values") requirement.values = value.texts();
    if (key != "operator") return;
    requirement.op = value.one_of<Requirement::Operator>({{"In", kIn},
                                                          {"NotIn", kNotIn},
                                                          {"Exists", kExists},
                                                          {"DoesNotExist", kDoesNotExist},
                                                          {"Gt", kGreater},
                                                          {"Lt", kLess}});
  });
  return requirement;
}

Selector read_selector(const Json& json) {
  Selector selector;
  const auto add = [&](const std::vector<Requirement>& more) {
    selector.requirements.insert(selector.requirements.end(), more.begin(), more.end());
  };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "matchLabels") add(read_required_labels(value).requirements);
    if (key == "matchExpressions") add(value.list(read_requirement));
  });
  std::ranges::sort(selector.requirements);
  return selector;
}

NodeTerm read_node_term(const Json& json) {
  NodeTerm term;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "matchExpressions") {
      term.labels.requirements = value.list(read_requirement);
    } else if (key == "matchFields") {
      term.fields = value.list(read_requirement);
      const auto is_name = [](const Requirement& field) { return field.key == "metadata.name"; };
      if (!std::ranges::all_of(term.fields, is_name)) value.note("can match only metadata.name");
    } else {
      value.note_unimplemented();
    }
  });
  return term;
}

NodeSelector read_node_selector(const Json& json) {
  NodeSelector selector;
  json.field("nodeSelectorTerms",
             [&](const Json& terms) { selector.terms = terms.list(read_node_term); });
  return selector;
}

}  // namespace berth::kube
