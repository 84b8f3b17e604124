#include "berth/formats/sheet.hpp"

#include <algorithm>
#include <filesystem>

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"

namespace berth {
namespace {

bool is_yaml(const std::string& file, std::string_view text) {
  const std::string extension = std::filesystem::path(file).extension();
  if (is_one_of(extension, ".yaml .yml .json")) return true;
  if (is_one_of(extension, ".csv .tsv")) return false;
  std::string_view line;
  while (!text.empty() && (line.empty() || line[0] == '#')) line = trimmed(take_line(text));
  if (line == "-" || line == "---") return true;
  for (const std::string_view start : {"- ", "--- ", "[", "{", "%YAML", "x-"}) {
    if (line.starts_with(start)) return true;
  }
  const std::string_view key = take_while(line, is_letter);
  return take(line, ":") && (line.empty() || is_one_of(key, "version nodes jobs"));
}

std::unique_ptr<Table> open_table(std::string file, std::string bytes, Subject subject) {
  std::string text = decode(file, std::move(bytes));
  if (is_yaml(file, text)) {
    return yaml_table(std::move(file), text, subject == Subject::kNodes ? "nodes" : "jobs");
  }
  return csv_table(std::move(file), std::move(text), [&](std::string_view heading) {
    return meaning_of(heading, subject).has_value();
  });
}

/// Where two headings mean one field, berth's own name for it wins: "name" over "job_id".
void assign(Sheet& sheet, std::size_t column, const Meaning& meaning) {
  std::optional<Column>& slot = sheet.fields.at(index_of(meaning.field));
  const auto is_own_name = [&](std::size_t index) {
    const Heading& heading = sheet.table->headings[index];
    return heading.kind == Heading::Kind::kColumn &&
           squashed(heading.text) == squashed(name_of(meaning.field));
  };
  if (slot && is_own_name(slot->index) == is_own_name(column)) {
    refuse(sheet.heading(column),
           fmt::format("means the same as {}; keep one", echo(sheet.heading(slot->index).field)));
  }
  if (slot && !is_own_name(column)) {
    sheet.others.push_back(column);
    return;
  }
  if (slot) sheet.others.push_back(slot->index);
  slot = Column{column, measure_of(meaning.field), meaning.unit};
}

void refuse_unknown(const Sheet& sheet, std::size_t column, Subject subject) {
  const Heading& heading = sheet.table->headings[column];
  const bool is_key = heading.kind == Heading::Kind::kKey;
  std::vector<std::string_view> names;
  for (const Field field : native_fields(subject)) {
    if (is_key || !sheet[field]) names.push_back(name_of(field));
  }
  if (is_key) {
    names.emplace_back("resources");
    refuse(sheet.heading(column), "unknown key; " + suggest(heading.text, names));
  }
  if (near_miss(heading.text, names)) {
    refuse(sheet.heading(column), "unknown name; " + suggest(heading.text, names));
  }
}

void require_gpus(const Sheet& sheet, Subject subject) {
  const Table& table = *sheet.table;
  if (sheet[Field::kGpus] || sheet[Field::kShape]) return;
  if (table.separator == 0 && table.row_bound == 0) return;  // Refused for having no rows.
  if (subject == Subject::kJobs && sheet[Field::kGpuMemory]) return;
  refuse({table.file, table.header_line, "gpus"},
         table.separator == 0
             ? "is missing; add it to each entry"
             : "no such column; start with a header such as name,gpus, separated by commas");
}

}  // namespace

Sheet::Sheet(std::string file, std::string bytes, Subject subject)
    : table(open_table(std::move(file), std::move(bytes), subject)) {
  absl::flat_hash_set<std::string> seen;
  for (std::size_t column = 0; column < table->headings.size(); ++column) {
    const std::string key = squashed(table->headings[column].text);
    if (!key.empty() && !seen.insert(key).second && table->separator != 0) {
      refuse(heading(column), "is given twice; keep one");
    }
    if (const std::optional<Meaning> meaning = meaning_of(key, subject)) {
      assign(*this, column, *meaning);
    } else {
      others.push_back(column);
    }
  }
  // Alibaba's pod lists have two columns that say nothing about placement.
  std::erase_if(others, [&](std::size_t column) {
    return (*this)[Field::kGpuMilli] && is_one_of(squashed(heading(column).field), "qos podphase");
  });
  for (const std::size_t column : others) refuse_unknown(*this, column, subject);
  require_gpus(*this, subject);
}

Location Sheet::heading(std::size_t column) const {
  return {table->file, table->headings[column].line, table->headings[column].text};
}

}  // namespace berth
