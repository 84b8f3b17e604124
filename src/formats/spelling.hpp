#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// In lower case and without spaces or punctuation, so that "GPU Model" equals "gpu_model".
std::string squashed(std::string_view name);

/// The one of `names` that `word` is most likely a slip for.
std::optional<std::string_view> near_miss(std::string_view word,
                                          const std::vector<std::string_view>& names);

/// "did you mean gpus?", or else "use one of: ...".
std::string suggest(std::string_view word, const std::vector<std::string_view>& names);

}  // namespace berth
