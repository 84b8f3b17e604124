#include "berth/kube/cel/expression.hpp"

#include <array>
#include <cstddef>
#include <memory_resource>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/kube/cel/parser.hpp"

namespace berth::kube::cel {

struct Expression::Program {
  std::pmr::monotonic_buffer_resource constants;
  Term root;
  std::string problem;
};

Expression::Expression(std::string_view text) : program_(std::make_unique<Program>()) {
  try {
    program_->root = parse(text, program_->constants);
  } catch (const BadValue& bad) {
    program_->problem = bad.what();
  }
}

Expression::Expression(Expression&&) noexcept = default;
Expression& Expression::operator=(Expression&&) noexcept = default;
Expression::~Expression() = default;

const std::string& Expression::problem() const { return program_->problem; }

Answer Expression::evaluate(std::string_view driver, const Device& device) const {
  if (!problem().empty()) return {.error = problem()};
  // The keys of a device's 32 attributes fit, with some strings, so the heap is seldom used.
  std::array<std::byte, 4096> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  Scope scope{memory, driver, &device};
  const Value value = value_of(program_->root, scope);
  if (const bool* holds = value.as<bool>()) return {*holds};
  const auto* failure = value.as<Failure>();
  if (!failure)
    return {.error = fmt::format("it gives a value of type {}, not bool", type_name(value))};
  if (failure->subject.empty()) return {.error = std::string(failure->what)};
  // In Kubernetes' words, which have no quotes.
  const std::string quoted = echo(failure->subject);
  return {.error = fmt::format("{}: {}", failure->what, quoted.substr(1, quoted.size() - 2))};
}

}  // namespace berth::kube::cel
