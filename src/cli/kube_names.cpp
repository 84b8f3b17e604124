#include "berth/cli/kube_names.hpp"

#include <string>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "berth/cli/choices.hpp"

namespace berth {
namespace {

/// These limits and forms are those of apimachinery's `validation` package.
constexpr std::size_t kMaxLabelLength = 63;
constexpr std::size_t kMaxDomainLength = 253;

bool has_form(std::string_view text, const std::string& pattern, std::size_t longest) {
  return text.size() <= longest && RE2::FullMatch(std::string(text), pattern);
}

bool is_domain(std::string_view text) {
  const std::string part = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
  return has_form(text, part + "(\\." + part + ")*", kMaxDomainLength);
}

bool is_label_word(std::string_view text) {
  return has_form(text, "[[:alnum:]]([-_.[:alnum:]]*[[:alnum:]])?", kMaxLabelLength);
}

void check_label_value(std::string_view flag, std::string_view text) {
  if (text.empty() || is_label_word(text)) return;
  refuse_flag(flag, text,
              "is not a label's value; use up to 63 letters and digits, with - _ . between");
}

/// Takes one from the front of `rest`, if there is one.
std::optional<kube::Requirement> take_requirement(re2::StringPiece& rest) {
  using enum kube::Requirement::Operator;
  const std::string word = R"([^\s!=<>(),])";
  std::string key;
  std::string sign;
  std::string value;
  const std::string start = R"(\s*()" + word + "+)";
  if (RE2::Consume(&rest, R"(\s*!)" + start, &key)) return {{key, kDoesNotExist}};
  if (!RE2::Consume(&rest, start, &key)) return std::nullopt;
  if (RE2::Consume(&rest, R"(\s*(==|=|!=|<|>)\s*()" + word + "*)", &sign, &value)) {
    if (sign == "<" || sign == ">") return {{key, sign == "<" ? kLess : kGreater, {value}}};
    return {{key, sign == "!=" ? kNotIn : kIn, {value}}};
  }
  if (!RE2::Consume(&rest, R"(\s+(in|notin)\s*\(([^()]*)\))", &sign, &value)) {
    return {{key, kExists}};
  }
  std::vector<std::string> values = absl::StrSplit(value, ',');
  for (std::string& each : values) absl::StripAsciiWhitespace(&each);
  return {{key, sign == "in" ? kIn : kNotIn, values}};
}

void check_requirement(std::string_view flag, const kube::Requirement& requirement) {
  using enum kube::Requirement::Operator;
  check_label_key(flag, requirement.key);
  for (const std::string& value : requirement.values) {
    check_label_value(flag, value);
    std::int64_t number = 0;
    if ((requirement.op == kLess || requirement.op == kGreater) &&
        !absl::SimpleAtoi(value, &number)) {
      refuse_flag(flag, value, "is not a whole number; give one after < or >");
    }
  }
}

}  // namespace

void check_namespace(std::string_view flag, std::string_view text) {
  if (text.size() <= kMaxLabelLength && text.find('.') == std::string_view::npos &&
      is_domain(text)) {
    return;
  }
  refuse_flag(flag, text,
              "is not a namespace; use up to 63 small letters and digits, with - between");
}

void check_object_name(std::string_view flag, std::string_view text) {
  if (is_domain(text)) return;
  refuse_flag(flag, text,
              "is not a name; use up to 253 small letters and digits, with - . between");
}

void check_label_key(std::string_view flag, std::string_view text) {
  const std::size_t slash = text.find('/');
  const bool has_prefix = slash != std::string_view::npos;
  if (has_prefix ? is_domain(text.substr(0, slash)) && is_label_word(text.substr(slash + 1))
                 : is_label_word(text)) {
    return;
  }
  refuse_flag(flag, text, "is not a valid key; write it as in rack or example.com/rack");
}

kube::Selector parse_selector(std::string_view flag, std::string_view text) {
  kube::Selector selector;
  re2::StringPiece rest(text.data(), text.size());
  while (const std::optional<kube::Requirement> requirement = take_requirement(rest)) {
    check_requirement(flag, *requirement);
    selector.requirements.push_back(*requirement);
    if (RE2::FullMatch(rest, R"(\s*)")) return selector;
    if (!RE2::Consume(&rest, R"(\s*,)")) break;
  }
  const std::string_view unread(rest.data(), rest.size());
  refuse_flag(flag, text,
              fmt::format("is not a label selector, at {}; write such as 'pool=berth,zone in "
                          "(a,b),!spot'",
                          unread.empty() ? "its end" : fmt::format("{:?}", unread)));
}

}  // namespace berth
