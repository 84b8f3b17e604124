#include "berth/topology/gpu_list.hpp"

#include <string_view>

#include <fmt/format.h>

namespace berth {

std::string list_gpus(GpuSpan gpus, std::size_t width) {
  constexpr std::string_view kMore = "...";
  std::string text;
  for (std::size_t first = 0, last = 0; first < gpus.size(); first = ++last) {
    while (last + 1 < gpus.size() && gpus[last + 1] == gpus[last] + 1) ++last;
    if (last == first + 1) last = first;  // "0,1" is plainer than "0-1".
    text += fmt::format("{}{}", first > 0 ? "," : "", gpus[first]);
    if (last > first) text += fmt::format("-{}", gpus[last]);
  }
  if (text.size() <= width) return text;
  return text.substr(0, text.rfind(',', width - kMore.size() - 1) + 1).append(kMore);
}

std::string name_gpus(GpuSpan gpus, std::size_t width) {
  return fmt::format("GPU{} {}", gpus.size() > 1 ? "s" : "", list_gpus(gpus, width));
}

}  // namespace berth
