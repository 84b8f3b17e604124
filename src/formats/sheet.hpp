#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "berth/formats/column_names.hpp"
#include "berth/formats/message.hpp"
#include "berth/formats/table.hpp"
#include "berth/model/ids.hpp"

namespace berth {

struct Column {
  std::size_t index = 0;
  Measure measure = Measure::kItems;
  /// Of bare numbers, where the heading names one.
  std::optional<double> unit{};
};

/// A table whose headings are understood.
struct Sheet {
  /// `names` overrule what headings would mean by themselves. Throws `InputError` for a repeated,
  /// misspelled or missing column.
  Sheet(std::string file, std::string bytes, Subject subject,
        std::span<const ColumnName> names = {});

  const std::optional<Column>& operator[](Field field) const { return fields[index_of(field)]; }
  Location heading(std::size_t column) const;

  std::unique_ptr<Table> table;
  std::array<std::optional<Column>, kFieldCount> fields{};
  /// Columns that are no field: named resources, or of no use.
  std::vector<std::size_t> others;
  /// In the order of `Cluster::resource_names`.
  std::vector<std::optional<Column>> resources;
  /// Where nodes close, each row has so much of two more resources, which a closure takes from its
  /// node: one that every worker needs, and one that those need that do not tolerate a cordon.
  std::optional<Count> doors{};
  /// Of a sheet of nodes, the narrowest first.
  std::vector<Tier> tiers;
  /// By tier. Without a column, only `labels` can name its domains.
  std::vector<std::optional<Column>> domains;
};

}  // namespace berth
