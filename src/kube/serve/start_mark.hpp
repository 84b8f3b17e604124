#pragma once

// How any leader can tell a gang whose start was cut short from one that ran whole and then lost a
// pod. Both parts are stored formats.
//
// The annotation is written with each bind. Version 1 is "1:" and then, with commas between, the
// beginnings of the uids of the next few pods of the same start, taken in a ring. So if some are
// bound and some still wait, a bound one names one that waits.
//
// That says nothing once the pod that it names is deleted, and too much once another has taken that
// pod's place. So a leader that finds a start unfinished gives its bound pods the condition
// `kGangStarted`: false, and true when the gang is whole. The condition outweighs the annotation.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

inline constexpr std::string_view kStartMark = "berth/started-with";

/// For the pod at `index`, of two or more.
std::string start_mark(std::span<const std::string> uids, std::size_t index);

/// Whether its pods that stay say so.
bool shows_unfinished_start(const Unit& unit);

}  // namespace berth::kube
