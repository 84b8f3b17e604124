#pragma once

// What CSV and YAML have in common: rows of text under headings.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>

#include "berth/model/cluster.hpp"

namespace berth {

inline constexpr std::size_t kMaxColumns = 1000;
inline constexpr std::size_t kMaxRowBytes = std::size_t{64} << 10;

struct Heading {
  enum class Kind : std::uint8_t {
    /// Of CSV, which often comes from other programs with columns that mean nothing here.
    kColumn,
    /// Of YAML, which is written for berth, so that an unknown one is a mistake.
    kKey,
    /// A key under YAML's `resources`.
    kResource,
  };

  std::string text;
  std::size_t line = 1;
  Kind kind = Kind::kColumn;
};

struct Cell {
  /// Without surrounding space.
  std::string_view text{};
  std::size_t line = 1;
};

/// One cell for each heading, valid while the row is being visited.
using Row = std::vector<Cell>;

struct Table {
  virtual ~Table() = default;

  /// Visits the rows in order until `visit` returns false. Scans may nest. Throws `InputError`.
  virtual void scan(absl::FunctionRef<bool(const Row&)> visit) const = 0;

  std::string file;
  std::vector<Heading> headings;
  std::size_t header_line = 1;
  /// No fewer than the rows, and known without reading them.
  std::size_t row_bound = 0;
  /// Between cells; zero for YAML.
  char separator = 0;
  /// Those that a YAML file lists beside its nodes.
  std::vector<Tier> tiers;
};

/// The header is the early line that has the most cells that pass `is_heading`.
std::unique_ptr<Table> csv_table(std::string file, std::string text,
                                 absl::FunctionRef<bool(std::string_view)> is_heading);

/// The rows are the document's list, or the list under its `list_key`.
std::unique_ptr<Table> yaml_table(std::string file, const std::string& text,
                                  std::string_view list_key);

}  // namespace berth
