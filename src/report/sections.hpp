#pragma once

// The parts of an experiment's page. One that does not apply has no blocks.

#include "berth/report/page.hpp"
#include "berth/report/results.hpp"

namespace berth {

/// From the figures, which are means over all runs.
Section key_figures(const Results& results);
Section waits_by_queue(const Results& results);
Section links_and_tiers(const Results& results);
Section why_idle(const Results& results);
Section placement_or_order(const Results& results);
Section all_figures(const Results& results);

/// From what each policy's first run recorded.
Section over_time(const Results& results);
Section waits_by_size(const Results& results);
Section cluster_map(const Results& results);

}  // namespace berth
