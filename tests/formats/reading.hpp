#pragma once

// What the readers made of some text, in words that a test can state.

#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "berth/formats/inputs.hpp"
#include "berth/model/input_error.hpp"
#include "berth/model/text.hpp"

namespace berth {

/// "name at 0 for 7200000: 8 GPUs", with times in milliseconds.
inline std::vector<std::string> jobs_in(const Inputs& inputs) {
  std::vector<std::string> lines;
  for (const TraceJob& job : inputs.jobs.jobs) {
    std::string line = job.name + " at " + std::to_string(job.submit.count());
    if (job.duration) line += " for " + std::to_string(job.duration->count());
    lines.push_back(line + ": " + describe(inputs.jobs.demands.at(job.demand), inputs.cluster));
  }
  return lines;
}

inline std::vector<std::string> read_jobs(std::string_view text) {
  return jobs_in(parse_inputs("4x8", text));
}

inline std::vector<Queue> listed(const Queues& queues) { return {queues.begin(), queues.end()}; }

/// Of the first job.
inline Request request_in(std::string_view text) {
  return parse_inputs("4x8", text).jobs.demands.at(0).roles.at(0).request;
}

struct Refusal {
  std::string text;
  /// How the message starts.
  std::string_view message;
};

inline std::string refusal_of(std::string_view cluster, std::string_view jobs,
                              std::string_view queues = "") {
  try {
    parse_inputs(cluster, jobs, queues);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

inline void expect_refusal(const std::string& actual, std::string_view start) {
  EXPECT_THAT(actual, testing::StartsWith(std::string(start)));
  EXPECT_THAT(actual, testing::HasSubstr("; ")) << "no remedy";
}

inline void expect_jobs_refused(const std::vector<Refusal>& cases) {
  for (const auto& [text, message] : cases) expect_refusal(refusal_of("4x8", text), message);
}

inline void expect_cluster_refused(const std::vector<Refusal>& cases) {
  for (const auto& [text, message] : cases) expect_refusal(refusal_of(text, ""), message);
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

}  // namespace berth
