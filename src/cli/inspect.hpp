#pragma once

#include <string>
#include <vector>

#include "berth/live/window.hpp"

namespace berth {

/// The flags of `berth inspect`, as typed. One that is empty was not given.
struct InspectFlags {
  std::string cluster{};
  std::string kubeconfig{};
  std::string pool{};
  std::string gpu_resource{};
  std::vector<std::string> tiers{};
  std::string goal{};
  std::string report{};
  bool json = false;
};

/// Returns what goes to stdout. Throws `InputError` for whatever the user can mend.
std::string run_inspect(const InspectFlags& flags);

/// The same report, for `berth serve` to show.
live::Window::View draw_inspection(const Snapshot& snapshot);

}  // namespace berth
