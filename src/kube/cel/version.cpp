#include "berth/kube/cel/version.hpp"

#include <algorithm>

#include "berth/formats/text.hpp"
#include "berth/kube/objects/quantity.hpp"

namespace berth::kube::cel {
namespace {

bool is_numeral(std::string_view part) { return std::ranges::all_of(part, is_digit); }

std::optional<std::int64_t> to_version_number(std::string_view digits) {
  return digits.size() > 1 && digits.front() == '0' ? std::nullopt : to_integer(digits);
}

/// Removes one or more parts with dots between them. Nothing if one is malformed.
std::optional<std::string_view> take_version_parts(std::string_view& text, bool are_ordered) {
  const std::string_view whole = text;
  do {
    const std::string_view part =
        take_while(text, [](char c) { return is_letter(c) || is_digit(c) || c == '-'; });
    if (part.empty() || (are_ordered && is_numeral(part) && !to_version_number(part))) {
      return std::nullopt;
    }
  } while (take(text, "."));
  return whole.substr(0, whole.size() - text.size());
}

std::strong_ordering first_if(bool is_first) {
  return is_first ? std::strong_ordering::less : std::strong_ordering::greater;
}

/// Numbers come before words.
std::strong_ordering compare_version_parts(std::string_view a, std::string_view b) {
  if (is_numeral(a) != is_numeral(b)) return first_if(is_numeral(a));
  return is_numeral(a) && a.size() != b.size() ? a.size() <=> b.size() : a <=> b;
}

}  // namespace

std::strong_ordering Version::operator<=>(const Version& other) const {
  if (numbers != other.numbers) return numbers <=> other.numbers;
  std::string_view ours = prerelease;
  std::string_view theirs = other.prerelease;
  if (ours.empty() != theirs.empty()) return first_if(theirs.empty());
  while (!ours.empty() && !theirs.empty()) {
    const auto order = compare_version_parts(take_until(ours, '.'), take_until(theirs, '.'));
    if (std::is_neq(order)) return order;
  }
  return ours.size() <=> theirs.size();
}

std::optional<Version> to_version(std::string_view text) {
  Version version;
  for (std::size_t i = 0; i < version.numbers.size(); ++i) {
    if (i > 0 && !take(text, ".")) return std::nullopt;
    const auto number = to_version_number(take_while(text, is_digit));
    if (!number) return std::nullopt;
    version.numbers[i] = *number;
  }
  if (take(text, "-")) {
    const auto parts = take_version_parts(text, true);
    if (!parts) return std::nullopt;
    version.prerelease = *parts;
  }
  if (take(text, "+") && !take_version_parts(text, false)) return std::nullopt;
  return text.empty() ? std::optional(version) : std::nullopt;
}

}  // namespace berth::kube::cel
