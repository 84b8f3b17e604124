#include "berth/formats/column_names.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

Meaning to_meaning(std::string_view name) {
  // Too common as headings to be taken for these unasked.
  if (is_one_of(name, "start")) return {Field::kScheduledTime, std::nullopt};
  if (is_one_of(name, "end")) return {Field::kDeletionTime, std::nullopt};
  if (const std::optional<Meaning> meaning = meaning_of(name, Subject::kJobs)) return *meaning;
  std::vector<std::string_view> names;
  for (const Field field : native_fields(Subject::kJobs)) names.push_back(name_of(field));
  names.insert(names.end(), {"start", "end"});
  throw BadValue("does not start with a field of a job; " + suggest(name, names));
}

ColumnName to_column_name(std::string_view text) {
  if (text.find('=') == std::string_view::npos) {
    throw BadValue("has no =; write FIELD=HEADING or FIELD=HEADING:UNIT, as in submit=start_ts:ms");
  }
  Meaning meaning = to_meaning(trimmed(take_until(text, '=')));
  const Measure measure = measure_of(meaning.field);
  if (const std::size_t colon = text.rfind(':'); colon < text.size() && measure != Measure::kText) {
    meaning.unit = unit_size(measure, trimmed(text.substr(colon + 1)));
    if (!meaning.unit) {
      throw BadValue(
          "ends in no unit of that field; give one such as ms, min or h for a time, MiB for "
          "memory, milli for CPUs or % for GPUs, and leave colons out of the heading");
    }
    text = text.substr(0, colon);
  }
  // The heading may name the unit itself.
  const std::optional<Meaning> own = meaning_of(text, Subject::kJobs);
  if (!meaning.unit && own && measure_of(own->field) == measure) meaning.unit = own->unit;
  return {meaning, std::string(trimmed(text))};
}

}  // namespace

std::vector<ColumnName> parse_column_names(std::span<const std::string> texts) {
  const auto field_of = [](const ColumnName& name) { return name.meaning.field; };
  std::vector<ColumnName> names;
  for (const std::string& text : texts) {
    try {
      names.push_back(to_column_name(text));
      if (std::ranges::count(names, field_of(names.back()), field_of) > 1) {
        throw BadValue("names its field a second time; keep one");
      }
    } catch (const BadValue& problem) {
      throw InputError(fmt::format("--column: {} {}", echo(text), problem.what()));
    }
  }
  return names;
}

}  // namespace berth
