#pragma once

// What the terminal and the page both say.

#include <string>
#include <vector>

#include "berth/report/figures.hpp"
#include "berth/report/results.hpp"
#include "berth/report/table.hpp"

namespace berth {

/// What was run and on what assumptions, a sentence each.
std::vector<std::string> describe_setting(const Results& results);

/// What `Experiment::comm_share` assumes, in a sentence.
std::string describe_slowing(const Experiment& experiment);

/// The policies, and what really happened too if that has this figure.
std::span<const PolicyResult> rows_with(const Figure& figure, const Results& results);

/// Whether the figure says anything of this experiment.
bool applies(const Figure& figure, const Results& results);

/// Whether any job that started had to wait, under any policy or in reality.
bool any_waited(const Results& results);

/// The tables that apply. Only so many of the largest queues get a row.
std::vector<Table> summary_tables(const Results& results, std::size_t most_queues);

}  // namespace berth
