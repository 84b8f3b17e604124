#pragma once

// How close together a job asks its workers to be. All of this throws `InputError`.

#include "berth/formats/record.hpp"
#include "berth/model/demand.hpp"
#include "berth/model/input_error.hpp"

namespace berth {

/// A job names a tier that the cluster lacks, which may be the fault of either file.
class UnknownTier : public InputError {
 public:
  explicit UnknownTier(const InputError& error) : InputError(error) {}
};

/// Of the whole job.
Closeness closeness_of(const Record& record, const Cluster& cluster);

/// Of the row's own workers.
Grouping grouping_of(const Record& record, const Cluster& cluster);

/// Refuses groups that leave some of a role's workers over. `demand` has all its rows' workers.
void check_groups(const Record& record, const Demand& demand);

}  // namespace berth
