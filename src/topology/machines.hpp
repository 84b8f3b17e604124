#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "berth/model/links.hpp"
#include "berth/model/units.hpp"

namespace berth {

/// A machine that berth knows by name.
struct Machine {
  std::string_view name{};
  std::string_view summary{};
  /// The same object at every call.
  std::shared_ptr<const LinkGraph> (*links)() = nullptr;
  /// Empty and zero for a layout that is built with many kinds of GPU.
  std::string_view gpu_model{};
  Bytes gpu_memory{};
  /// For a rack, which a cluster has as several nodes in one NVLink domain: the machine of each.
  std::string_view tray{};
};

std::span<const Machine> machines();

}  // namespace berth
