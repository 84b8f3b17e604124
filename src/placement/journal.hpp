#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "berth/model/ids.hpp"

namespace berth {

/// The nodes that have lately changed, so that what is derived from the ledger can catch up when it
/// is next read, and costs nothing until then.
class Journal {
 public:
  using Mark = std::uint64_t;

  /// It remembers at least so many changes.
  explicit Journal(std::size_t length) : length_(length) {}

  void note(NodeId node) {
    if (nodes_.size() >= 2 * length_) {
      nodes_.erase(nodes_.begin(), nodes_.begin() + static_cast<std::ptrdiff_t>(length_));
      forgotten_ += length_;
    }
    nodes_.push_back(node);
  }

  Mark now() const { return forgotten_ + nodes_.size(); }
  /// Nothing if that is too long ago.
  std::optional<std::span<const NodeId>> since(Mark mark) const {
    if (mark < forgotten_) return std::nullopt;
    return std::span(nodes_).subspan(mark - forgotten_);
  }

 private:
  std::size_t length_;
  Mark forgotten_ = 0;
  std::vector<NodeId> nodes_;
};

}  // namespace berth
