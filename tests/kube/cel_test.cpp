// tests/serve/test_selectors.py holds the verdicts to those of kube-scheduler.

#include <array>
#include <initializer_list>
#include <random>
#include <string>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "berth/kube/cel/expression.hpp"

namespace berth::kube::cel {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// "true", "false", "error: ..." or "problem: ...". In `text`, @ is the device's own attributes and
/// # its capacities.
std::string verdict_of(const std::string& text) {
  static const Device device{
      .attributes = {{"gpu.x.com/cuda", VersionText{"12.4.0-rc.1+b7"}},
                     {"gpu.x.com/ecc", true},
                     {"gpu.x.com/index", std::int64_t{2}},
                     {"gpu.x.com/product", std::string("NVIDIA A100-é")},
                     {"k.io/root", std::string("pci0")}},
      .capacities = {{"k.io/lanes", {16'000}}, {"memory", {Quantity::Wide{80'000} << 30}}}};
  const Expression expression(absl::StrReplaceAll(
      text, {{"@", "device.attributes['gpu.x.com']"}, {"#", "device.capacity['gpu.x.com']"}}));
  if (!expression.problem().empty()) return "problem: " + expression.problem();
  const Answer answer = expression.evaluate("gpu.x.com", device);
  if (answer.error.empty()) return answer.holds ? "true" : "false";
  return answer.holds ? "both" : "error: " + answer.error;
}

void expect_to_hold(std::initializer_list<const char*> texts) {
  for (const std::string text : texts) {
    EXPECT_EQ(verdict_of(text), "true") << text;
    EXPECT_EQ(verdict_of("!(" + text + ")"), "false") << text;
  }
}

void expect_verdicts(std::string_view kind,
                     std::initializer_list<std::pair<std::string, const char*>> cases) {
  for (const auto& [text, words] : cases) {
    const std::string verdict = verdict_of(text);
    EXPECT_THAT(verdict, StartsWith(std::string(kind))) << text.substr(0, 80);
    EXPECT_THAT(verdict, HasSubstr(words)) << text.substr(0, 80);
  }
}

std::string times(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Cel, ReadsTheDevice) {
  expect_to_hold({"device.driver == 'gpu.x.com' && !device.allowMultipleAllocations",
                  "@.ecc && @['index'] == 2 && device.attributes['k.io'].root == \"pci0\"",
                  "has(@.ecc) && !has(@.root) && has(#.memory) && !has(#.lanes)",
                  "!has(device.attributes['none'].ecc) && size(device.capacity['none']) == 0",
                  "'ecc' in @ && !('memory' in @) && 'memory' in # && !(@.cuda in @)",
                  "'k.io' in device.attributes && !('none' in device.attributes)",
                  "size(@) == 4 && device.attributes.size() == 2",
                  "device.capacity['k.io'].lanes == quantity('16')",
                  "@.?index.orValue(9) == 2 && @.?none.orValue(9) == 9 && @[?'ecc'].value()",
                  "@.?ecc.hasValue() && !@.?none.hasValue() && @.?ecc.orValue(@.none)",
                  "!device.attributes[?'none'].ecc.hasValue()"});
}

TEST(Cel, HasOperatorsInTheirOrder) {
  expect_to_hold(
      {"1 + @.index * 3 - 4 - 1 == 2 && -7 / @.index == -3 && -7 % @.index == -1",
       "true || false && false", "true ? true : false ? false : false", "1 < @.index == true",
       "!!@.ecc && --@.index == 2 && -@.index == 1 -3",
       "@.index <= 2 && @.index >= 2 && !(@.index < 2) && !(@.index > 2)",
       "'a' < 'ab' && 'z' < 'é' && false < @.ecc", "0x1f == 31 && 010 == 10",
       "-9223372036854775808 < 9223372036854775807",
       "@.index != '2' && !(@.index == '2') && @.cuda != 1",
       "@.index in [1, 2,] && !(@.index in []) && 3 in [@.index + 1] && [5, 6, 7][@.index] == 7",
       "// why\n true // and so\r\n\t&& true"});
}

TEST(Cel, HasStrings) {
  expect_to_hold(
      {R"(@.product.lowerAscii().matches('^.*a100.*$') && !@.product.matches('a100'))",
       R"(matches(@.product, r'A\d+-.$') && 'xpci0'.matches(device.attributes['k.io'].root))",
       "@.product.startsWith('NV') && @.product.endsWith('é') && @.product.contains('A1')",
       "!@.product.startsWith('A') && !@.product.endsWith('A') && !@.product.contains('a')",
       "@.product.size() == 13 && 'aé'.upperAscii() == 'Aé'",
       R"('\x41\101\u0041\U00000041' == "AAAA" && '\xe9\351' == 'éé')",
       R"('\u20ac\U0001F600' == '€😀' && '\'\"\\\n' == "'" + '"' + R'\' + '\012')",
       "'''a'b\r\nc''' == \"a'b\\nc\" && '//' != ''",
       "'gpu-' + string(@.index) == 'gpu-2' && int('-12') == -12 && string(@.ecc) == 'true'"});
}

TEST(Cel, OrdersQuantitiesAndVersions) {
  expect_to_hold(
      {"#.memory.compareTo(quantity('80Gi')) == 0 && #.memory == quantity('81920Mi')",
       "#.memory.isGreaterThan(quantity('80G')) && #.memory.isLessThan(quantity('0.1Ti'))",
       "quantity('1e-3').compareTo(quantity('2m')) == -1",
       "@.cuda.major() == 12 && @.cuda.minor() == 4 && @.cuda.patch() == 0",
       "@.cuda == semver('12.4.0-rc.1') && @.cuda.isLessThan(semver('12.4.0'))"});
  // The example of semver.org, and then some releases.
  const auto rising =
      std::to_array({"1.0.0-9", "1.0.0-alpha", "1.0.0-alpha.1", "1.0.0-alpha.beta", "1.0.0-beta",
                     "1.0.0-beta.2", "1.0.0-beta.11", "1.0.0-rc.1", "1.0.0", "1.9.0", "1.10.0"});
  for (std::size_t a = 0; a < rising.size(); ++a) {
    for (std::size_t b = 0; b < rising.size(); ++b) {
      const int sign = (a > b ? 1 : 0) - (a < b ? 1 : 0);
      const auto text =
          fmt::format("semver('{}').compareTo(semver('{}')) == {}", rising[a], rising[b], sign);
      EXPECT_EQ(verdict_of(text), "true") << text;
    }
  }
  for (const char* bad :
       {"1.2", "v1.2.3", "01.2.3", "1.2.3-", "1.2.3-01", "1.2.3-a..b", "1.2.3+", "1.2.3.4"}) {
    expect_verdicts("error", {{fmt::format("semver('{}').major() == 1", bad), "not a semantic"}});
  }
}

TEST(Cel, BindsVariables) {
  expect_to_hold(
      {"cel.bind(g, @, g.ecc && cel.bind(i, g.index, cel.bind(g, i + 1, g == 3 && i == 2)))",
       "cel.bind(device, 1, device == 1) && has(device.driver)", "cel.bind(unused, @.none, true)",
       "['H100', 'A100'].exists(m, @.product.contains(m)) && ![1, 2].all(i, i < @.index)",
       "[].all(x, false) && ![].exists(x, true) && @.all(name, has(@.ecc) && name in @)"});
}

TEST(Cel, PassesAnErrorUpUnlessTheRestDecides) {
  expect_to_hold({"@.none || true", "true || @.none", "!(@.none && false)", "!(false && @.none)",
                  "@.index || @.none || @.ecc", "true ? true : @.none",
                  "[0, 1].exists(i, 1 / i == 1) && ![0, 1].all(i, 1 / i == 2)"});
  expect_verdicts("error", {{"@.none == 1", "no such key: none"},
                            {"@.none || false", "no such key: none"},
                            {"true && #.none == quantity('1')", "no such key: none"},
                            {"@.none ? true : true", "no such key"},
                            {"has(@.none.more)", "no such key"},
                            {"1 in [1, @.none]", "no such key"},
                            {"[0, 1].all(i, 1 / i == 1)", "division by zero"},
                            {"@.index", "int, not bool"},
                            {"@.?ecc", "optional, not bool"},
                            {"@.index && true", "not a bool: int"},
                            {"@.index.startsWith('2')", "startsWith of int and string"},
                            {"@.cuda == '12.4.0'", "== of semver and string"},
                            {"@.cuda < @.cuda", "no such overload"},
                            {"@.?none.value()", "optional is empty"},
                            {"[true][1] || [true][-1]", "out of bounds"},
                            {"9223372036854775807 + @.index > 0", "overflow"},
                            {"-9223372036854775808 % -1 == 0", "overflow"},
                            {"@.product.matches(@.product + '(')", "pattern"},
                            {"quantity('80GB') == #.memory", "not a quantity"}});
}

TEST(Cel, NamesWhatItRefuses) {
  expect_verdicts("problem",
                  {{"@.product.split(' ')[0] == 'a'", "implement \"split\" with 1 argument"},
                   {"semver('v1', true) == @.cuda", "\"semver\" with 2 arguments"},
                   {"[1].filter(x, x > 0).size() > 0", "the macro \"filter\""},
                   {"sets.contains([1], [1])", "the name \"sets.contains\""},
                   {"@.index < 2.5", "the number \"2.5\""},
                   {"@.index == 2u", "the number \"2u\""},
                   {"@.index < .5e1", "the number \".5e1\""},
                   {"@.index != null", "the name \"null\""},
                   {"'a' in {'a': 1}", "map literals"},
                   {"b'a' == b'a'", "bytes"},
                   {"9223372036854775808 > 0", "64 bits"},
                   {"@.product.matches('(')", "malformed"},
                   {"has(device)", "needs a field"},
                   {"'a", "no end"},
                   {R"('\ud800' == '\q')", "bad escape"},
                   {"(true", "\")\" is missing at the end"},
                   {"true true", "an operator is missing before \"true\""},
                   {"@.index = 1", "no sense"},
                   {"'\xff' == ''", "UTF-8"},
                   {"", "a value is missing"}});
  // Each has a value in Kubernetes that berth would get wrong.
  for (const char* amount : {"1n", "1.5m", "0.0001", "1e-4", "-1", "9Ei"}) {
    expect_verdicts("error", {{fmt::format("quantity('{}') == quantity('1m')", amount), amount}});
  }
  expect_verdicts("error", {{"[1] == [1]", "list and list"}, {"!has(device.name)", "field: name"}});
}

TEST(Cel, HasLimitsOfSizeDepthAndCost) {
  EXPECT_EQ(verdict_of("true" + times(" ", 10236)), "true");
  EXPECT_EQ(verdict_of(times("(", 63) + "@.ecc" + times(")", 63)),
            "problem: it is nested over 64 deep");
  EXPECT_EQ(verdict_of(times("(", 62) + "@.ecc" + times(")", 62)), "true");
  EXPECT_EQ(verdict_of("cel.bind(g,@," + times("g.index==1||", 840) + "g.ecc)"), "true");
  EXPECT_EQ(verdict_of("!(@.product in [" +
                       times("'GPU-0123456789abcdef0123456789abcdef0123',", 230) + "])"),
            "true");
  expect_verdicts("problem", {{"true" + times(" ", 10237), "10 KiB"},
                              {times("[", 10000), "64 deep"},
                              {"device" + times(".a", 5000), "64 deep"},
                              {"@.index" + times("+1", 5000), "64 deep"},
                              {times("true?true:", 1000), "64 deep"},
                              {times("@.product.matches('a')||", 65) + "true", "64 patterns"},
                              {R"(@.product.matches(r'\pL{900}'))", "too large"}});
  expect_verdicts(
      "error", {{times("[1,2,3,4].all(x,", 30) + "x>0" + times(")", 30) + "||true", "10,000 steps"},
                {"cel.bind(s,'a'," + times("cel.bind(s,s+s,", 50) + "s!=''" + times(")", 51),
                 "10,000 steps"}});
}

/// Sanitizers make this a test of memory too.
TEST(Cel, AnswersOrRefusesAnyText) {
  const auto whole = std::to_array<std::string>(
      {"cel.bind(g, @, has(g.index) && g.index in [1, 2] ? g.?cuda.orValue(1) != 0x1f : !g.ecc)",
       R"(@.product.lowerAscii().matches(r'^n\w+') || '''\u00e9\101''' + "a" < string(-7 % 2))",
       "#.all(c, #[c].compareTo(quantity('1.5Gi')) >= size(@) / 4) && semver('1.2.3-a.1').major() "
       "== 1"});
  std::mt19937 random(1);
  std::array<int, 3> seen{};
  for (int turn = 0; turn < 6000; ++turn) {
    std::string text = whole[random() % whole.size()];
    for (auto edits = 1 + random() % 2; edits > 0; --edits) {
      const std::string& donor = whole[random() % whole.size()];
      const std::size_t from = random() % donor.size();
      std::string piece = donor.substr(from, random() % 6);
      if (random() % 8 == 0) piece = std::string(1, static_cast<char>(random()));
      const std::size_t place = random() % text.size();
      text.replace(place, random() % 30 == 0 ? text.size() : random() % 4, piece + ' ');
    }
    const std::string verdict = verdict_of(text);
    if (verdict.starts_with("problem: ")) {
      ++seen[0];
    } else if (verdict.starts_with("error: ")) {
      ++seen[1];
    } else {
      ++seen[2];
      ASSERT_EQ(verdict_of(fmt::format("({}\n) == {}", text, verdict)), "true") << text;
    }
  }
  EXPECT_THAT(seen, testing::Each(testing::Gt(30)));
}

}  // namespace
}  // namespace berth::kube::cel
