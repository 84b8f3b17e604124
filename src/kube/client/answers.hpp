#pragma once

// The envelopes in which the API server sends objects. All text here must be followed by
// `kPadding` readable bytes. The views that come back lie within it, and so are too.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <simdjson.h>

#include "berth/kube/client/request.hpp"

namespace berth::kube {

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

inline simdjson::padded_string_view padded(std::string_view text) {
  return simdjson::padded_string_view(text, text.size() + kPadding);
}

/// Why the server said no. What the text does not give is left empty.
struct Status {
  int code = 0;
  std::string message{};
};

Status read_failure(std::string_view text);

struct Page {
  std::string version{};
  /// What to ask for the next page with. Empty on the last.
  std::string next{};
  std::vector<std::string_view> objects{};
};

/// Nothing unless it is a whole list.
std::optional<Page> read_page(simdjson::ondemand::parser& parser, std::string_view text);

struct WatchEvent {
  enum class Type : std::uint8_t { kChanged, kDeleted, kBookmark, kError };

  Type type = Type::kError;
  std::string_view object{};
  /// An error has none.
  std::string version{};
};

/// Nothing unless it is a whole event.
std::optional<WatchEvent> read_event(simdjson::ondemand::parser& parser, std::string_view line);

}  // namespace berth::kube
