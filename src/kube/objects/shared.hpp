#pragma once

#include <map>
#include <memory>
#include <utility>

namespace berth::kube {

/// Never null in an object that has been read. Those from one `Pool` are equal just when their
/// addresses are, so whoever holds one can keep what was worked out from it by its address.
template <class T>
using Shared = std::shared_ptr<const T>;

/// Keeps one copy of each value for as long as anything holds it. The values may outlive the pool,
/// but must be let go on its thread.
template <class T>
class Pool {
 public:
  Shared<T> share(T value) {
    if (const auto known = held_->find(&value); known != held_->end()) return known->second.lock();
    const auto kept = std::make_shared<Kept>(std::move(value), held_);
    Shared<T> shared(kept, &kept->value);
    kept->place = held_->emplace(shared.get(), shared).first;
    return shared;
  }

 private:
  struct ByValue {
    bool operator()(const T* a, const T* b) const { return *a < *b; }
  };
  using Held = std::map<const T*, std::weak_ptr<const T>, ByValue>;

  struct Kept {
    Kept(T kept, std::shared_ptr<Held> in) : value(std::move(kept)), held(std::move(in)) {}
    Kept(const Kept&) = delete;
    Kept& operator=(const Kept&) = delete;
    ~Kept() {
      if (place != held->end()) held->erase(place);
    }

    T value;
    std::shared_ptr<Held> held;
    Held::iterator place = held->end();
  };

  std::shared_ptr<Held> held_ = std::make_shared<Held>();
};

}  // namespace berth::kube
