#include "berth/formats/claim.hpp"

#include <fmt/format.h>

#include "berth/formats/text.hpp"

namespace berth {
namespace {

/// Then "granted|waiting COUNT TICKET WITHIN", and a line "INDEX UUID" for each GPU.
constexpr std::string_view kHeading = "berth claim, version 1\n";

template <class Number>
bool take_number(std::string_view& line, Number& number) {
  const std::optional<double> value = plain_integer(take_until(line, ' '));
  number = static_cast<Number>(value.value_or(0));
  return value.has_value();
}

}  // namespace

std::string format_claim(const GpuClaim& claim) {
  std::string text = fmt::format("{}{} {} {} {}\n", kHeading, claim.granted ? "granted" : "waiting",
                                 claim.count, claim.ticket, claim.within);
  for (const GpuClaim::Gpu& gpu : claim.gpus) text += fmt::format("{} {}\n", gpu.index, gpu.uuid);
  return text;
}

std::optional<GpuClaim> parse_claim(std::string_view text) {
  if (!take(text, kHeading)) return std::nullopt;
  std::string_view line = take_line(text);
  GpuClaim claim{.granted = take(line, "granted ")};
  if (!(claim.granted || take(line, "waiting ")) || !take_number(line, claim.count) ||
      claim.count == 0 || !take_number(line, claim.ticket)) {
    return std::nullopt;
  }
  claim.within = line;
  while (!text.empty()) {
    line = take_line(text);
    GpuClaim::Gpu& gpu = claim.gpus.emplace_back();
    if (!take_number(line, gpu.index)) return std::nullopt;
    gpu.uuid = line;
  }
  return claim;
}

}  // namespace berth
