#include "berth/live/log.hpp"

#include <array>
#include <memory>
#include <string>

#include <nlohmann/json.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace berth::live {
namespace {

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels.at(static_cast<std::size_t>(level));
}

spdlog::logger& logger() {
  static spdlog::logger only = [] {
    spdlog::logger made("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})",
                     spdlog::pattern_time_type::utc);
    return made;
  }();
  return only;
}

/// Bytes that are not UTF-8 become U+FFFD, and a number that is not finite becomes null.
std::string as_json(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

void set_log_level(Level level) { logger().set_level(to_spdlog(level)); }

void log(Level level, std::string_view message, std::initializer_list<Field> fields) {
  if (!logger().should_log(to_spdlog(level))) return;
  std::string members = R"("message":)" + as_json(message);
  for (const auto& [name, value] : fields) {
    members += ',' + as_json(name) + ':';
    members += std::visit([](auto held) { return as_json(held); }, value);
  }
  logger().log(to_spdlog(level), spdlog::string_view_t(members));
}

}  // namespace berth::live
