#include "berth/kube/client/answers.hpp"

namespace berth::kube {

namespace ondemand = simdjson::ondemand;

Status read_failure(std::string_view text) {
  Status status;
  try {
    ondemand::parser parser;
    ondemand::document document = parser.iterate(padded(text));
    for (ondemand::field field : document.get_object()) {
      if (field.key() == "code")
        status.code = static_cast<int>(field.value().get_int64().value());
      else if (field.key() == "message")
        status.message = field.value().get_string().value();
    }
    return status;
  } catch (const simdjson::simdjson_error&) {
    return status;
  }
}

std::optional<Page> read_page(ondemand::parser& parser, std::string_view text) try {
  Page page;
  bool has_items = false;
  ondemand::document document = parser.iterate(padded(text));
  // A custom resource's list has its items before its metadata.
  for (ondemand::field field : document.get_object()) {
    if (field.key() == "metadata") {
      for (ondemand::field inner : field.value().get_object()) {
        if (inner.key() == "resourceVersion")
          page.version = inner.value().get_string().value();
        else if (inner.key() == "continue")
          page.next = inner.value().get_string().value();
      }
    } else if (field.key() == "items") {
      has_items = true;
      if (field.value().type() == ondemand::json_type::null) continue;
      for (ondemand::object item : field.value().get_array())
        page.objects.push_back(item.raw_json());
    }
  }
  if (!has_items || page.version.empty()) return std::nullopt;
  return page;
} catch (const simdjson::simdjson_error&) {
  return std::nullopt;
}

std::optional<WatchEvent> read_event(ondemand::parser& parser, std::string_view line) try {
  using Type = WatchEvent::Type;
  WatchEvent event;
  ondemand::document document = parser.iterate(padded(line));
  const std::string_view type = document["type"];
  if (type == "ADDED" || type == "MODIFIED") {
    event.type = Type::kChanged;
  } else if (type == "DELETED") {
    event.type = Type::kDeleted;
  } else if (type == "BOOKMARK") {
    event.type = Type::kBookmark;
  } else if (type != "ERROR") {
    return std::nullopt;
  }
  event.object = document["object"].get_object().value().raw_json();
  if (event.type == Type::kError) return event;

  document.rewind();
  event.version = document["object"]["metadata"]["resourceVersion"].get_string().value();
  // A watch from no version would start from now, and leave a gap.
  if (event.version.empty()) return std::nullopt;
  return event;
} catch (const simdjson::simdjson_error&) {
  return std::nullopt;
}

}  // namespace berth::kube
