#include "berth/kube/survey/shredder.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/kube/client/request.hpp"
#include "berth/kube/survey/json_extent.hpp"

namespace berth::kube {
namespace {

/// It stays in a core's own cache from being read to being parsed.
constexpr std::size_t kBatchBytes = std::size_t{256} << 10;
/// Ten times a cluster of the most pods that Kubernetes supports.
constexpr std::size_t kMaxDumpGibibytes = 32;

void skip_separators(std::string_view& text) {
  take_while(text, [](char c) { return is_space(c) || c == '\r' || c == ','; });
}

/// A key and the start of its value.
struct FieldStart {
  std::string_view key;
  std::string_view rest;
};

/// Nothing if the text ends too soon. Where no field begins the key is empty, and else in quotes.
std::optional<FieldStart> start_field(std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (!text.starts_with('"')) return FieldStart{};
  const std::optional<std::size_t> length = json_extent(text);
  if (!length) return std::nullopt;
  FieldStart field{text.substr(0, *length), text.substr(*length)};
  skip_separators(field.rest);
  if (!field.rest.empty() && !take(field.rest, ":")) return FieldStart{};
  skip_separators(field.rest);
  return field.rest.empty() ? std::nullopt : std::optional(field);
}

/// Whether the object that `text` begins has items, or nothing if the text ends before that shows.
std::optional<bool> begins_list(std::string_view text) {
  for (text.remove_prefix(1);;) {
    skip_separators(text);
    const std::optional<FieldStart> field = start_field(text);
    if (!field) return std::nullopt;
    if (field->key.empty() || field->key == R"("items")") return !field->key.empty();
    const std::optional<std::size_t> length = json_extent(field->rest);
    if (!length) return std::nullopt;
    text = field->rest.substr(*length);
  }
}

}  // namespace

void Shredder::refuse(std::string problem) const {
  throw DumpFault{read_ - rest_.size(), std::move(problem)};
}

/// With what the last batch left, and as much again if that could take none of it.
void Shredder::fill(Batch& batch) {
  std::size_t size = carried_.size();
  const std::size_t wanted = std::max(kBatchBytes, is_stuck_ ? 2 * size : size);
  if (batch.text.size() < wanted + kPadding) batch.text.resize(wanted + kPadding);
  batch.offset = read_ - carried_.copy(batch.text.data(), size);
  while (size < wanted && !has_ended_) {
    const std::size_t count = source_(std::span(batch.text).subspan(size, wanted - size));
    has_ended_ = count == 0;
    size += count;
    read_ += count;
  }
  rest_ = {batch.text.data(), size};
  if (read_ > kMaxDumpGibibytes << 30) {
    refuse(fmt::format("the dump is over the limit of {} GiB; use a part", kMaxDumpGibibytes));
  }
}

bool Shredder::next(Batch& batch) {
  batch.objects.clear();
  fill(batch);
  const std::size_t size = rest_.size();
  for (bool goes_on = true; goes_on;) {
    skip_separators(rest_);
    if (rest_.empty()) break;
    if (place_ == Place::kOutside) {
      goes_on = take_outside(batch);
    } else {
      goes_on = place_ == Place::kAmongItems ? take_item(batch) : take_field();
    }
  }
  batch.list = list_;
  carried_ = rest_;
  is_stuck_ = rest_.size() == size;
  if (!is_stuck_) return true;
  if (size >= kMaxReplyBytes) {
    refuse(
        fmt::format("an object is over the limit of {} MiB, or lacks its closing brace; make "
                    "the dump again",
                    kMaxReplyBytes >> 20));
  }
  if (has_ended_ && (size > 0 || place_ != Place::kOutside || open_arrays_ > 0)) {
    refuse("the JSON is cut short, or lacks a closing brace; make the dump again");
  }
  return !has_ended_;
}

bool Shredder::take_outside(Batch& batch) {
  if (rest_.starts_with('[') || (open_arrays_ > 0 && rest_.starts_with(']'))) {
    rest_.starts_with('[') ? ++open_arrays_ : --open_arrays_;
    rest_.remove_prefix(1);
    return true;
  }
  if (!rest_.starts_with('{')) return take_item(batch);
  const std::optional<bool> is_list = begins_list(rest_);
  if (!is_list) return false;
  // A batch has one type of list.
  if (!batch.objects.empty() && (*is_list || !list_.kind.empty())) return false;
  list_ = {};
  if (!*is_list) return take_item(batch);
  rest_.remove_prefix(1);
  place_ = Place::kAmongFields;
  return true;
}

bool Shredder::take_field() {
  if (take(rest_, "}")) {
    place_ = Place::kOutside;
    // So that even an empty list is heard of.
    return false;
  }
  const std::optional<FieldStart> field = start_field(rest_);
  if (!field) return false;
  const auto [key, rest] = *field;
  if (key.empty()) refuse("not valid JSON: a list's field should begin here; make the dump again");
  if (key == R"("items")" && rest.starts_with('[')) {
    rest_ = rest.substr(1);
    place_ = Place::kAmongItems;
    return true;
  }
  const std::optional<std::size_t> length = json_extent(rest);
  if (!length) return false;
  if (key == R"("kind")" && rest.starts_with('"')) list_.kind = rest.substr(1, *length - 2);
  if (key == R"("apiVersion")" && rest.starts_with('"')) list_.api = rest.substr(1, *length - 2);
  rest_ = rest.substr(*length);
  return true;
}

bool Shredder::take_item(Batch& batch) {
  if (place_ == Place::kAmongItems && take(rest_, "]")) {
    place_ = Place::kAmongFields;
    return true;
  }
  if (!rest_.starts_with('{')) {
    refuse(fmt::format("{} is not a Kubernetes object; give just what kubectl printed",
                       echo(rest_.substr(0, rest_.find_first_of(",\r\n")))));
  }
  const std::optional<std::size_t> length = json_extent(rest_);
  if (!length) return false;
  batch.objects.push_back(rest_.substr(0, *length));
  rest_.remove_prefix(*length);
  return true;
}

}  // namespace berth::kube
