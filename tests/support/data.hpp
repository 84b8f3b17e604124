#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string_view>

namespace berth {

/// A published trace, which the repository does not hold. It is sought under $BERTH_DATA, or else
/// ../shared/data; a test skips itself when there is none.
inline std::optional<std::filesystem::path> shared_data(std::string_view relative) {
  const char* root = std::getenv("BERTH_DATA");
  auto path = std::filesystem::path(root ? root : "../shared/data") / relative;
  if (!std::filesystem::exists(path)) return std::nullopt;
  return path;
}

}  // namespace berth
