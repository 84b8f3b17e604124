#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "berth/formats/record.hpp"
#include "berth/formats/splitter.hpp"

namespace berth {

/// Reads what the rows of a sheet of jobs need, and numbers the distinct demands as they appear.
class DemandReader {
 public:
  DemandReader(const Sheet& sheet, Splitter& splitter);
  DemandReader(const DemandReader&) = delete;
  DemandReader& operator=(const DemandReader&) = delete;

  /// The number of the demand of a job that has only this row.
  std::uint32_t read(const Record& record);

  /// Adds the row's workers to those of its gang, keeping the largest first.
  void add_roles(const Record& record, Demand& gang);
  /// The number of a demand that has all its roles. `record` has the cells of the whole job.
  std::uint32_t finish(const Record& record, Demand demand);

  /// By number.
  const Demand& operator[](std::uint32_t number) const { return demands_[number]; }
  std::vector<Demand> demands() && { return std::move(demands_); }

 private:
  /// A demand by its number. It carries its hash, so that the set grows without visiting demands.
  struct Entry {
    std::uint32_t hash;
    std::uint32_t number;

    template <class Hash>
    friend Hash AbslHashValue(Hash state, Entry entry) {
      return Hash::combine(std::move(state), entry.hash);
    }
  };
  struct SameDemand {
    const std::vector<Demand>* demands;

    bool operator()(Entry a, Entry b) const {
      return a.hash == b.hash && (*demands)[a.number] == (*demands)[b.number];
    }
  };

  Splitter& splitter_;
  /// All that bear on a demand.
  std::vector<std::optional<Column>> columns_;
  /// Traces repeat a few requests, so most rows are recognised by their text, without parsing.
  absl::flat_hash_map<std::string, std::uint32_t> by_text_;
  std::string text_;
  std::vector<Demand> demands_;
  absl::flat_hash_set<Entry, absl::Hash<Entry>, SameDemand> entries_{0, absl::Hash<Entry>(),
                                                                     SameDemand{&demands_}};
};

}  // namespace berth
