#pragma once

// The part of the Common Expression Language that device selectors use. docs/devices.md lists it.

#include <memory>
#include <string>
#include <string_view>

#include "berth/kube/objects/device.hpp"

namespace berth::kube::cel {

struct Answer {
  bool holds = false;
  /// Why it has no value for this device, or empty: "no such key: profile".
  std::string error{};
};

class Expression {
 public:
  /// It never throws for bad text; see `problem`.
  explicit Expression(std::string_view text);
  Expression(Expression&&) noexcept;
  Expression& operator=(Expression&&) noexcept;
  ~Expression();

  /// What is malformed, too large or not implemented. If it is not empty, nothing may be evaluated.
  const std::string& problem() const;
  Answer evaluate(std::string_view driver, const Device& device) const;

 private:
  struct Program;

  std::unique_ptr<Program> program_;
};

}  // namespace berth::kube::cel
