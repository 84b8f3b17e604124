#pragma once

// The reasons of a `Verdict`. Autoscalers add nodes for the first alone.

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

inline constexpr std::string_view kUnschedulable = "Unschedulable";
inline constexpr std::string_view kOverQuota = "OverQuota";
inline constexpr std::string_view kWaitingItsTurn = "WaitingItsTurn";
inline constexpr std::string_view kWaitingForPods = "WaitingForPods";
inline constexpr std::string_view kWaitingForVolumes = "WaitingForVolumes";
inline constexpr std::string_view kWaitingForDevices = "WaitingForDevices";
inline constexpr std::string_view kPodRefused = "Refused";
inline constexpr std::string_view kBindFailed = "BindFailed";

inline constexpr std::array kReasons{kUnschedulable,  kOverQuota,         kWaitingItsTurn,
                                     kWaitingForPods, kWaitingForVolumes, kWaitingForDevices,
                                     kPodRefused,     kBindFailed};

inline constexpr std::string_view kOthersMakeWay = "other pods are making way for it";

/// Why one pod has no node.
struct Standing {
  Standing(Tracked* of, std::string_view reason, std::string message)
      : tracked(of), verdict{std::string(reason), std::move(message)} {}

  Tracked* tracked;
  Verdict verdict;
};

}  // namespace berth::kube
