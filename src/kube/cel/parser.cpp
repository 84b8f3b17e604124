#include "berth/kube/cel/parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/kube/cel/tokens.hpp"

namespace berth::kube::cel {
namespace {

/// The API server's limit.
constexpr std::size_t kLongestExpression = std::size_t{10} * 1024;
/// Twice what CEL's specification asks an implementation to take.
constexpr int kDeepestTerm = 64;
/// Each keeps memory of its own.
constexpr int kMostPatterns = 64;

/// From the loosest to the tightest. All group to the left.
constexpr auto kBinarySigns =
    std::to_array<std::string_view>({"== != < <= > >= in", "+ -", "* / %"});

void check_depth(int depth) {
  if (depth > kDeepestTerm) throw BadValue(fmt::format("it is nested over {} deep", kDeepestTerm));
}

template <class... Terms>
std::vector<Term> terms(Terms... each) {
  std::vector<Term> all;
  (all.push_back(std::move(each)), ...);
  return all;
}

// NOLINTBEGIN(misc-no-recursion): each cycle passes `expression`, which stops at `kDeepestTerm`.
class Parser {
 public:
  Parser(std::string_view text, std::pmr::memory_resource& memory)
      : tokens_(tokenize(text)), memory_(memory) {}

  Term whole() {
    Term term = expression();
    if (next().kind != Token::Kind::kEnd) expected("an operator");
    return term;
  }

 private:
  using enum Term::Kind;

  const Token& next() const { return tokens_[place_]; }

  bool accept(std::string_view spelling) {
    if (next().spelling != spelling) return false;
    ++place_;
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    const bool is_over = next().kind == Token::Kind::kEnd;
    throw BadValue(fmt::format("{} is missing {}", what,
                               is_over ? "at the end" : "before " + echo(next().spelling)));
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) expected(echo(spelling));
  }

  std::string_view name() {
    if (next().kind != Token::Kind::kName) expected("a name");
    return tokens_[place_++].spelling;
  }

  Term text(std::string_view meaning) { return {.constant = {Scope{memory_}.keep(meaning)}}; }

  Term finish(Term term) {
    for (const Term& operand : term.operands)
      term.height = std::max(term.height, operand.height + 1);
    check_depth(term.height);
    const auto is_constant = [](const Term& operand) { return operand.kind == kConstant; };
    if (!std::ranges::all_of(term.operands, is_constant)) return term;
    Scope scope{memory_};
    return {.constant = value_of(term, scope)};
  }

  Term call(std::string_view function, std::vector<Term> operands, bool is_method = false) {
    Term term{.kind = kCall, .operands = std::move(operands)};
    term.function = find_function(function, term.operands.size(), is_method);
    if (!term.function) {
      const std::size_t count = term.operands.size() - (is_method ? 1 : 0);
      refuse_part(
          fmt::format("{} with {} argument{}", echo(function), count, count == 1 ? "" : "s"));
    }
    const auto* written = term.operands.back().constant.as<std::string_view>();
    if (function == "matches" && written) {
      if (++patterns_ > kMostPatterns)
        throw BadValue(fmt::format("it has over {} patterns", kMostPatterns));
      term.pattern = compile_pattern(*written);
    }
    return finish(std::move(term));
  }

  Term expression() {
    check_depth(++depth_);
    Term term = chain(kOr);
    if (accept("?")) {
      Term then = expression();
      expect(":");
      term = finish({kConditional, terms(std::move(term), std::move(then), expression())});
    }
    --depth_;
    return term;
  }

  Term chain(Term::Kind kind) {
    std::vector<Term> operands;
    do {
      operands.push_back(kind == kOr ? chain(kAnd) : binary(0));
    } while (accept(kind == kOr ? "||" : "&&"));
    return operands.size() == 1 ? std::move(operands[0]) : finish({kind, std::move(operands)});
  }

  Term binary(std::size_t level) {
    if (level == kBinarySigns.size()) return unary();
    Term term = binary(level + 1);
    while (is_one_of(next().spelling, kBinarySigns[level])) {
      const std::string_view sign = tokens_[place_++].spelling;
      term = call(sign, terms(std::move(term), binary(level + 1)));
    }
    return term;
  }

  Term unary() {
    const std::string_view sign = next().spelling == "-" ? "-" : "!";
    // As in Kubernetes, a pair of signs is dropped, whatever the type of what follows.
    bool is_odd = false;
    while (accept(sign)) is_odd = !is_odd;
    if (is_odd && sign == "-" && next().kind == Token::Kind::kInteger)
      return suffixes(integer("-"));
    Term term = suffixes(primary());
    return is_odd ? call(sign, terms(std::move(term))) : std::move(term);
  }

  Term integer(std::string_view sign) {
    std::string_view digits = tokens_[place_++].spelling;
    const int base = take(digits, "0x") ? 16 : 10;
    const std::string written = fmt::format("{}{}", sign, digits);
    std::int64_t number = 0;
    if (std::from_chars(written.data(), std::to_address(written.end()), number, base).ec !=
        std::errc()) {
      throw BadValue(echo(tokens_[place_ - 1].spelling) + " is not an integer of 64 bits");
    }
    return {.constant = {number}};
  }

  Term primary() {
    if (next().kind == Token::Kind::kInteger) return integer("");
    if (next().kind == Token::Kind::kText) return text(tokens_[place_++].text);
    if (next().kind == Token::Kind::kName) return named(name());
    if (accept("[")) return finish({kList, series({}, "]")});
    if (!accept("(")) expected("a value");
    return enclosed();
  }

  /// Up to and with its closing parenthesis.
  Term enclosed() {
    Term term = expression();
    expect(")");
    return term;
  }

  std::vector<Term> series(std::vector<Term> all, std::string_view closer) {
    while (!accept(closer)) {
      all.push_back(expression());
      if (next().spelling != closer && !accept(",")) expected(echo(closer));
    }
    return all;
  }

  Term named(std::string_view word) {
    if (word == "true" || word == "false") return {.constant = {word == "true"}};
    if (accept("(")) return word == "has" ? presence() : call(word, series({}, ")"));
    const auto bound = std::ranges::find(variables_.rbegin(), variables_.rend(), word);
    if (bound != variables_.rend()) {
      return {.kind = kVariable, .variable = static_cast<std::size_t>(bound - variables_.rbegin())};
    }
    if (!accept(".")) refuse_part("the name " + echo(word));
    const std::string full_name = fmt::format("{}.{}", word, name());
    if (full_name != "cel.bind") refuse_part("the name " + echo(full_name));
    expect("(");
    const std::string_view variable = declaration();
    Term value = expression();
    expect(",");
    return binding(kBind, variable, std::move(value));
  }

  Term presence() {
    Term term = enclosed();
    if (term.kind != kCall || term.function->name != ".") throw BadValue("has() needs a field");
    return call("has()", std::move(term.operands));
  }

  std::string_view declaration() {
    const std::string_view variable = name();
    expect(",");
    return variable;
  }

  Term binding(Term::Kind kind, std::string_view variable, Term source) {
    variables_.push_back(variable);
    Term body = enclosed();
    variables_.pop_back();
    return finish({kind, terms(std::move(source), std::move(body))});
  }

  Term suffixes(Term term) {
    while (true) {
      if (accept(".")) {
        term = member(std::move(term));
      } else if (accept("[")) {
        const std::string_view function = accept("?") ? ".?" : "[]";
        term = call(function, terms(std::move(term), expression()));
        expect("]");
      } else {
        return term;
      }
    }
  }

  Term member(Term owner) {
    if (accept("?")) return call(".?", terms(std::move(owner), text(name())));
    const std::string_view word = name();
    if (!accept("(")) return call(".", terms(std::move(owner), text(word)));
    if (word == "orValue") return finish({kOrValue, terms(std::move(owner), enclosed())});
    if (word == "all" || word == "exists") {
      return binding(word == "all" ? kAll : kExists, declaration(), std::move(owner));
    }
    // Their arguments would be refused first, for a variable that is not known.
    if (is_one_of(word,
                  "map filter exists_one existsone transformlist transformmap sortby optmap "
                  "optflatmap")) {
      refuse_part("the macro " + echo(word));
    }
    return call(word, series(terms(std::move(owner)), ")"), true);
  }

  std::vector<Token> tokens_;
  std::pmr::memory_resource& memory_;
  std::size_t place_ = 0;
  std::vector<std::string_view> variables_{"device"};
  int depth_ = 0;
  int patterns_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Term parse(std::string_view expression, std::pmr::memory_resource& memory) {
  if (expression.size() > kLongestExpression) throw BadValue("it is longer than 10 KiB");
  return Parser(expression, memory).whole();
}

}  // namespace berth::kube::cel
