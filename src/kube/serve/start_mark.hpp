#pragma once

// The annotation by which any leader can tell a gang whose start was cut short from one that ran
// whole and then lost a pod. It is written with each bind, and is a stored format.
//
// Version 1 is "1:" and then, with commas between, the beginnings of the uids of the next few pods
// of the same start, taken in a ring. So if some are bound and some still wait, a bound one names
// one that waits.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

inline constexpr std::string_view kStartMark = "berth/started-with";

/// For the pod at `index`, of two or more.
std::string start_mark(std::span<const std::string> uids, std::size_t index);

/// Whether a pod that stays was to start with one that still wants a node.
bool shows_unfinished_start(const Unit& unit);

}  // namespace berth::kube
