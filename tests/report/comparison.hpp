#pragma once

#include <deque>
#include <string_view>

#include "berth/formats/inputs.hpp"
#include "berth/report/results.hpp"

namespace berth {

/// A built-in policy that comes with the given order.
inline const PolicyInfo* under(std::string_view order, std::string_view policy) {
  static std::deque<PolicyInfo> variants;
  PolicyInfo& variant = variants.emplace_back(*find_policy(policy));
  variant.order = order;
  return &variant;
}

/// An experiment written in the product's own input language, and run.
struct Comparison {
  Comparison(std::string_view cluster, std::string_view jobs, Experiment plan)
      : inputs(parse_inputs(cluster, jobs)),
        experiment(std::move(plan)),
        policies(run_experiment(inputs.cluster, inputs.jobs, experiment)) {}

  Results results() const { return {inputs.cluster, inputs.jobs, experiment, policies}; }

  Inputs inputs;
  Experiment experiment;
  std::vector<PolicyResult> policies;
};

/// For 2x4. Waits in seconds, of big and of small:
///   spread under skip    90, 0
///   binpack under skip    0, 0
///   spread under fifo    90, 80
inline constexpr std::string_view kScattered = R"(name,submit,duration,gpus,queue
one,0,100,1,a
two,0,100,1,a
big,10,50,4,b
small,20,10,2,a)";

}  // namespace berth
