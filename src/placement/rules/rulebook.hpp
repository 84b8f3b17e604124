#pragma once

#include <memory>

#include "berth/placement/devices/inventory.hpp"

namespace berth {

/// Compiles requests' rules into `Terms`, and matches each worker with each selector, once,
/// whichever of the two comes first. It keeps all that it has compiled for as long as it lives.
class Rulebook {
 public:
  /// `inventory` must outlive the rulebook.
  explicit Rulebook(const Inventory& inventory);
  ~Rulebook();

  /// `plain`, which is the catalog's ask for `request`, with the terms of the request. Equal
  /// requests give the same `Ask`. `nodes` is its node set, unless pools stand for that.
  const Ask& ask(const Ask& plain, const Request& request, const Shared<NodeSet>& nodes);

 private:
  class Pages;

  std::unique_ptr<Pages> pages_;
};

}  // namespace berth
