#include "berth/formats/named_resources.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"

namespace berth {
namespace {

/// Every node carries them all, and every placement checks them all.
constexpr std::size_t kMaxNamedResources = 32;

std::optional<Column> find_other(const Sheet& sheet, std::string_view name) {
  const std::string key = squashed(name);
  for (const std::size_t column : sheet.others) {
    if (!key.empty() && squashed(sheet.heading(column).field) == key) return Column{column};
  }
  return std::nullopt;
}

/// False for a column of remarks or owners, which both files may happen to have.
bool holds_counts(const Table& table, std::size_t column) {
  bool has_number = false;
  bool has_words = false;
  table.scan([&](const Row& row) {
    const std::string_view text = row[column].text;
    has_number = !text.empty() && (is_digit(text[0]) || (text[0] == '-' && text.size() > 1));
    has_words |= !text.empty();
    return !has_number;
  });
  return has_number || !has_words;
}

bool is_resource(const Sheet& nodes, std::size_t column, const std::vector<Sheet*>& workloads) {
  const Heading& heading = nodes.table->headings[column];
  if (heading.kind == Heading::Kind::kResource) return true;
  const auto asks = [&](const Sheet* jobs) { return find_other(*jobs, heading.text).has_value(); };
  // Row numbers are in both files without being a resource.
  return !is_one_of(squashed(heading.text), "id no index row unnamed0") &&
         !meaning_of(heading.text, Subject::kNodes) && std::ranges::any_of(workloads, asks) &&
         holds_counts(*nodes.table, column);
}

void find_columns(Sheet& sheet, const std::vector<std::string>& names, std::string_view if_resource,
                  std::vector<std::string>& notes) {
  for (const std::string& name : names) sheet.resources.push_back(find_other(sheet, name));
  for (const std::size_t column : sheet.others) {
    const auto is_this = [&](const auto& used) { return used && used->index == column; };
    if (std::ranges::any_of(sheet.resources, is_this)) continue;
    const Heading& heading = sheet.table->headings[column];
    std::string note = fmt::format("column ignored; if it is a resource, {}", if_resource);
    if (heading.text.empty()) note = fmt::format("column {} ignored; it has no name", column + 1);
    if (heading.kind == Heading::Kind::kResource) note = if_resource;
    note = located(sheet.heading(column), note);
    // One file may be both the jobs and the history.
    if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
  }
}

}  // namespace

std::vector<std::string> match_resources(Sheet* nodes, const std::vector<Sheet*>& workloads,
                                         std::vector<std::string>& notes) {
  std::vector<std::string> names;
  if (nodes) {
    for (const std::size_t column : nodes->others) {
      if (!is_resource(*nodes, column, workloads)) continue;
      const Location where = nodes->heading(column);
      if (names.size() == kMaxNamedResources) {
        refuse(where, fmt::format("over {} named resources; remove some", kMaxNamedResources));
      }
      if (!is_plain_name(where.field)) refuse(where, kNotAPlainName);
      names.push_back(absl::AsciiStrToLower(to_absl(where.field)));
    }
    find_columns(*nodes, names, "no job asks for it", notes);
  }
  for (Sheet* jobs : workloads) {
    find_columns(*jobs, names, "the cluster does not count it, so it is unlimited", notes);
  }
  return names;
}

}  // namespace berth
