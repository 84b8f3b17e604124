#include <fmt/format.h>

#include "berth/report/results.hpp"
#include "berth/report/summary.hpp"

namespace berth {

std::string format_text(const Results& results) {
  constexpr std::size_t kQueuesShown = 5;
  std::string text = fmt::format("{}\n", fmt::join(describe_setting(results), "\n"));
  for (const Table& table : summary_tables(results, kQueuesShown))
    text += "\n" + format_table(table);
  for (const PolicyResult& result : results.policies) {
    const std::vector<std::string>& story = result.runs.front().explanation;
    if (story.empty()) continue;
    text += fmt::format("\n{} under {}:\n  {}\n", results.experiment.explain, result.policy->name,
                        fmt::join(story, "\n  "));
  }
  return text;
}

}  // namespace berth
