#include "berth/kube/objects/quantity.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <ranges>
#include <string>

#include "berth/formats/message.hpp"
#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

using Wide = Quantity::Wide;

constexpr Wide kMost = Wide{std::numeric_limits<std::int64_t>::max()} * 1000;
/// Far beyond both ends of the range.
constexpr std::int64_t kMaxExponent = 1000;

/// A factor of 10^decimal times 2^binary.
struct Scale {
  int decimal = 0;
  int binary = 0;
};

std::optional<Scale> to_scale(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (suffix.size() == 1) {
    const std::size_t step = std::string_view("num kMGTPE").find(suffix[0]);
    if (step == std::string_view::npos || suffix == " ") return std::nullopt;
    return Scale{3 * static_cast<int>(step) - 9};
  }
  if (suffix.substr(1) == "i") {
    const std::size_t step = std::string_view("KMGTPE").find(suffix[0]);
    if (step == std::string_view::npos) return std::nullopt;
    return Scale{0, 10 * static_cast<int>(step) + 10};
  }
  const auto exponent = to_integer(suffix.substr(1));
  if ((suffix[0] != 'e' && suffix[0] != 'E') || !exponent) return std::nullopt;
  return Scale{static_cast<int>(std::clamp(*exponent, -kMaxExponent, kMaxExponent))};
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

/// `digits`, with a point after the first `point` of them, times `factor`, rounded up.
Wide scaled(std::string digits, std::int64_t point, Wide factor) {
  if (point < 0) digits.insert(0, -point, '0');
  const auto whole_digits = static_cast<std::size_t>(std::max<std::int64_t>(point, 0));
  digits.resize(std::max(digits.size(), whole_digits), '0');

  // Rounding up at each digit, from the last, comes to the same as rounding up once.
  Wide fraction = 0;
  for (std::size_t i = digits.size(); i-- > whole_digits;) {
    fraction = (fraction + (digits[i] - '0') * factor + 9) / 10;
  }
  Wide whole = 0;
  for (std::size_t i = 0; i < whole_digits; ++i) {
    whole = std::min(kMost, whole * 10 + (digits[i] - '0') * factor);
  }
  return std::min(kMost, whole + fraction);
}

}  // namespace

std::optional<Quantity> to_quantity(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::string digits(take_digits(text));
  const std::int64_t point = std::ssize(digits);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    digits += take_digits(text);
  }
  const std::optional<Scale> scale = to_scale(text);
  if (digits.empty() || !scale) return std::nullopt;
  const Wide amount =
      scaled(std::move(digits), point + scale->decimal + 3, Wide{1} << scale->binary);
  if (negative && amount > 0) return std::nullopt;
  return Quantity{amount};
}

Quantity read_quantity(const Json& json) {
  const std::string_view text = json.scalar();
  if (const std::optional<Quantity> quantity = to_quantity(text)) return *quantity;
  json.note("is " + echo(text) + ", which is not an amount such as 2, 500m or 16Gi");
  return {};
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t number = 0;
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, number);
  if (error != std::errc() || end != last) return std::nullopt;
  return number;
}

}  // namespace berth::kube
