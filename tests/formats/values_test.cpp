#include <map>

#include "berth/formats/span.hpp"
#include "formats/reading.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string with_cell(const std::string& heading, const std::string& cell) {
  return "gpus," + heading + "\n1,\"" + cell + "\"\n";
}

TraceJob job_in(const std::string& text) { return parse_inputs("1x8", text).jobs.jobs.at(0); }

TEST(Spans, AreReadAsPeopleWriteThem) {
  const std::map<std::string, Time> cases{{"90", 90s},
                                          {" 0.25 ", 250ms},
                                          {"1e3", 1000s},
                                          {"1.5h", 90min},
                                          {"1,5 h", 90min},
                                          {"2h30m", 150min},
                                          {"2d", 48h},
                                          {"2 Hours", 2h},
                                          {"1 hour and 5 mins", 65min},
                                          {"1w", 168h},
                                          {"500ms", 500ms},
                                          {"01:30:00", 90min},
                                          {"36:00:00", 36h},
                                          {"0:00:01.5", 1500ms},
                                          {"1-12:00:00", 36h},
                                          {"1-12", 36h},
                                          {"1-00:30", 1470min},
                                          {"1 day, 2:00:00", 26h},
                                          {"PT1H30M", 90min},
                                          {"P1DT2H", 26h},
                                          {"0 days 02:00:00", 2h},
                                          {"1 000 000", 1'000'000s}};
  for (const auto& [text, span] : cases) EXPECT_EQ(parse_span(text), span) << text;
}

TEST(Spans, AreNotGuessed) {
  for (const char* text : {"", "h", "-5", "nan", "inf", "1:30", "1h30", "1,234", "2 months", "P1M",
                           "00:61:00", "1-25", "1e99", "1e999", "2024-01-02", "1.2.3", "5 5"}) {
    EXPECT_EQ(parse_span(text), std::nullopt) << text;
  }
}

TEST(Dates, AreSecondsSinceTheEpoch) {
  constexpr Time kMoment = 1'705'329'000s;  // 2024-01-15 14:30:00 UTC.
  for (const char* text :
       {"2024-01-15T14:30:00Z", "2024-01-15 14:30", "2024/1/15 14:30:00.000",
        "2024-01-15T15:30:00+01:00", "2024-01-15 09:00:00 -0530", "2024-01-15 14:30:00 +0000 UTC",
        "15/01/2024 14:30", "1/15/24 2:30 PM", "15.01.2024 14:30:00", "15-Jan-2024 14:30",
        "January 15th, 2024 at 2:30pm", "Mon, 15 Jan 2024 14:30:00 GMT",
        "Mon Jan 15 14:30:00 UTC 2024"}) {
    EXPECT_EQ(job_in(with_cell("submit", text)).submit, kMoment) << text;
  }
  EXPECT_EQ(job_in(with_cell("submit", "1970-01-02")).submit, 24h);
  EXPECT_EQ(job_in(with_cell("submit", "1/1/1970 12:05 AM")).submit, 5min);
}

TEST(Dates, TakeTheirOrderFromAnyRow) {
  EXPECT_EQ(job_in("gpus,submit\n1,01/02/1970\n1,13/02/1970").submit, 31 * 24h);
  EXPECT_EQ(job_in("gpus,submit\n1,01/02/1970\n1,02/13/1970").submit, 24h);
}

TEST(Dates, AreRefusedWhenInDoubt) {
  expect_jobs_refused({
      {"gpus,submit\n1,01/02/2024", R"(jobs:2: submit: "01/02/2024" is ambiguous)"},
      {"gpus,submit\n1,13/02/2024\n1,02/13/2024", R"(jobs:3: submit: "02/13/2024" is not a valid)"},
      {"gpus,submit\n1,2023-02-29", R"(jobs:2: submit: "2023-02-29" is not a valid date)"},
      {"gpus,submit\n1,24-01-15", R"(jobs:2: submit: "24-01-15" is not a valid date)"},
      {"gpus,submit\n1,2024-01-15 9:00 IST", R"(jobs:2: submit: "2024-01-15 9:00 IST" is not a)"},
      {"gpus,submit\n1,9999-01-01", R"(jobs:2: submit: "9999-01-01" is not between)"},
      {"gpus,submit\n1,5\n1,2024-01-15", R"(jobs:3: submit: "2024-01-15" is a date, unlike)"},
      {"gpus,submit\n1,2024-01-15\n1,", "jobs:3: submit: is not a date, unlike the time on line 2"},
  });
}

TEST(Dates, AsDayNumbersGetANote) {
  EXPECT_THAT(parse_inputs("1x8", "gpus,submit\n1,45293.5\n1,45300").notes,
              ElementsAre(HasSubstr("submit_days")));
  EXPECT_EQ(job_in("gpus,submit_days\n1,45293.5").submit, 45293 * 24h + 12h);
}

TEST(Shares, AreExact) {
  for (int thousandths = 1; thousandths < 1000; ++thousandths) {
    const std::string text = "0." + std::to_string(1000 + thousandths).substr(1);
    EXPECT_EQ(request_in("gpus\n" + text).share, thousandths * Share{1'000'000}) << text;
  }
  EXPECT_EQ(request_in("gpus\n0.28999999999999998").share, Share{290'000'000});
  EXPECT_EQ(request_in("gpus\n0.1666666666666667").share, Share{166'666'666});
  EXPECT_EQ(request_in("gpus\n25%").share, Share{250'000'000});
  EXPECT_EQ(request_in("gpus\n1e-20").share, Share{1});
}

TEST(Memory, NeedsAUnitInTheCellOrTheHeading) {
  const auto memory = [](const std::string& heading, const std::string& cell) {
    return request_in(with_cell(heading, cell)).resources.memory;
  };
  EXPECT_EQ(memory("memory", "512Gi"), 512 * kGibibyte);
  EXPECT_EQ(memory("memory", "1.5 gib"), 1536 * kMebibyte);
  EXPECT_EQ(memory("memory", "16GB"), Bytes{16'000'000'000});
  EXPECT_EQ(memory("memory", "16G"), Bytes{16'000'000'000});
  EXPECT_EQ(memory("memory", "0"), Bytes{});
  EXPECT_EQ(memory("memory_gib", "16"), 16 * kGibibyte);
  EXPECT_EQ(memory("Memory (GB)", "16"), Bytes{16'000'000'000});
  EXPECT_EQ(memory("RAM in GiB", "512Mi"), 512 * kMebibyte);
  expect_jobs_refused({{with_cell("memory", "16"), R"(jobs:2: memory: "16" has no unit)"},
                       {with_cell("memory", "16Gx"), R"(jobs:2: memory: "16Gx" has an unknown)"}});
}

TEST(Cpus, AreCoresOrMillicores) {
  for (const char* cell : {"3.5", "3500m", "3,5", "3.5 cores", "+35e-1"}) {
    EXPECT_EQ(request_in(with_cell("cpus", cell)).resources.cpu, Millicores{3500}) << cell;
  }
  EXPECT_EQ(request_in(with_cell("cpus", "0.0001")).resources.cpu, Millicores{1});
}

TEST(Numbers, TakeTheirMarksFromAnyRow) {
  EXPECT_EQ(job_in("gpus;duration\n1;7.200\n0,5;1").duration, 7200s);
  EXPECT_EQ(job_in("gpus;duration\n1;7,200\n0,5;1").duration, 7200ms);
  EXPECT_EQ(job_in("gpus;duration\n1;7,200\n0.5;1").duration, 7200s);
  EXPECT_EQ(job_in("gpus;duration\n1;7.200\n0.5;1").duration, 7200ms);
  EXPECT_EQ(job_in("gpus,duration\n1,7.200").duration, 7200ms);
  for (const char* cell : {"1,234,567.5", "1.234.567,5", "1'234'567.5", "1\u00A0234\u00A0567,5"}) {
    EXPECT_EQ(job_in(with_cell("duration", cell)).duration, 1'234'567'500ms) << cell;
  }
  expect_jobs_refused({
      {with_cell("duration", "1,234"), R"(jobs:2: duration: "1,234" is ambiguous)"},
      {"gpus;duration\n1;7.200", R"(jobs:2: duration: "7.200" is ambiguous)"},
      {with_cell("cpus", "1,2,3"), R"(jobs:2: cpus: "1,2,3" has misplaced separators)"},
  });
}

TEST(Numbers, AreRefusedWhenNegativeOrAbsurd) {
  expect_jobs_refused({
      {"gpus\n-1", R"(jobs:2: gpus: "-1" is negative)"},
      {"gpus\nNaN", R"(jobs:2: gpus: "NaN" is not a number)"},
      {"gpus\n1e999", R"(jobs:2: gpus: "1e999" is out of range)"},
      {"gpus\n1000001", R"(jobs:2: gpus: "1000001" is over the limit)"},
      {"gpus\n1.5", R"(jobs:2: gpus: "1.5" is neither whole nor under 1)"},
      {with_cell("cpus", "1e30"), R"(jobs:2: cpus: "1e30" is over the limit)"},
      {with_cell("memory", "2Pi"), R"(jobs:2: memory: "2Pi" is over the limit)"},
      {with_cell("submit", "-5"), R"(jobs:2: submit: "-5" is negative)"},
      {with_cell("duration", "1e11"), R"(jobs:2: duration: "1e11" is over 1,000 years)"},
      {with_cell("time_limit", "soon"), R"(jobs:2: time_limit: "soon" is not a number)"},
      {with_cell("priority", "3e9"), R"(jobs:2: priority: "3e9" is over the limit)"},
      {with_cell("workers", "0"), R"(jobs:2: workers: "0" is too small)"},
      {with_cell("workers", "2.5"), R"(jobs:2: workers: "2.5" is not a whole number)"},
      {with_cell("workers", "100001"), R"(jobs:2: workers: "100001" is over the limit)"},
      {"gpus,workers\n11,100000", R"(jobs:2: workers: "100000" takes the job over 1000000 GPUs)"},
      {"gpus,workers,memory\n1,9999,1Ti", R"(jobs:2: workers: "9999" takes the job over)"},
  });
}

}  // namespace
}  // namespace berth
