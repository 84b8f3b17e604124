#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "berth/os/output_file.hpp"
#include "berth/sim/simulation.hpp"

namespace berth {

/// Writes a simulation's events as JSON Lines. The file appears whole at `commit`, or not at all.
class EventLog final : public Observer {
 public:
  explicit EventLog(const std::filesystem::path& path) : file_(path) {}

  /// Marks the lines from here on as belonging to this run, for a log that holds several.
  void begin_run(std::string_view policy, std::uint64_t seed);
  void commit() { file_.commit(); }

  void on_start(Time time, const TraceJob& job, const Placement& placement,
                const Cluster& cluster) override;
  void on_stop(Time time, const TraceJob& job, StopReason reason) override;
  void on_resize(Time time, const TraceJob& job, bool grows, const Placement& workers,
                 const Cluster& cluster) override;
  void on_drop(Time time, const TraceJob& job, std::string_view reason) override;

 private:
  void write(Time time, std::string_view event, const TraceJob& job, std::string_view details);

  OutputFile file_;
  std::string run_;
};

}  // namespace berth
