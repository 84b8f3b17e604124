#pragma once

// What the terminal and the page both say of an inspection. It holds users' text as they wrote it.

#include <string>
#include <vector>

#include "berth/report/inspection.hpp"
#include "berth/report/table.hpp"

namespace berth {

/// A heading, lines under it, and then any text that is to be copied as it is.
struct Passage {
  std::string title{};
  std::vector<std::string> lines{};
  std::string code{};
};

struct ModelTotals {
  /// Empty if it is not known.
  std::string model{};
  Findings::Totals totals{};
  std::vector<NodeId> nodes{};
};

/// The most GPUs first.
std::vector<ModelTotals> totals_by_model(const Inspection& inspection);

/// "4", "0.25".
std::string gpu_amount(Share gpus);
/// "1 GPU", "0.25 GPUs".
std::string gpus_in_words(Share gpus);
/// "2026-01-31T12:00:00Z".
std::string utc_time(Time since_1970);
double occupancy_with(const Findings& findings, Share more = {});
std::int64_t gpus_short_of_goal(const Inspection& inspection);
/// For jobs of one whole GPU.
Share usable_gpus(const Findings& findings);

std::string headline_of(const Inspection& inspection);
std::string describe_occupancy(const Inspection& inspection);
/// Both are for a cluster with free GPUs.
Table table_of_sizes(const Inspection& inspection);
std::string describe_sizes(const Inspection& inspection);
/// Empty if no node is.
std::string describe_closed(const Inspection& inspection);

/// "3 jobs wait, for 12 GPUs".
std::string describe_waits(const Inspection& inspection);
/// One for all the jobs that wait alike.
std::vector<Passage> passages_on_waits(const Inspection& inspection);
std::vector<Passage> passages_on_plans(const Inspection& inspection);
/// Empty if the jobs are packed well enough.
std::vector<Passage> passages_on_packing(const Inspection& inspection);

/// Keeps so many, and says how many are left out.
void keep_first(std::vector<std::string>& lines, std::size_t most);

}  // namespace berth
