#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "berth/model/links.hpp"

namespace berth {

/// A machine that berth knows by name.
struct Machine {
  std::string_view name{};
  std::string_view summary{};
  std::shared_ptr<const LinkGraph> (*links)() = nullptr;
};

std::span<const Machine> machines();

}  // namespace berth
