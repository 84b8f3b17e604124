#include "berth/formats/gangs.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "berth/formats/text.hpp"

namespace berth {
namespace {

constexpr std::array kOfTheWholeJob{Field::kSubmit,       Field::kDuration,  Field::kPriority,
                                    Field::kQueue,        Field::kTimeLimit, Field::kMovable,
                                    Field::kPreemptible,  Field::kService,   Field::kScheduledTime,
                                    Field::kDeletionTime, Field::kRequire,   Field::kPrefer,
                                    Field::kRealState};

struct GangRows {
  /// A cell that outlives its row.
  struct Term {
    std::size_t column;
    std::size_t line;
    std::string text;
  };

  Demand demand{};
  std::vector<Term> terms{};

  void add_terms(const Sheet& sheet, const Record& record) {
    for (const Field field : kOfTheWholeJob) {
      const std::string_view text = record.text(field);
      const std::optional<Column>& column = sheet[field];
      if (!column || text.empty()) continue;
      const auto earlier = std::ranges::find(terms, column->index, &Term::column);
      if (earlier == terms.end()) {
        terms.push_back({column->index, record.row()[column->index].line, std::string(text)});
      } else if (earlier->text != text) {
        record.refuse(field, fmt::format("differs from {} on line {} of the same gang; give it "
                                         "once, or write it alike on each row",
                                         echo(earlier->text), earlier->line));
      }
    }
  }
};

/// A gang's rows need not be together, so they are gathered in a pass of their own.
absl::flat_hash_map<std::string, GangRows> gather_gangs(const Sheet& sheet, DemandReader& demands) {
  absl::flat_hash_map<std::string, GangRows> gangs;
  if (!sheet[Field::kGang]) return gangs;
  Record::for_each(sheet, [&](const Record& record) {
    const std::string_view name = record.text(Field::kGang);
    if (name.empty()) return;
    GangRows& gang = gangs[to_absl(name)];
    demands.add_roles(record, gang.demand);
    gang.add_terms(sheet, record);
  });
  return gangs;
}

}  // namespace

void for_each_job(const Sheet& sheet, DemandReader& demands,
                  absl::FunctionRef<void(const Record&, std::uint32_t)> visit) {
  absl::flat_hash_map<std::string, GangRows> unvisited = gather_gangs(sheet, demands);
  Record::for_each(sheet, [&](const Record& record) {
    const std::string_view name = record.text(Field::kGang);
    if (name.empty()) {
      visit(record, demands.read(record));
    } else if (const auto entry = unvisited.extract(to_absl(name))) {
      GangRows& gang = entry.mapped();
      Row whole = record.row();
      for (const auto& [column, line, text] : gang.terms) whole[column] = {text, line};
      const Record job = record.with(whole);
      visit(job, demands.finish(job, std::move(gang.demand)));
    }
  });
}

}  // namespace berth
