#pragma once

#include <stdexcept>

namespace berth {

/// A fault in what the user gave, which the user can mend. The message says where and how.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace berth
