#pragma once

// The log of a live driver: a JSON object a line, on stderr.

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <variant>

namespace berth::live {

enum class Level : std::uint8_t { kDebug, kInfo, kWarning, kError };

using Field = std::pair<std::string_view, std::variant<std::string_view, std::int64_t, double>>;

/// Lines below this level are left out. It is `kInfo` at first.
void set_log_level(Level level);

/// `message` is the same words every time, so that it can be searched for. What varies goes in
/// `fields`, whose text may be any bytes.
void log(Level level, std::string_view message, std::initializer_list<Field> fields = {});

}  // namespace berth::live
