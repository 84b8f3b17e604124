#include "berth/model/rules.hpp"

#include <algorithm>

namespace berth {

bool Selector::matches(const Identity& worker) const {
  if (spaces && std::ranges::count(*spaces, worker.space) == 0) return false;
  return std::ranges::all_of(tests, [&](const LabelTest& test) {
    const auto label = std::ranges::find(worker.labels, test.key, &Labels::value_type::first);
    const bool has_it = label != worker.labels.end() &&
                        (test.values.empty() || std::ranges::count(test.values, label->second) > 0);
    return has_it != test.negated;
  });
}

}  // namespace berth
