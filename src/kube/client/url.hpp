#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth::kube {

struct Url {
  /// In lower case. "https" if none was written.
  std::string scheme{};
  /// IPv6 is in brackets.
  std::string host{};
  /// The scheme's own if none was written.
  std::string port{};
  /// With no slash at its end.
  std::string path{};
  bool has_user = false;

  bool is_loopback() const;
};

std::optional<Url> parse_url(const std::string& text);

/// `text` as one value of a query, or one part of a path.
std::string url_escaped(std::string_view text);

}  // namespace berth::kube
