#include "berth/live/log.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace berth::live {
namespace {

std::string logged(Level level, std::string_view message,
                   std::initializer_list<Field> fields = {}) {
  testing::internal::CaptureStderr();
  log(level, message, fields);
  return testing::internal::GetCapturedStderr();
}

TEST(Log, WritesAnObjectALine) {
  const std::string line = logged(Level::kWarning, "bound {} %v",
                                  {{"pod", "a/b"}, {"gpus", std::int64_t{8}}, {"wait", 0.5}});
  EXPECT_THAT(line, testing::MatchesRegex(R"(\{"time":"[0-9-]{10}T[0-9:]{8}\.[0-9]{3}Z",.*)"));
  EXPECT_THAT(line,
              testing::EndsWith(
                  R"("level":"warning","message":"bound {} %v","pod":"a/b","gpus":8,"wait":0.5})"
                  "\n"));
}

TEST(Log, IsJsonWhateverAFieldHolds) {
  // Every pair of bytes, and so every way in which a short sequence of UTF-8 can be broken.
  std::string bytes;
  for (int pair = 0; pair <= 0xffff; ++pair) {
    bytes += {static_cast<char>(pair >> 8), static_cast<char>(pair)};
  }
  const std::string line = logged(Level::kError, "odd",
                                  {{"bytes", bytes},
                                   {"cut", "caf\xc3\xa9\n\"\xe2\x82"},
                                   {"ratio", std::numeric_limits<double>::quiet_NaN()}});
  EXPECT_EQ(std::ranges::count(line, '\n'), 1);
  const auto parsed = nlohmann::json::parse(line);
  EXPECT_EQ(parsed.at("cut"), "caf\u00e9\n\"\ufffd");
  EXPECT_TRUE(parsed.at("ratio").is_null());
}

TEST(Log, LeavesOutLowerLevels) {
  EXPECT_EQ(logged(Level::kDebug, "detail"), "");
  set_log_level(Level::kDebug);
  EXPECT_THAT(logged(Level::kDebug, "detail"), testing::HasSubstr(R"("level":"debug")"));
  set_log_level(Level::kError);
  EXPECT_EQ(logged(Level::kWarning, "trouble"), "");
  set_log_level(Level::kInfo);
}

}  // namespace
}  // namespace berth::live
