#include <filesystem>
#include <utility>

#include <fmt/format.h>

#include "berth/report/finding.hpp"
#include "berth/report/sections.hpp"
#include "berth/report/summary.hpp"

namespace berth {
namespace {

/// A page gets passed around, so it leaves out the folders.
std::string describe(const Sources& sources, const Experiment& experiment) {
  const auto name = [](std::string_view path) {
    return std::filesystem::path(path).filename().string();
  };
  return fmt::format("Cluster: {}. Jobs: {}. Seed: {}.", name(sources.cluster),
                     sources.jobs.empty() ? "generated" : name(sources.jobs), experiment.seed);
}

}  // namespace

std::string format_html(const Results& results, const Sources& sources) {
  std::vector<std::string> notes = describe_setting(results);
  notes.push_back(describe(sources, results.experiment));
  return render(
      {.title = "berth simulate",
       .finding = finding_of(results),
       .notes = std::move(notes),
       .sections = {key_figures(results), over_time(results), waits_by_size(results),
                    waits_by_queue(results), links_and_tiers(results), why_idle(results),
                    placement_or_order(results), cluster_map(results), all_figures(results)}});
}

}  // namespace berth
