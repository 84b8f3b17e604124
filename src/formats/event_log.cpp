#include "berth/formats/event_log.hpp"

#include <array>
#include <iterator>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace berth {
namespace {

std::string quote(std::string_view text) { return nlohmann::json(text).dump(); }

std::string list_workers(const Placement& placement, const Cluster& cluster) {
  std::string workers = R"("workers":[)";
  for (const Seat& seat : placement) {
    fmt::format_to(std::back_inserter(workers), R"({{"node":{},"gpus":[{}]}},)",
                   quote(cluster[seat.node].name), fmt::join(seat.gpus, ","));
  }
  workers.back() = ']';
  return workers;
}

}  // namespace

void EventLog::begin_run(std::string_view policy, std::uint64_t seed) {
  run_ = fmt::format(R"(,"policy":{},"seed":{})", quote(policy), seed);
}

void EventLog::on_start(Time time, const TraceJob& job, const Placement& placement,
                        const Cluster& cluster) {
  write(time, "start", job, list_workers(placement, cluster));
}

void EventLog::on_resize(Time time, const TraceJob& job, bool grows, const Placement& workers,
                         const Cluster& cluster) {
  write(time, grows ? "grow" : "shrink", job, list_workers(workers, cluster));
}

void EventLog::on_stop(Time time, const TraceJob& job, StopReason reason) {
  static constexpr std::array kReasons{R"("reason":"finished")", R"("reason":"preempted")",
                                       R"("reason":"moved")"};
  write(time, "stop", job, kReasons[static_cast<std::size_t>(reason)]);
}

void EventLog::on_drop(Time time, const TraceJob& job, std::string_view reason) {
  write(time, "drop", job, R"("reason":)" + quote(reason));
}

void EventLog::write(Time time, std::string_view event, const TraceJob& job,
                     std::string_view details) {
  file_.write(fmt::format(R"({{"time":{},"event":"{}","job":{},{}{}}})"
                          "\n",
                          in_seconds(time), event, quote(job.name), details, run_));
}

}  // namespace berth
