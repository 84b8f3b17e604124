#include "berth/formats/recording/cells.hpp"

#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/tiers.hpp"

namespace berth {
namespace {

/// Escaped, it is still a plain name.
constexpr std::size_t kLongestCellText = 340;

}  // namespace

std::string text_cell(std::string_view text) {
  text = text.substr(0, kLongestCellText);
  text = text.substr(0, valid_length(text));
  const bool reads_as_empty = is_one_of(text, "n/a na null none");
  std::string cell;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool is_safe = is_letter(c) || is_digit(c);
    const bool is_safe_inside = std::string_view("-_./:~").find(c) != std::string_view::npos ||
                                (c == ' ' && i + 1 < text.size());
    if (i == 0 ? is_safe && !reads_as_empty : is_safe || is_safe_inside) {
      cell += c;
    } else {
      cell += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return cell;
}

std::string text_in_cell(std::string_view cell) {
  std::string text;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (cell[i] == '%' && i + 2 < cell.size() && absl::ascii_isxdigit(cell[i + 1]) &&
        absl::ascii_isxdigit(cell[i + 2])) {
      text += absl::HexStringToBytes(to_absl(cell.substr(i + 1, 2)));
      i += 2;
    } else {
      text += cell[i];
    }
  }
  return text;
}

std::string tier_cell(std::string_view name) {
  if (name.empty()) return "";
  std::string cell = absl::AsciiStrToLower(text_cell(name));
  try {
    std::vector<Tier> tiers;
    add_tier(tiers, cell);
  } catch (const BadValue&) {
    cell.insert(0, "tier-");
  }
  return cell;
}

std::string date_cell(std::optional<Time> date) {
  if (!date) return "";
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", absl::FromUnixMillis(date->count()),
                          absl::UTCTimeZone());
}

std::string bytes_cell(Bytes bytes) {
  if (bytes == Bytes{}) return "0";
  if (bytes.count % kGibibyte.count == 0) return fmt::format("{}Gi", bytes / kGibibyte);
  if (bytes.count % kMebibyte.count == 0) return fmt::format("{}Mi", bytes / kMebibyte);
  return fmt::format("{}B", bytes.count);
}

std::string decimal_cell(std::int64_t count, std::int64_t unit) {
  if (count % unit == 0) return std::to_string(count / unit);
  std::string digits = std::to_string(unit + count % unit).substr(1);
  digits.erase(digits.find_last_not_of('0') + 1);
  return fmt::format("{}.{}", count / unit, digits);
}

}  // namespace berth
