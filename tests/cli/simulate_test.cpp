// Runs the built program from a shell, in a scratch folder.

#include <cstdlib>
#include <string>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include "berth/os/read_file.hpp"
#include "support/scratch_folder.hpp"

namespace berth {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Simulate : public testing::Test {
 protected:
  struct Result {
    int status;
    std::string out;
    std::string err;
  };

  void SetUp() override {
    folder.write(
        "jobs.csv",
        "name,submit,duration,workers,gpus\n\"a \"\"b\"\"\",0,7200.5,2,2\nlate,15,,1,0.25\n");
  }

  std::string read(const std::string& name) const { return read_file(folder / name, 100); }

  Result shell(const std::string& command) const {
    const std::string line = "cd '" + (folder / ".").string() + "' && (" + command + ") >out 2>err";
    // NOLINTNEXTLINE(bugprone-command-processor): the program is run as a user runs it.
    const int status = std::system(line.c_str());
    return {WEXITSTATUS(status), read("out"), read("err")};
  }
  Result run(const std::string& flags) const { return shell(kSimulate + flags); }

  static constexpr const char* kSimulate = "'" BERTH_PROGRAM "' simulate ";
  ScratchFolder folder;
};

TEST_F(Simulate, ReadsWholeNumbersInDecimal) {
  const std::string flags = "--cluster 2x8 --policy random --json --seed ";
  EXPECT_EQ(run(flags + "010 --log a").status, 0);
  EXPECT_EQ(run(flags + "10 --log b").status, 0);
  EXPECT_TRUE(read("a") == read("b"));
  EXPECT_EQ(run(flags + "0x10").status, 2);
}

TEST_F(Simulate, WithNoFlagsPlaysTheGeneratedWeekTheSameEachTime) {
  const auto [status, out, err] = run("");
  EXPECT_EQ(status, 0);
  EXPECT_THAT(out, AllOf(HasSubstr("196 nodes with 1024 GPUs"), HasSubstr("\nberth ")));
  EXPECT_EQ(err, "");
  EXPECT_EQ(run("").out, out);
}

TEST_F(Simulate, PrintsAlignedTables) {
  EXPECT_EQ(run("--cluster 2x2 --jobs jobs.csv --policy berth,best-fit --no-wait").out,
            R"(2 jobs on 2 nodes with 4 GPUs, with no waiting.

GPUs      allocated  volume dropped  free nodes
berth       100.00%           5.88%           0
best-fit    100.00%           5.88%           0

Jobs      started  dropped  multi-GPU dropped  never fit
berth           1        1                  0          0
best-fit        1        1                  0          0

Why idle  slivers  CPU or memory  wrong model  scattered  spare
berth       0.00%          0.00%        0.00%      0.00%  0.00%
best-fit    0.00%          0.00%        0.00%      0.00%  0.00%
)");
}

TEST_F(Simulate, LogsEachEventAsALineOfJson) {
  ASSERT_EQ(run("--cluster 2x2 --jobs jobs.csv --log log").status, 0);
  EXPECT_EQ(
      read("log"),
      R"({"time":0,"event":"start","job":"a \"b\"","workers":[{"node":"node-0","gpus":[0,1]},)"
      R"({"node":"node-1","gpus":[0,1]}]}
{"time":7200.5,"event":"stop","job":"a \"b\"","reason":"finished"}
{"time":7200.5,"event":"start","job":"late","workers":[{"node":"node-0","gpus":[0]}]}
)");
}

TEST_F(Simulate, MarksTheLinesOfALogThatHoldsSeveralRuns) {
  ASSERT_EQ(
      run("--cluster 2x2 --jobs jobs.csv --log log --policy fgd,random --runs 2 --seed 7").status,
      0);
  EXPECT_THAT(read("log"), AllOf(HasSubstr(R"(,"policy":"fgd","seed":7})"),
                                 HasSubstr(R"(,"policy":"random","seed":8})")));
}

TEST_F(Simulate, GivesMeansIntervalsAndEachRunInJson) {
  const auto json =
      nlohmann::json::parse(run("--fill 1.1 --policy FGD,random --runs 2 --json").out);
  ASSERT_EQ(json.at("results").size(), 2);
  const auto& fgd = json.at("results").at(0);
  EXPECT_EQ(fgd.at("policy"), "fgd");
  const double first = fgd.at("runs").at(0).at("started");
  const double second = fgd.at("runs").at(1).at("started");
  EXPECT_EQ(fgd.at("started"), (first + second) / 2);
  EXPECT_NEAR(fgd.at("ci95").at("started"), 12.7062 * std::abs(first - second) / 2, 0.01);
  EXPECT_TRUE(fgd.at("wait_mean_seconds").is_null());
}

TEST_F(Simulate, ExplainsAJobAndReportsOneThatCanNeverFit) {
  const auto [status, out, err] = run("--cluster 1x2 --jobs jobs.csv --explain late");
  EXPECT_EQ(status, 0);
  EXPECT_THAT(out, HasSubstr("at 15 s it starts on node-0: it costs"));
  EXPECT_THAT(err, AllOf(HasSubstr("can never fit"), HasSubstr("room for 1 of 2 workers")));
}

TEST_F(Simulate, ReportsJobsThatTheirQueuesCanNeverAllow) {
  folder.write("queues.yaml", "queues: [{name: a, cap: 2}, {name: b, keep: 3}, {name: c}]");
  folder.write("teams.csv", "name,gpus,queue\nfine,4,b\nx,4,a\ny,4,a\nz,6,c\n");
  EXPECT_EQ(
      run("--cluster 1x8 --jobs teams.csv --queues queues.yaml").err,
      "berth: job \"x\" and 1 like it can never fit: it asks for 4 GPUs; it would take queue a "
      "over its cap even alone\n"
      "berth: job \"z\" can never fit: it asks for 6 GPUs; it would take what other queues "
      "keep, even if nothing ran\n");
}

TEST_F(Simulate, MovesJobsToFreeNodes) {
  folder.write("two.csv", "name,gpus\na,1\nb,1\n");
  const std::string flags = "--cluster 2x4 --jobs two.csv --policy spread --defrag --log log";
  ASSERT_EQ(run(flags).status, 0);
  EXPECT_THAT(read("log"), Not(HasSubstr("moved")));
  ASSERT_EQ(run(flags + " --free-nodes 1").status, 0);
  EXPECT_THAT(read("log"), HasSubstr(R"("reason":"moved")"));
}

TEST_F(Simulate, EachRunOfAGeneratedWorkloadHasTheWeekOfItsSeed) {
  folder.write("queues.yaml",
               "queues: [{name: training}, {name: inference}, {name: notebooks}, {name: data}]");
  const auto mean_started = [&](const std::string& flags) {
    const Result result =
        run("--cluster 8x4 --workload mixed --queues queues.yaml --until 2d --load 1.1 --json " +
            flags);
    return nlohmann::json::parse(result.out).at("results").at(0).at("started").get<double>();
  };
  const double first = mean_started("--seed 1");
  const double second = mean_started("--seed 2");
  EXPECT_NE(first, second);
  EXPECT_EQ(mean_started("--runs 2"), (first + second) / 2);
}

TEST_F(Simulate, CutsAndScalesATraceWithItsOwnHeadings) {
  folder.write("trace.csv",
               "id,at,mins,n\na,2024-01-01,1,1\nb,2024-01-02,720,2\nc,2024-01-04,720,1\n"
               "d,2024-01-05,1,1\n");
  const auto [status, out, err] =
      run("--cluster 1x2 --jobs trace.csv --column name=id --column submit=at --column gpus=n "
          "--column duration=mins:min --from 1d --until 2024-01-05 --load 2 --log log");
  EXPECT_EQ(status, 0);
  EXPECT_EQ(err,
            "berth: 2 of 4 jobs arrive over 24.0 h and ask for 75% of the cluster's GPU time\n");
  EXPECT_THAT(read("log"), HasSubstr(R"({"time":1704240000,"event":"start","job":"c")"));
}

TEST_F(Simulate, PutsGeneratedJobsInTheQueuesOfAFile) {
  const std::string flags = "--cluster 8x4 --workload mixed --queues queues.yaml";
  folder.write("queues.yaml", "queues: [{name: data}, {name: notebooks}, {name: inference}]");
  EXPECT_THAT(run(flags).err, HasSubstr(R"(queue "training" is not in the queue file)"));
  folder.write("queues.yaml",
               "queues: [{name: data}, {name: notebooks}, {name: inference}, {name: training}]\n"
               "preemption: {priority: true}");
  EXPECT_EQ(run(flags + " --restart-cost 1m").status, 0);
}

TEST_F(Simulate, SweepsForTheNodesThatAGoalNeeds) {
  folder.write("three.csv", "gpus,duration\n8,1h\n8,1h\n8,1h\n");
  const std::string flags = "--cluster 1x8 --jobs three.csv --sweep worst=1h";
  EXPECT_EQ(run(flags).out, R"(berth needs 2 nodes (16 GPUs) to keep the worst wait within 1.0 h.

A wait can grow when a node is added, so an answer must hold for the next 3 sizes too.

berth    GPUs  worst wait  dropped  enough
1 node      8       2.0 h        0      no
2 nodes    16       1.0 h        0     yes
3 nodes    24       0.0 s        0     yes
4 nodes    32       0.0 s        0     yes
5 nodes    40       0.0 s        0     yes
)");
  const auto result = nlohmann::json::parse(run(flags + " --json").out).at("results").at(0);
  EXPECT_EQ(result.at("nodes"), 2);
  EXPECT_EQ(result.at("tried").at(0).at("wait_seconds"), 7200);
}

TEST_F(Simulate, StatesWhatSlowingByLinksAssumes) {
  const std::string flags = "--cluster 2xdgx-1 --jobs jobs.csv";
  const auto assumption = HasSubstr("Assumed: a multi-GPU job communicates for 30% of");
  EXPECT_THAT(run(flags).out, Not(assumption));
  EXPECT_THAT(run(flags + " --comm-share 30").out, AllOf(assumption, HasSubstr("lost to links")));
  EXPECT_THAT(run(flags + " --comm-share 30% --sweep mean=1h").out, assumption);
  EXPECT_EQ(nlohmann::json::parse(run(flags + " --comm-share 30% --json").out).at("comm_share"),
            0.3);
}

TEST_F(Simulate, SaysWhenNoSizeIsEnough) {
  const auto [status, out, err] = run("--cluster 1x1 --jobs jobs.csv --sweep mean=1h");
  EXPECT_EQ(status, 0);
  EXPECT_THAT(out,
              AllOf(HasSubstr("Under berth, no size keeps"), HasSubstr("1 job can never fit")));
  EXPECT_THAT(err, HasSubstr("it asks for 2 workers of 2 GPUs"));
}

TEST_F(Simulate, RefusesFlagsThatWouldHaveNoEffect) {
  folder.write("queues.yaml", "queues: []");
  folder.write("batch.csv", "gpus\n1\n1\n");
  for (const auto& [flags, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"--fill 1 --order fifo", "--order does not go with --fill"},
           {"--fill 1 --load 2", "--load does not go with --fill"},
           {"--fill 1 --sweep p95=1h", "--sweep does not go with --fill"},
           {"--no-wait --defrag", "--defrag does not go with --no-wait"},
           {"--no-wait --preempt", "--preempt does not go with --no-wait"},
           {"--no-wait --queues queues.yaml", "--queues does not go with --no-wait"},
           {"--sweep p95=1h --log log", "--log does not go with --sweep"},
           {"--jobs jobs.csv --workload mixed", "--workload does not go with --jobs"},
           {"--move-budget 10%", "--move-budget does nothing without --defrag"},
           {"--free-nodes 2", "--free-nodes does nothing without --defrag"},
           {"--restart-cost 1m", "--restart-cost does nothing without"},
           {"--comm-share 30%", "--comm-share does nothing on a cluster without links or tiers"},
           {"--fill 1 --comm-share 30%", "--comm-share does not go with --fill"},
           {"--column gpus=n", "--column does nothing without"},
           {"--jobs batch.csv --load 2", "the jobs all arrive at once"},
           {"--jobs jobs.csv --until 2024-01-31", "the jobs have no dates"}}) {
    const auto [status, out, err] = run(flags);
    EXPECT_EQ(status, 2) << flags;
    EXPECT_THAT(err, HasSubstr(message)) << flags;
  }
}

TEST_F(Simulate, RefusesBadUsageAndInputWithStatusTwo) {
  folder.write("bad.csv", "name,gpus\na,1\nb,-2\n");
  std::filesystem::create_symlink("same", folder / "link");
  for (const auto& [flags, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"--policy fdg", "--policy: \"fdg\" is unknown; choose from berth, fgd"},
           {"--policy fgd,fgd", "twice"},
           {"--order lifo", "choose from berth, skip, fifo"},
           {"--fill 0", "--fill"},
           {"--fill nan", "--fill"},
           {"--defrag --free-nodes 0", "--free-nodes"},
           {"--runs 0", "--runs"},
           {"--seed -1", "--seed"},
           {"--jobs ''", "--jobs"},
           {"--jobs bad.csv", "bad.csv:3: gpus:"},
           {"--jobs absent.csv", "absent.csv"},
           {"--jobs jobs.csv --explain nobody", "nobody"},
           {"--jobs jobs.csv --log ./jobs.csv", "one of the inputs"},
           {"--jobs jobs.csv --log absent/log", "absent/log"},
           {"--jobs jobs.csv --report ./jobs.csv", "one of the inputs"},
           {"--jobs jobs.csv --report absent/page.html", "absent/page.html"},
           {"--log same --report same", "--log names that file too"},
           {"--log same --report ./same", "--log names that file too"},
           {"--log link --report same", "--log names that file too"},
           {"--queues bad.csv --log bad.csv", "one of the inputs"},
           {"--load 0", "--load: give a factor"},
           {"--load nan", "--load: give a factor"},
           {"--from 2024-02", "is not a time"},
           {"--from 2d --until 1d", "not after --from"},
           {"--jobs jobs.csv --from 16", "no job arrives in that window"},
           {"--defrag --move-budget 0.25", "is not a percentage"},
           {"--defrag --restart-cost soon", "is not a span"},
           {"--comm-share 0.3", "is not a percentage"},
           {"--comm-share 101%", "up to 100%"},
           {"--sweep p95", "write it as p95=1h"},
           {"--sweep p99=1h", "choose from mean, median, p95, worst"},
           {"--cluster 4x0", "no GPU"},
           {"--frobnicate", "--frobnicate"}}) {
    const auto [status, out, err] = run(flags);
    EXPECT_EQ(status, 2) << flags;
    EXPECT_EQ(out, "") << flags;
    EXPECT_THAT(err, HasSubstr(message)) << flags;
  }
}

TEST_F(Simulate, LeavesAnEarlierLogWholeWhenTheDiskFills) {
  folder.write("log", "earlier");
  const auto [status, out, err] =
      shell(std::string("trap '' XFSZ; ulimit -f 8; ") + kSimulate + "--log log");
  EXPECT_EQ(status, 1);
  EXPECT_THAT(err, HasSubstr("log"));
  EXPECT_EQ(read("log"), "earlier");
}

TEST_F(Simulate, FailsWhenTheResultsCannotBeWritten) {
  const auto [status, out, err] = run("--jobs jobs.csv >/dev/full");
  EXPECT_EQ(status, 1);
  EXPECT_THAT(err, Not(""));
}

}  // namespace
}  // namespace berth
