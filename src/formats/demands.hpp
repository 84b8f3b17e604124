#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/formats/record.hpp"
#include "berth/formats/splitter.hpp"

namespace berth {

/// Reads what the rows of a sheet of jobs need, and numbers the distinct demands as they appear.
class DemandReader {
 public:
  DemandReader(const Sheet& sheet, Splitter& splitter);

  std::uint32_t read(const Record& record);

  /// By number.
  std::vector<Demand> demands() &&;

 private:
  Splitter& splitter_;
  /// All that bear on a demand.
  std::vector<std::optional<Column>> columns_;
  /// Traces repeat a few requests, so most rows are recognised by their text, without parsing.
  absl::flat_hash_map<std::string, std::uint32_t> by_text_;
  std::string text_;
  absl::flat_hash_map<Demand, std::uint32_t> numbers_;
};

}  // namespace berth
