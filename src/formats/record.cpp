#include "berth/formats/record.hpp"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/times.hpp"

namespace berth {
namespace {

/// Also what programs and people put where there is no value.
bool is_empty(std::string_view text) {
  return text.empty() || (!is_digit(text[0]) && is_one_of(text, "- n/a na null none"));
}

bool is_sum_label(std::string_view name) {
  return !name.empty() && !is_digit(name.back()) &&
         is_one_of(squashed(name), "total totals subtotal grandtotal");
}

Notation notation_of(const Sheet& sheet) {
  const auto search = [&sheet](absl::FunctionRef<bool(std::string_view)> visit) {
    sheet.table->scan([&](const Row& row) {
      return std::ranges::all_of(sheet.fields, [&](const std::optional<Column>& column) {
        return !column || column->measure == Measure::kText || visit(row[column->index].text);
      });
    });
  };
  return {search, sheet.table->separator == ';'};
}

/// To the nearest whole number, except that something never becomes nothing.
std::int64_t rounded(double value) {
  return std::max<std::int64_t>(std::llround(value), value > 0 ? 1 : 0);
}

}  // namespace

void Record::for_each(const Sheet& sheet, absl::FunctionRef<void(const Record&)> visit) {
  const Table& table = *sheet.table;
  Notation notation = notation_of(sheet);
  bool any = false;
  table.scan([&](const Row& row) {
    const Record record(sheet, row, notation);
    const std::string_view name = record.raw(sheet[Field::kName]);
    if (any && table.separator != 0 && is_sum_label(name)) {
      record.refuse(Field::kName,
                    "looks like a sum of the rows above; remove the row or rename it");
    }
    visit(record);
    return any = true;
  });
  if (!any) berth::refuse({table.file, table.header_line}, "there are no rows; add some");
}

template <class Parse>
auto Record::read(const std::optional<Column>& column, Parse parse) const {
  using Result = std::optional<decltype(parse(std::string_view(), Column()))>;
  if (!column || is_empty(raw(column))) return Result();
  try {
    return Result(parse(raw(column), *column));
  } catch (const BadValue& problem) {
    refuse(*column, problem.what());
  }
}

std::string_view Record::text(Field field) const {
  const std::string_view value = text(sheet_[field]);
  return field == Field::kName ? raw(sheet_[field]) : value;
}

std::string_view Record::text(const std::optional<Column>& column) const {
  const std::string_view text = raw(column);
  if (column && !is_plain_name(text)) refuse(*column, kNotAPlainName);
  return is_empty(text) ? "" : text;
}

std::vector<std::string_view> Record::list(Field field) const {
  std::vector<std::string_view> parts;
  const std::string_view text = raw(sheet_[field]);
  if (is_empty(text)) return parts;
  for (const absl::string_view piece : absl::StrSplit(to_absl(text), absl::ByAnyChar("|,;\n"))) {
    const std::string_view part = trimmed({piece.data(), piece.size()});
    if (!is_plain_name(part)) refuse(field, kNotAPlainName);
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

Labels Record::labels(Field field) const {
  Labels labels;
  for (std::string_view pair : list(field)) {
    const std::string_view key = trimmed(take_while(pair, [](char c) { return c != '='; }));
    if (key.empty() || key.back() == '!' || !take(pair, "=") || pair.find('=') < pair.size()) {
      refuse(field, "is not a list of labels; write them as zone=a|pool=research");
    }
    labels.emplace_back(key, trimmed(pair));
  }
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
  if (std::ranges::adjacent_find(labels, {}, &Labels::value_type::first) != labels.end()) {
    refuse(field, "gives one label two values; keep one");
  }
  return labels;
}

std::optional<double> Record::quantity(Field field, std::int64_t max) const {
  return read(sheet_[field], [&](std::string_view text, const Column& column) {
    return at_most(to_quantity(text, column.measure, column.unit, notation_), max);
  });
}

std::optional<std::int64_t> Record::whole(Field field, std::int64_t min, std::int64_t max) const {
  return read(sheet_[field], [&](std::string_view text, const Column& column) {
    return to_whole(text, column.measure, column.unit, min, max, notation_);
  });
}

std::optional<bool> Record::flag(Field field) const {
  return read(sheet_[field], [](std::string_view text, const Column&) { return to_flag(text); });
}

std::optional<Bytes> Record::bytes(Field field) const {
  return read(sheet_[field], [&](std::string_view text, const Column& column) {
    const double size = to_quantity(text, column.measure, column.unit, notation_);
    at_most(size / kGibibyte.real(), kMaxMemory / kGibibyte, "Gi");
    return Bytes{rounded(size)};
  });
}

std::optional<Time> Record::span(Field field) const {
  return read(sheet_[field], [&](std::string_view text, const Column& column) {
    return to_span(text, column.unit.value_or(1), notation_);
  });
}

std::optional<Moment> Record::moment(Field field) const {
  return read(sheet_[field], [&](std::string_view text, const Column& column) {
    if (const std::optional<Time> date = to_date(text, notation_)) return Moment{*date, true};
    return Moment{to_span(text, column.unit.value_or(1), notation_), false};
  });
}

Resources Record::resources(const Resources& otherwise) const {
  const std::optional<double> cores = quantity(Field::kCpus, kMaxCpu / kCore);
  Resources resources{cores ? Millicores{rounded(*cores * kCore.real())} : otherwise.cpu,
                      bytes(Field::kMemory).value_or(otherwise.memory)};
  const auto to_count = [&](std::string_view text, const Column& column) {
    return Count{to_whole(text, column.measure, column.unit, 0, kMaxCount.count, notation_)};
  };
  for (const std::optional<Column>& column : sheet_.resources) {
    resources.named.push_back(read(column, to_count).value_or(Count{}));
  }
  if (const std::optional<Count>& doors = sheet_.doors) {
    resources.named.push_back(*doors);
    resources.named.push_back(flag(Field::kToleratesCordon).value_or(false) ? Count{} : *doors);
  }
  return resources;
}

void Record::refuse(Field field, std::string_view problem) const {
  if (const std::optional<Column>& column = sheet_[field]) refuse(*column, problem);
  refuse_row(field, problem);
}

void Record::refuse_row(Field field, std::string_view problem) const {
  berth::refuse({sheet_.table->file, line(), name_of(field)}, problem);
}

void Record::refuse(const Column& column, std::string_view problem) const {
  const auto& [text, line] = row_[column.index];
  berth::refuse({sheet_.table->file, line, sheet_.heading(column.index).field},
                text.empty() ? std::string(problem) : fmt::format("{} {}", echo(text), problem));
}

}  // namespace berth
