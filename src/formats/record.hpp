#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/formats/sheet.hpp"
#include "berth/model/cluster.hpp"

namespace berth {

/// Of one node or one whole job. Each is under a thousandth of `Amount::unlimited()`.
inline constexpr Millicores kMaxCpu = 10'000'000 * kCore;
inline constexpr Bytes kMaxMemory{std::int64_t{1} << 50};
inline constexpr Count kMaxCount{std::int64_t{1} << 50};

/// A moment, and whether it was written as a date.
struct Moment {
  Time time;
  bool is_date;
};

/// One row of a sheet, read as values. A missing column and an empty cell both give nothing; a bad
/// value throws an `InputError` that says where it is.
class Record {
 public:
  /// Visits each row. Throws if there is none.
  static void for_each(const Sheet& sheet, absl::FunctionRef<void(const Record&)> visit);

  const Row& row() const { return row_; }
  /// Another row under the same headings.
  Record with(const Row& row) const { return {sheet_, row, notation_}; }

  std::size_t line() const { return row_.front().line; }

  bool has(Field field) const { return sheet_[field].has_value(); }

  /// As written, and valid while the row is.
  std::string_view raw(const std::optional<Column>& column) const {
    return column ? row_[column->index].text : std::string_view();
  }
  std::string_view text(Field field) const;
  std::string_view text(const std::optional<Column>& column) const;
  /// The parts of "a|b" or "a, b".
  std::vector<std::string_view> list(Field field) const;
  Labels labels(Field field) const;

  /// In the base unit of the field's measure.
  std::optional<double> quantity(Field field, std::int64_t max) const;
  std::optional<std::int64_t> whole(Field field, std::int64_t min, std::int64_t max) const;
  std::optional<bool> flag(Field field) const;
  std::optional<Bytes> bytes(Field field) const;
  std::optional<Time> span(Field field) const;
  std::optional<Moment> moment(Field field) const;
  /// CPU and memory that are not stated come from `otherwise`; named resources are zero.
  Resources resources(const Resources& otherwise) const;

  /// `problem` follows the value, if there is one: "is negative; give 0 or more".
  [[noreturn]] void refuse(Field field, std::string_view problem) const;
  [[noreturn]] void refuse(const Column& column, std::string_view problem) const;
  /// The same without the value, for a fault that other rows have a part in.
  [[noreturn]] void refuse_row(Field field, std::string_view problem) const;

 private:
  Record(const Sheet& sheet, const Row& row, Notation& notation)
      : sheet_(sheet), row_(row), notation_(notation) {}

  /// `parse` of the cell's text, unless it has none.
  template <class Parse>
  auto read(const std::optional<Column>& column, Parse parse) const;

  const Sheet& sheet_;
  const Row& row_;
  Notation& notation_;
};

}  // namespace berth
