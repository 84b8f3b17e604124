#pragma once

#include <optional>

#include "berth/kube/client/config.hpp"
#include "berth/kube/serve/settings.hpp"
#include "berth/live/vitals.hpp"
#include "berth/live/window.hpp"

namespace berth::kube {

/// Schedules pods until the descriptor `stop` is readable, and then finishes the starts that it has
/// begun, saves what it has learnt and hands over the lease. It outlasts any failure of the server.
/// A dry run returns what it found.
std::optional<live::Trial> serve(const Config& config, const Settings& settings,
                                 live::Vitals& vitals, live::Window& window, int stop);

}  // namespace berth::kube
