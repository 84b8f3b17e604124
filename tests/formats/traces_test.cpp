// Other programs' files: published traces, named columns and gzip.

#include <filesystem>

#include <zlib.h>

#include "formats/reading.hpp"
#include "support/data.hpp"
#include "support/scratch_folder.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

auto is_refused_with(const std::string& part) { return ThrowsMessage<InputError>(HasSubstr(part)); }

TEST(Philly, HasItsTeamsInTheClusterColumn) {
  const Inputs inputs = parse_inputs("4x8",
                                     "timestamp,duration,num_gpus,gpu_time,cluster\n"
                                     "1970-01-01 00:01:00,66.0,16,1056.0,6214e9\n"
                                     "1970-01-01 00:00:30,5.0,1,5.0,001234\n");
  EXPECT_THAT(jobs_in(inputs), ElementsAre("job-1 at 30000 for 5000: 1 GPU",
                                           "job-0 at 60000 for 66000: 2 workers of 8 GPUs"));
  EXPECT_THAT(listed(inputs.jobs.queues), ElementsAre(Queue{"6214e9"}, Queue{"001234"}));
  EXPECT_THAT(inputs.notes, IsEmpty());
  EXPECT_THAT(listed(parse_inputs("4x8", "gpus,cluster\n1,east").jobs.queues),
              ElementsAre(Queue{"default"}));
}

TEST(Microsoft, EveryPublishedTraceIsRead) {
  const auto philly = shared_data("philly/philly.csv");
  const auto itp = shared_data("microsoft-itp");
  if (!philly || !itp) GTEST_SKIP() << "Microsoft's traces are not here";
  const Inputs inputs = read_inputs({"80x8", *philly});
  EXPECT_EQ(inputs.jobs.jobs.size(), 82'247);
  EXPECT_THAT(inputs.notes, IsEmpty());
  int traces = 0;
  for (const auto& file : std::filesystem::directory_iterator(*itp)) {
    if (file.path().extension() != ".csv") continue;
    EXPECT_THAT(read_inputs({"80x8", file.path()}).notes, IsEmpty()) << file.path();
    ++traces;
  }
  EXPECT_EQ(traces, 8);
}

class NamedColumns : public testing::Test {
 protected:
  Inputs read(std::string_view text, std::vector<std::string> columns) const {
    const std::string path = folder.write("jobs.csv", text);
    return read_inputs({"4x8", path, path, "", std::move(columns)});
  }

  ScratchFolder folder;
};

TEST_F(NamedColumns, HaveTheUnitsGivenInJobsAndHistory) {
  const Inputs inputs =
      read("Export\nstart_ts;runtime;Plan GPU;rss\n1500;2;50;512\n",
           {"submit=start_ts:ms", "duration=runtime:min", "gpus=plan gpu:%", "memory=rss:MiB"});
  EXPECT_THAT(jobs_in(inputs), ElementsAre("job-0 at 1500 for 120000: 0.5 GPU, 512Mi memory"));
  EXPECT_EQ(inputs.history.demands, inputs.jobs.demands);
  EXPECT_THAT(inputs.notes, IsEmpty());
}

TEST_F(NamedColumns, OverruleWhatHeadingsMean) {
  EXPECT_THAT(jobs_in(read("gpus,replicas,timelimit_min,duration,service\n1,4,3,9,web",
                           {"gpus=replicas", "duration=timelimit_min", "service="})),
              ElementsAre("job-0 at 0 for 180000: 4 GPUs"));
}

TEST_F(NamedColumns, MayGiveAStartAndAnEnd) {
  EXPECT_THAT(jobs_in(read("gpus,a,b,c\n1,1,4000000,9", {"submit=a", "start=b:us", "end=c"})),
              ElementsAre("job-0 at 1000 for 5000: 1 GPU"));
}

TEST_F(NamedColumns, AreRefusedWhenMistyped) {
  const auto reading = [&](const std::vector<std::string>& columns) {
    return [this, columns] { read("ngpu,began\n1,2", columns); };
  };
  EXPECT_THAT(reading({"began"}), is_refused_with(R"(--column: "began" has no =)"));
  EXPECT_THAT(reading({"sumbit=began"}), is_refused_with("did you mean submit?"));
  EXPECT_THAT(reading({"submit=began:GiB"}), is_refused_with("ends in no unit of that field"));
  EXPECT_THAT(reading({"submit=began", "arrival=ngpu"}), is_refused_with("a second time"));
  EXPECT_THAT(reading({"submit=begun"}),
              is_refused_with(R"(:1: begun: no such column for --column; did you mean "began"?)"));
}

class Gzip : public testing::Test {
 protected:
  /// Adds a member to the file, as `gzip >>` does.
  std::string pack(std::string_view name, std::string_view text) const {
    gzFile file = gzopen((folder / name).c_str(), "a");
    gzfwrite(text.data(), 1, text.size(), file);
    gzclose(file);
    return folder / name;
  }

  ScratchFolder folder;
};

TEST_F(Gzip, ServesForEveryInput) {
  pack("jobs", "gpus,queue\n");
  const Inputs inputs = read_inputs({.cluster = pack("nodes.yaml.gz", "Nodes: [{gpus: 3}]"),
                                     .jobs = pack("jobs", "2,lab\n"),
                                     .queues = pack("queues.gz", "queues: [{name: lab}]")});
  EXPECT_EQ(inputs.cluster.gpu_capacity(), 3 * kWholeGpu);
  EXPECT_THAT(jobs_in(inputs), ElementsAre("job-0 at 0: 2 GPUs"));
}

TEST_F(Gzip, IsRefusedUnlessWhole) {
  const std::string path = pack("jobs.csv.gz", "gpus\n" + repeated("1\n", 100));
  const auto reading = [&] { read_inputs({"1x8", path}); };
  const auto size = std::filesystem::file_size(path);
  std::filesystem::resize_file(path, size - 6);
  EXPECT_THAT(reading, is_refused_with("the gzip data is cut short"));
  std::filesystem::resize_file(path, size);
  EXPECT_THAT(reading, is_refused_with("the gzip data is damaged"));
}

TEST_F(Gzip, IsLimitedByItsUnpackedSize) {
  const std::string path = pack("queues.gz", std::string(5 << 20, '\n'));
  EXPECT_THAT([&] { read_inputs({.cluster = "1x8", .queues = path}); },
              is_refused_with("larger than the limit of 4 MiB"));
}

}  // namespace
}  // namespace berth
