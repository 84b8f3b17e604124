#include "berth/kube/objects/json.hpp"

#include <optional>

#include <absl/time/time.h>
#include <fmt/format.h>
#include <simdjson.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/kube/objects/quantity.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

namespace ondemand = simdjson::ondemand;
using Type = ondemand::json_type;

/// After any error but a wrong type, simdjson cannot go on.
template <class T>
T checked(simdjson::simdjson_result<T> result) {
  if (result.error() != simdjson::SUCCESS) {
    throw InputError(fmt::format("not valid JSON: {}", simdjson::error_message(result.error())));
  }
  return std::move(result).value_unsafe();
}

}  // namespace

struct Json::Source {
  Type type = Type::object;
  ondemand::value value{};
  /// The outermost value comes already opened.
  ondemand::object* root = nullptr;
  /// Who reads the field of this name, whoever else asks.
  std::string_view apart{};
  const Visit* visit_apart = nullptr;
};

template <class Object>
std::string Json::open(Object& object, Visit visit) {
  std::string problem;
  Source source{.root = &object};
  visit(Json(source, problem, nullptr, "", 0));
  return problem;
}

template std::string Json::open(ondemand::object&, Visit);

std::string Json::open_text(std::string_view text, Visit visit) {
  const simdjson::padded_string padded(text);
  ondemand::parser parser;
  ondemand::document document = checked(parser.iterate(padded));
  ondemand::object object = checked(document.get_object());
  return open(object, visit);
}

void Json::fields(VisitField visit) const {
  if (source_.type != Type::object) {
    note("is not an object");
    return;
  }
  for (const auto entry : source_.root ? *source_.root : checked(source_.value.get_object())) {
    ondemand::field field = checked(entry);
    const std::string_view key = checked(field.unescaped_key());
    Source inner{checked(field.value().type()), field.value()};
    if (inner.type == Type::null) continue;
    const Json value(inner, problem_, this, key, 0);
    source_.visit_apart&& key == source_.apart ? (*source_.visit_apart)(value) : visit(key, value);
  }
}

void Json::field(std::string_view name, Visit visit) const {
  fields([&](std::string_view key, const Json& value) {
    if (key == name) visit(value);
  });
}

void Json::field_apart(std::string_view name, Visit visit, Visit rest) const {
  Source shared{source_.type, source_.value, source_.root, name, &visit};
  rest(Json(shared, problem_, parent_, key_, index_));
}

void Json::items(Visit visit) const {
  if (source_.type != Type::array) {
    note("is not a list");
    return;
  }
  std::size_t index = 0;
  for (const auto item : checked(source_.value.get_array())) {
    ondemand::value value = checked(item);
    Source inner{checked(value.type()), value};
    if (inner.type != Type::null) visit(Json(inner, problem_, this, "", index));
    ++index;
  }
}

std::string_view Json::text() const {
  std::string_view text;
  if (source_.type != Type::string || source_.value.get_string().get(text) != simdjson::SUCCESS) {
    note("is not text");
  }
  return text;
}

bool Json::is_empty_text() const {
  return source_.type == Type::string && source_.value.raw_json_token().starts_with(R"("")");
}

std::vector<std::string> Json::texts() const {
  return list([](const Json& item) { return std::string(item.text()); });
}

std::string_view Json::scalar() const {
  if (source_.type != Type::number) return text();
  const std::string_view token = source_.value.raw_json_token();
  return token.substr(0, token.find_first_of(" \t\r\n"));
}

std::string_view Json::raw() const {
  std::string_view text;
  if (source_.type == Type::array) {
    text = checked(checked(source_.value.get_array()).raw_json());
  } else if (source_.type == Type::object) {
    text = checked((source_.root ? *source_.root : checked(source_.value.get_object())).raw_json());
  } else {
    note("is not an object or a list");
  }
  return text.substr(0, text.find_last_of("]}") + 1);
}

std::int64_t Json::integer() const {
  const auto number = source_.type == Type::number ? to_integer(scalar()) : std::nullopt;
  if (!number) note("is not a whole number of 64 bits");
  return number.value_or(0);
}

std::int32_t Json::whole() const {
  const auto number = source_.type == Type::number ? to_integer(scalar()) : std::nullopt;
  if (number && std::in_range<std::int32_t>(*number)) return static_cast<std::int32_t>(*number);
  note("is not a whole number of 32 bits");
  return 0;
}

std::int32_t Json::count() const {
  const std::int32_t number = whole();
  if (number >= 0) return number;
  note("is negative");
  return 0;
}

bool Json::flag() const {
  if (source_.type == Type::boolean) return checked(source_.value.get_bool());
  note("is not true or false");
  return false;
}

Time Json::time() const {
  absl::Time time;
  if (absl::ParseTime(absl::RFC3339_full, to_absl(text()), &time, nullptr)) {
    return Time(absl::ToUnixMillis(time));
  }
  note("is not a time such as 2026-01-31T12:00:00Z");
  return {};
}

void Json::note(std::string_view problem) const {
  if (!problem_.empty()) return;
  std::string path;
  for (const Json* json = this; json->parent_; json = json->parent_) {
    path.insert(
        0, json->key_.empty() ? fmt::format("[{}]", json->index_) : fmt::format(".{}", json->key_));
  }
  problem_ = fmt::format("{} {}", path.empty() ? "it" : path.substr(1), problem);
}

void Json::note_unknown(std::string_view word) const {
  note(fmt::format("is {}, which berth does not implement", echo(word)));
}

}  // namespace berth::kube
