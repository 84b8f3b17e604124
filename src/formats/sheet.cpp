#include "berth/formats/sheet.hpp"

#include <algorithm>
#include <filesystem>

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "berth/formats/latest_rows.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/tiers.hpp"

namespace berth {
namespace {

bool is_yaml(const std::string& file, std::string_view text) {
  std::filesystem::path path(file);
  if (is_one_of(path.extension().native(), ".gz")) path.replace_extension();
  const std::string extension = path.extension();
  if (is_one_of(extension, ".yaml .yml .json")) return true;
  if (is_one_of(extension, ".csv .tsv")) return false;
  std::string_view line;
  while (!text.empty() && (line.empty() || line[0] == '#')) line = trimmed(take_line(text));
  if (line == "-" || line == "---") return true;
  for (const std::string_view start : {"- ", "--- ", "[", "{", "%YAML", "x-"}) {
    if (line.starts_with(start)) return true;
  }
  const std::string_view key = take_while(line, is_letter);
  return take(line, ":") && (line.empty() || is_one_of(key, "version nodes jobs tiers"));
}

bool is_named(std::string_view heading, std::span<const ColumnName> names) {
  return std::ranges::any_of(names, [&](const ColumnName& name) {
    return !name.heading.empty() && squashed(name.heading) == squashed(heading);
  });
}

bool is_named(Field field, std::span<const ColumnName> names) {
  return std::ranges::any_of(names, [&](const auto& name) { return name.meaning.field == field; });
}

std::unique_ptr<Table> open_table(std::string file, std::string bytes, Subject subject,
                                  std::span<const ColumnName> names) {
  drop_torn_row(bytes);
  std::string text = decode(file, std::move(bytes));
  if (is_yaml(file, text)) {
    return yaml_table(std::move(file), text, subject == Subject::kNodes ? "nodes" : "jobs");
  }
  return csv_table(std::move(file), std::move(text), [&](std::string_view heading) {
    return meaning_of(heading, subject) || is_named(heading, names) ||
           (subject == Subject::kNodes && is_tier_heading(heading));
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

std::optional<std::size_t> find_column(const Table& table, std::string_view heading) {
  const auto found = std::ranges::find(table.headings, squashed(heading),
                                       [](const Heading& each) { return squashed(each.text); });
  if (found == table.headings.end()) return std::nullopt;
  return found - table.headings.begin();
}

void assign_named(Sheet& sheet, const ColumnName& name) {
  if (name.heading.empty()) return;
  const Table& table = *sheet.table;
  const auto [field, unit] = name.meaning;
  const std::optional<std::size_t> column = find_column(table, name.heading);
  if (!column) {
    std::vector<std::string> shown;
    shown.reserve(table.headings.size());
    for (const Heading& heading : table.headings) shown.push_back(echo(heading.text));
    refuse({table.file, table.header_line, name.heading},
           "no such column for --column; " + suggest(name.heading, {shown.begin(), shown.end()}));
  }
  sheet.fields.at(index_of(field)) = Column{*column, measure_of(field), unit};
}

/// Published traces have columns that say nothing about placement, and are not worth a note.
void recognise_trace(Sheet& sheet, std::span<const ColumnName> names) {
  const auto pass_over = [&](std::string_view headings) {
    std::erase_if(sheet.others, [&](std::size_t column) {
      return is_one_of(squashed(sheet.heading(column).field), headings);
    });
  };
  const bool is_alibaba = sheet[Field::kGpuMilli].has_value();
  if (is_alibaba) pass_over("qos podphase");

  // Philly's "virtual clusters" are teams' queues.
  const std::optional<std::size_t> team = find_column(*sheet.table, "cluster");
  if (team && find_column(*sheet.table, "gpu_time") && !sheet[Field::kQueue]) {
    if (!is_named(Field::kQueue, names)) assign(sheet, *team, {Field::kQueue, std::nullopt});
    pass_over("cluster gputime");
  }
}

void refuse_unknown(const Sheet& sheet, std::size_t column, Subject subject,
                    std::span<const ColumnName> named) {
  const Heading& heading = sheet.table->headings[column];
  const bool is_key = heading.kind == Heading::Kind::kKey;
  std::vector<std::string_view> names;
  for (const Field field : native_fields(subject)) {
    if (is_key || !(sheet[field] || is_named(field, named))) names.push_back(name_of(field));
  }
  if (is_key) {
    names.emplace_back("resources");
    for (const Tier& tier : sheet.tiers) names.emplace_back(tier.name);
    if (subject == Subject::kJobs) names.emplace_back("roles");
    refuse(sheet.heading(column), "unknown key; " + suggest(heading.text, names));
  }
  if (near_miss(heading.text, names)) {
    refuse(sheet.heading(column), "unknown name; " + suggest(heading.text, names));
  }
}

void require_gpus(const Sheet& sheet, Subject subject) {
  const Table& table = *sheet.table;
  if (sheet[Field::kGpus] || sheet[Field::kShape] || sheet[Field::kTopology]) return;
  if (table.separator == 0 && table.row_bound == 0) return;  // Refused for having no rows.
  if (subject == Subject::kJobs && sheet[Field::kGpuMemory]) return;
  const Location where{table.file, table.header_line, "gpus"};
  if (table.separator == 0) refuse(where, "is missing; add it to each entry");
  refuse(where,
         fmt::format("no such column; start with a header such as name,gpus, separated by commas{}",
                     subject == Subject::kJobs ? ", or give --column gpus=HEADING" : ""));
}

}  // namespace

Sheet::Sheet(std::string file, std::string bytes, Subject subject,
             std::span<const ColumnName> names)
    : table(open_table(std::move(file), std::move(bytes), subject, names)) {
  for (const ColumnName& name : names) assign_named(*this, name);
  absl::flat_hash_set<std::string> seen;
  for (std::size_t column = 0; column < table->headings.size(); ++column) {
    const std::string key = squashed(table->headings[column].text);
    if (!key.empty() && !seen.insert(key).second && table->separator != 0) {
      refuse(heading(column), "is given twice; keep one");
    }
    const std::optional<Meaning> meaning = meaning_of(key, subject);
    if (is_named(key, names) || (meaning && is_named(meaning->field, names))) continue;
    if (meaning) {
      assign(*this, column, *meaning);
    } else {
      others.push_back(column);
    }
  }
  if (subject == Subject::kJobs) recognise_trace(*this, names);
  if (subject == Subject::kNodes) find_tiers(*this);
  for (const std::size_t column : others) refuse_unknown(*this, column, subject, names);
  require_gpus(*this, subject);
  keep_latest_rows(*this);
}

Location Sheet::heading(std::size_t column) const {
  return {table->file, table->headings[column].line, table->headings[column].text};
}

}  // namespace berth
