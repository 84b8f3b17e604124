#include "berth/kube/serve/lessons.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <nlohmann/json.hpp>

namespace berth::kube {
namespace {

using Stored = nlohmann::json;

/// Half of a ConfigMap's limit.
constexpr std::size_t kMostLessonBytes = std::size_t{512} << 10;
/// No figure comes near this, and sums of such figures do not overflow.
constexpr double kLargestFigure = 1e16;

Stored stored_runs(const OrderLessons::Runs& runs) { return {runs.seconds, runs.ended}; }

Stored stored_queue(const OrderLessons::OfQueue& queue) {
  Stored classes = Stored::array();
  for (const auto& [size, octave, runs] : queue.classes) {
    classes.push_back({{"size", size}, {"limit_octave", octave}, {"runs", stored_runs(runs)}});
  }
  return {{"name", queue.name},
          {"past_use", queue.past_use},
          {"recent_wait", queue.recent_wait_seconds},
          {"limited", queue.limited_seconds},
          {"overrun", queue.overrun_seconds},
          {"classes", classes}};
}

/// Anyone who may write the ConfigMap may have put anything there.
template <class Number = double>
Number figure_in(const Stored& value, double least = -1, double most = kLargestFigure) {
  const auto figure = value.get<double>();
  if (figure < least || figure > most) throw std::out_of_range("a figure is out of range");
  return std::max(value.get<Number>(), static_cast<Number>(least < -1 ? least : 0));
}

OrderLessons::Runs runs_in(const Stored& runs) {
  return {figure_in(runs.at(0)), figure_in(runs.at(1))};
}

PolicyLessons policy_lessons_in(const Stored& stored) {
  PolicyLessons lessons{.started_gpus = figure_in(stored.at("started_gpus")),
                        .left_gpus = figure_in(stored.at("left_gpus"))};
  for (const Stored& one : stored.at("workers")) {
    berth::Request request{.gpus = figure_in<int>(one.at("gpus"), 0, kMaxGpusPerNode)};
    if (request.gpus > 0)
      request.share = {figure_in<std::int64_t>(one.at("share"), 1, kWholeGpu.real())};
    request.resources = {{figure_in<std::int64_t>(one.at("millicores"))},
                         {figure_in<std::int64_t>(one.at("memory"))}};
    lessons.workers.push_back({std::move(request), figure_in(one.at("count"))});
  }
  return lessons;
}

OrderLessons order_lessons_in(const Stored& stored) {
  OrderLessons lessons{.by_gpu = runs_in(stored.at("by_gpu")),
                       .longest = Time(figure_in<std::int64_t>(stored.at("longest_ms")))};
  for (const Stored& move : stored.value("moves", Stored::array())) {
    lessons.moves.push_back({Time(figure_in<std::int64_t>(move.at(0))), figure_in(move.at(1))});
  }
  for (const Stored& runs : stored.at("by_size")) lessons.by_size.push_back(runs_in(runs));
  const auto sizes = static_cast<double>(lessons.by_size.size());
  for (const Stored& one : stored.at("queues")) {
    OrderLessons::OfQueue& queue = lessons.queues.emplace_back(
        OrderLessons::OfQueue{one.at("name").get<std::string>(), figure_in(one.at("past_use")),
                              figure_in(one.at("recent_wait")), figure_in(one.at("limited")),
                              figure_in(one.at("overrun"))});
    for (const Stored& each : one.at("classes")) {
      queue.classes.push_back({figure_in<int>(each.at("size"), 0, sizes - 1),
                               figure_in<int>(each.at("limit_octave"), -2, 64),
                               runs_in(each.at("runs"))});
    }
  }
  return lessons;
}

}  // namespace

std::string write_lessons(const Lessons& lessons) {
  const auto& [policy, order] = lessons;
  Stored stored{{"version", kLessonsVersion},          {"workers", Stored::array()},
                {"started_gpus", policy.started_gpus}, {"left_gpus", policy.left_gpus},
                {"by_size", Stored::array()},          {"by_gpu", stored_runs(order.by_gpu)},
                {"longest_ms", order.longest.count()}, {"queues", Stored::array()}};
  for (const auto& [request, count] : policy.workers) {
    stored["workers"].push_back({{"gpus", request.gpus},
                                 {"share", request.share.count},
                                 {"millicores", request.resources.cpu.count},
                                 {"memory", request.resources.memory.count},
                                 {"count", count}});
  }
  for (const OrderLessons::Runs& runs : order.by_size)
    stored["by_size"].push_back(stored_runs(runs));

  for (const auto [made, part] : order.moves) stored["moves"].push_back({made.count(), part});

  const auto text_of = [](const Stored& value) {
    return value.dump(-1, ' ', false, Stored::error_handler_t::replace);
  };
  std::vector<OrderLessons::OfQueue> queues = order.queues;
  std::ranges::stable_sort(queues, std::greater{}, &OrderLessons::OfQueue::past_use);
  std::size_t bytes = text_of(stored).size();
  for (const OrderLessons::OfQueue& queue : queues) {
    Stored one = stored_queue(queue);
    bytes += text_of(one).size() + 1;
    if (bytes > kMostLessonBytes) break;
    stored["queues"].push_back(std::move(one));
  }
  return text_of(stored);
}

StoredLessons read_lessons(std::string_view text) {
  try {
    const Stored stored = Stored::parse(text);
    if (stored.at("version").get<double>() > kLessonsVersion) return {.is_newer = true};
    return {Lessons{policy_lessons_in(stored), order_lessons_in(stored)}};
  } catch (const Stored::exception&) {
    return {};
  } catch (const std::out_of_range&) {
    return {};
  }
}

}  // namespace berth::kube
