#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace berth {

/// A value that never changes, or nothing. It is hashed once, so that copying and hashing cost the
/// same whatever its size, as does comparing, unless two equal values were made apart.
template <class T>
class Shared {
 public:
  Shared() = default;
  /// Defined, in shared.cpp, for `NodeSet`, `Rules`, `DeviceTable` and `DeviceOrder`.
  explicit Shared(T value);

  explicit operator bool() const { return box_ != nullptr; }
  const T& operator*() const { return box_->value; }
  const T* operator->() const { return &box_->value; }

  bool operator==(const Shared& other) const {
    return box_ == other.box_ || (box_ && other.box_ && *box_ == *other.box_);
  }

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Shared& shared) {
    return shared ? Hash::combine(std::move(hash), shared.box_->hash) : std::move(hash);
  }

 private:
  struct Box {
    std::size_t hash;
    T value;

    bool operator==(const Box&) const = default;
  };

  std::shared_ptr<const Box> box_;
};

}  // namespace berth
