#pragma once

#include <string>

#include "berth/report/results.hpp"

namespace berth {

/// One sentence on how the first policy did, against the best of the others if there are any.
std::string finding_of(const Results& results);

}  // namespace berth
