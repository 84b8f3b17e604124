#include "berth/formats/latest_rows.hpp"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "berth/formats/record.hpp"
#include "berth/formats/recording/cells.hpp"
#include "berth/formats/recording/job_rows.hpp"
#include "berth/formats/text.hpp"

namespace berth {
namespace {

/// Some of another table's rows.
class ChosenRows final : public Table {
 public:
  ChosenRows(std::unique_ptr<Table> all, std::vector<bool> is_chosen)
      : Table(*all), all_(std::move(all)), is_chosen_(std::move(is_chosen)) {
    row_bound = static_cast<std::size_t>(std::ranges::count(is_chosen_, true));
  }

  void scan(absl::FunctionRef<bool(const Row&)> visit) const override {
    std::size_t place = 0;
    all_->scan([&](const Row& row) { return !is_chosen_[place++] || visit(row); });
  }

 private:
  std::unique_ptr<Table> all_;
  std::vector<bool> is_chosen_;
};

struct RevisedRow {
  /// Jobs are numbered as they appear.
  std::size_t job = 0;
  std::int64_t revision = 0;
  std::int64_t rows = 1;
  bool has_workers = true;
};

/// How many rows are left without those of a last revision that was cut short.
std::size_t whole_rows(const std::vector<RevisedRow>& rows) {
  if (rows.empty()) return 0;
  const RevisedRow& last = rows.back();
  const auto is_like_last = [&](const RevisedRow& row) {
    return row.job == last.job && row.revision == last.revision;
  };
  if (std::ranges::count_if(rows, is_like_last) >= last.rows) return rows.size();
  std::size_t whole = rows.size();
  while (whole > 0 && is_like_last(rows[whole - 1])) --whole;
  return whole;
}

}  // namespace

void drop_torn_row(std::string& bytes) {
  const std::size_t header_end = bytes.find('\n');
  if (header_end == std::string::npos || bytes.back() == '\n') return;
  const std::string_view header(bytes.data(), header_end);
  if (!header.ends_with(kVersionHeading)) return;
  const std::size_t last_begins = bytes.rfind('\n') + 1;
  const std::string_view last = std::string_view(bytes).substr(last_begins);
  if (std::ranges::count(last, ',') < std::ranges::count(header, ',') || !is_digit(last.back())) {
    bytes.resize(last_begins);
  }
}

void keep_latest_rows(Sheet& sheet) {
  if (!sheet[Field::kRecordVersion] || sheet.table->row_bound == 0) return;
  constexpr std::int64_t kAny = std::int64_t{1} << 53;
  const bool has_revisions = sheet[Field::kRevision] && sheet[Field::kName];
  std::vector<RevisedRow> rows;
  absl::flat_hash_map<std::string, std::size_t> jobs;
  Record::for_each(sheet, [&](const Record& record) {
    if (record.whole(Field::kRecordVersion, 0, kAny) != kRecordingVersion) {
      record.refuse(
          Field::kRecordVersion,
          fmt::format("is not {}; read it with the berth that recorded it", kRecordingVersion));
    }
    if (!has_revisions) return;
    const bool is_outside = record.text(Field::kRealState) == name_of(RecordedJob::State::kOutside);
    rows.push_back({jobs.try_emplace(to_absl(record.text(Field::kName)), jobs.size()).first->second,
                    record.whole(Field::kRevision, 0, kAny).value_or(0),
                    record.whole(Field::kRevisionRows, 1, kAny).value_or(1),
                    !is_outside && record.text(Field::kWorkers) != "0"});
  });
  if (!has_revisions) return;

  const std::size_t whole = whole_rows(rows);
  std::vector<std::int64_t> latest(jobs.size());
  for (const RevisedRow& row : std::span(rows).first(whole)) {
    latest[row.job] = std::max(latest[row.job], row.revision);
  }
  std::vector<bool> is_chosen(rows.size());
  for (std::size_t i = 0; i < whole; ++i) {
    is_chosen[i] = rows[i].has_workers && rows[i].revision == latest[rows[i].job];
  }
  sheet.table = std::make_unique<ChosenRows>(std::move(sheet.table), std::move(is_chosen));
}

}  // namespace berth
