#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "berth/kube/objects/labels.hpp"

namespace berth::kube {

/// Numbered things that each select some nodes, filed by a label that those nodes must have. With a
/// local volume on every node, trying each on each node would cost the square of the cluster.
class LabelIndex {
 public:
  /// Numbers must not fall. One may have several selectors, which must outlive the index.
  void add(std::size_t number, const Selector& selector) {
    for (const Requirement& requirement : selector.requirements) {
      if (requirement.op != Requirement::Operator::kIn) continue;
      for (const std::string& value : requirement.values)
        filed_[requirement.key][value].push_back(number);
      return;
    }
    add(number);
  }
  /// One that may select any node.
  void add(std::size_t number) { unfiled_.push_back(number); }

  /// The lowest number that passes `test`, of those that may select a node with these labels.
  template <class Test>
  std::optional<std::size_t> first(const LabelSet& labels, const Test& test) const {
    std::optional<std::size_t> best;
    const auto search = [&](const std::vector<std::size_t>& numbers) {
      for (const std::size_t number : numbers) {
        if (best && *best <= number) return;
        if (test(number)) best = number;
      }
    };
    search(unfiled_);
    for (const auto& [key, by_value] : filed_) {
      const auto numbers = by_value.find(labels.value(key));
      if (numbers != by_value.end()) search(numbers->second);
    }
    return best;
  }

 private:
  std::map<std::string_view, std::map<std::string_view, std::vector<std::size_t>>> filed_;
  std::vector<std::size_t> unfiled_;
};

}  // namespace berth::kube
