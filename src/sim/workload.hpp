#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/model/demand.hpp"

namespace berth {

/// Limits of one simulation, well above any published trace.
inline constexpr std::size_t kMaxNodes = 1'000'000;
inline constexpr std::size_t kMaxJobs = 20'000'000;
inline constexpr int kMaxWorkersPerJob = 100'000;

/// A job as it really went, future included. The engine cannot name this type.
struct TraceJob {
  std::string name{};
  /// Its position in `Workload::demands`.
  std::uint32_t demand = 0;
  /// Higher goes first.
  std::int32_t priority = 0;
  Time submit{};
  /// Without one the job never ends.
  std::optional<Time> duration{};
};

struct Workload {
  /// Each distinct demand once.
  std::vector<Demand> demands{};
  /// By submit time; jobs submitted together keep their file's order.
  std::vector<TraceJob> jobs{};
};

}  // namespace berth
