#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "berth/model/ids.hpp"
#include "berth/model/shared.hpp"

namespace berth {

/// Some of one cluster's nodes, a bit for each.
class NodeSet {
 public:
  void insert(NodeId node) {
    if (contains(node)) return;
    if (word_of(node) >= words_.size()) words_.resize(word_of(node) + 1);
    words_[word_of(node)] |= bit_of(node);
    ++size_;
  }

  bool contains(NodeId node) const {
    return word_of(node) < words_.size() && (words_[word_of(node)] & bit_of(node)) != 0;
  }
  std::size_t size() const { return size_; }

  /// Calls `visit(node)` in the cluster's order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      for (std::uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
        visit(static_cast<NodeId>(word * kBits + std::countr_zero(bits)));
      }
    }
  }

  bool operator==(const NodeSet&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const NodeSet& set) {
    return Hash::combine(std::move(hash), set.words_);
  }

 private:
  static constexpr std::size_t kBits = 64;

  static std::size_t word_of(NodeId node) { return index_of(node) / kBits; }
  static std::uint64_t bit_of(NodeId node) { return std::uint64_t{1} << (index_of(node) % kBits); }

  /// The last is never zero, so equal sets have equal words.
  std::vector<std::uint64_t> words_;
  std::size_t size_ = 0;
};

/// Of nodes that the policy finds equally good, the one whose weights sum highest is taken.
struct Preference {
  /// Never nothing.
  Shared<NodeSet> nodes{};
  /// Below zero for nodes to avoid.
  int weight = 1;

  bool operator==(const Preference&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Preference& p) {
    return Hash::combine(std::move(hash), p.nodes, p.weight);
  }
};

}  // namespace berth
