#include "berth/formats/recording/recording.hpp"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "berth/formats/topology.hpp"
#include "berth/os/read_file.hpp"
#include "formats/reading.hpp"
#include "support/scratch_folder.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Recordings : public testing::Test {
 protected:
  using State = RecordedJob::State;

  static Time at(int seconds) { return std::chrono::seconds(1'800'000'000 + seconds); }

  void SetUp() override { open(); }

  void open(const Origin& origin = {"id", "there", "no --pool"}) {
    recording.reset();
    recording = std::make_unique<Recording>(folder / "r");
    if (recording->begin(origin, at(0))) see({"a", "b"}, std::nullopt, 0);
  }

  void see(const std::vector<std::string>& names, std::optional<Time> since, int now) {
    std::vector<RecordedNode> nodes;
    nodes.reserve(names.size());
    for (const std::string& name : names) {
      nodes.push_back(
          {{name, 8, "", {}, {64 * kCore, kGibibyte}}, {{"rdma/hca", 2}}, false, at(now)});
    }
    recording->nodes().see(nodes, {}, since, at(now));
  }

  std::size_t set_of(std::string_view names, int now = 0) {
    const auto is_named = [&](const std::string& name) { return names.find(name) < names.size(); };
    return recording->nodes().set_of("key", is_named, at(now));
  }

  RecordedJob job(std::string name, int workers = 1) {
    return {.name = std::move(name),
            .submitted = at(1),
            .roles = {{{.gpu = kWholeGpu, .node_set = set_of("ab")}, workers}}};
  }

  void put(RecordedJob job, int now) {
    recording->jobs().put(std::move(job));
    recording->write(at(now));
  }

  std::string text(const std::string& file) const { return read_file(folder / ("r/" + file), 100); }
  Inputs inputs() const { return read_inputs({folder / "r/cluster.csv", folder / "r/jobs.csv"}); }

  std::string refusal_to_open(const Origin& origin = {"id", "there", "no --pool"}) {
    try {
      open(origin);
    } catch (const InputError& error) {
      return error.what();
    }
    return "opened";
  }

  ScratchFolder folder;
  std::unique_ptr<Recording> recording;
};

TEST_F(Recordings, AJobComesBackWithAllThatWasSaidOfIt) {
  RecordedJob gang = job("ns/train", 2);
  gang.roles[0].elastic = 1;
  gang.roles[0].nodes = {"a", "b"};
  gang.roles.push_back({{{125'000'000}, {1500}, {1001}, {{"rdma/hca", 1}}, set_of("b"), true},
                        1,
                        0,
                        1,
                        {},
                        {"b:3"}});
  gang.state = State::kRunning;
  gang.started = at(5) + Time(250);
  gang.priority = -7;
  gang.queue = "équipe, \"A\"";
  gang.time_limit = std::chrono::hours(1);
  gang.movable = true;
  gang.ids = {"u1", "u2", "u3"};
  put(gang, 9);
  open();
  EXPECT_EQ(recording->jobs().open().at("ns/train").job, gang);

  const Inputs read = inputs();
  EXPECT_THAT(read.notes, testing::IsEmpty());
  EXPECT_THAT(jobs_in(read),
              ElementsAre("ns/train at 1800000001000 for 3750: 1 to 2 workers of 1 GPU, label "
                          "set-0=y and 1 worker of 0.125 GPU, 1.5 CPUs, 0.000954628Mi memory, 1 "
                          "resource:rdma/hca, label set-1=y"));
  EXPECT_EQ(read.jobs.queues[read.jobs.jobs[0].queue].name, gang.queue);
}

TEST_F(Recordings, NoCellStartsAFormulaOrBreaksItsRow) {
  for (const std::string queue :
       {"=1+1", "+a", "-a", "@a", "\t=a", "a,=b", "a;=b", "a\n=b", "none"}) {
    RecordedJob one = job(queue);
    one.queue = queue;
    put(one, 2);
  }
  EXPECT_THAT(text("jobs.csv"), testing::Not(testing::ContainsRegex("[,;\t\n][-=+@\"]")));
  EXPECT_EQ(inputs().jobs.queues.size(), 9);
  EXPECT_EQ(inputs().jobs.jobs.size(), 9);
}

TEST_F(Recordings, AFileCutAnywhereReadsAndResumesAsOfTheLastWholeRevision) {
  RecordedJob gang = job("gang");
  gang.roles.push_back({{.gpu = 2 * kWholeGpu}});
  put(gang, 2);
  const std::string before = text("jobs.csv");
  gang.state = State::kFinished;
  gang.started = gang.ended = at(3);
  put(gang, 3);
  const std::string after = text("jobs.csv");
  ASSERT_TRUE(after.starts_with(before));
  for (std::size_t size = before.size(); size <= after.size(); ++size) {
    folder.write("r/jobs.csv", after.substr(0, size));
    const Workload read = inputs().jobs;
    ASSERT_EQ(read.jobs.size(), 1);
    EXPECT_EQ(read.demands[read.jobs[0].demand].roles.size(), 2);
    EXPECT_EQ(read.fate_of(read.jobs[0])->ended.has_value(), size + 1 >= after.size()) << size;
    open();
    EXPECT_EQ(recording->jobs().open().size(), size < after.size() ? 1 : 0) << size;
  }
}

TEST_F(Recordings, AGangTooLargeForOneRowIsStillOneJob) {
  RecordedJob gang = job("gang", 3000);
  gang.state = State::kRunning;
  gang.started = at(1);
  gang.roles[0].nodes.assign(3000, std::string(250, 'n'));
  gang.ids.assign(4000, std::string(36, 'u'));
  put(gang, 1);
  const Inputs read = inputs();
  EXPECT_THAT(jobs_in(read), ElementsAre(HasSubstr(": 3000 workers of 1 GPU")));
  EXPECT_EQ(read.jobs.past.fates.at(0).workers.size(), 3000);
  open();
  EXPECT_EQ(recording->jobs().open().at("gang").job.ids, gang.ids);
}

TEST_F(Recordings, OutdatedRowsDoNotPileUpAndAreGoneAtTheEnd) {
  RecordedJob one = job("one");
  for (one.priority = 0; one.priority < 5000; ++one.priority) put(one, 2);
  EXPECT_LT(text("jobs.csv").size(), 300'000);
  RecordedJob other = job("other");
  put(other, 3);
  other.state = State::kOutside;
  put(other, 4);
  EXPECT_EQ(inputs().jobs.jobs.size(), 1);
  recording->finish(at(5));
  EXPECT_EQ(std::ranges::count(text("jobs.csv"), '\n'), 2);
  EXPECT_EQ(inputs().jobs.jobs.at(0).priority, 4999);
}

TEST_F(Recordings, AQuietClusterStillMovesTheEndOfTheRecordOn) {
  put(job("one"), 2);
  recording->write(at(30));
  EXPECT_EQ(inputs().jobs.past.ends, at(2));
  recording->write(at(62));
  EXPECT_EQ(inputs().jobs.past.ends, at(62));
}

TEST_F(Recordings, ASetTakesInNewNodesButNotOldOnesThatChange) {
  const std::size_t first = set_of("a");
  see({"a", "b", "c"}, at(5000), 5000);
  EXPECT_EQ(set_of("a", 5000), first);
  EXPECT_EQ(set_of("ac", 5060), first);
  EXPECT_NE(set_of("abc", 5060), first);
  EXPECT_NE(set_of("c", 5060), first);
  see({"b", "c"}, at(6000), 6000);
  EXPECT_EQ(set_of("c", 6000), 2);
  recording->write(at(6000));
  EXPECT_THAT(text("cluster.csv"),
              HasSubstr("\na,8,,,64,1Gi,,set-0=y|set-1=y,2027-01-15T09:40:00Z..,,1\n"));
  EXPECT_THAT(text("cluster.csv"), HasSubstr("set-2=y,..2027-01-15T09:23:20Z,,1\n"));
}

TEST_F(Recordings, LinksAndDomainsOfAnyNameAndTimeAreRead) {
  auto odd = std::make_shared<LinkGraph>(*find_machine("dgx-h100")->links());
  odd->name = "ours";
  odd->numa_nodes.assign(8, 0);
  const std::vector<Tier> tiers{{"topology.io/Rack"}, {"cluster"}};
  const auto node = [](const char* name, const char* wider, auto links) {
    return RecordedNode{{.name = name,
                         .gpus = 8,
                         .labels = {{"cluster", wider}, {"topology.io/Rack", "no"}},
                         .links = std::move(links)}};
  };
  recording->nodes().see(
      std::vector{node("a", "x", find_machine("dgx-h100")->links()), node("b", "y", odd)}, tiers,
      at(0), at(0));
  RecordedJob gang = job("gang", 2);
  gang.closeness = {"cluster", "topology.io/Rack"};
  put(gang, 1);
  const Inputs read = inputs();
  EXPECT_EQ(describe_links(read.cluster),
            "2 kinds of links, 2 topology.io/rack domains, 2 tier-cluster domains");
  EXPECT_EQ(read.jobs.demands.at(0).closeness, (Closeness{2, 1}));
}

TEST_F(Recordings, OneThatHasNoJobYetIsRead) {
  recording->write(at(0));
  EXPECT_THAT(inputs().notes, ElementsAre(HasSubstr("no job has been recorded yet")));
}

TEST_F(Recordings, RefusesWhatIsNotItsOwn) {
  put(job("one"), 2);
  EXPECT_THROW(Recording(folder / "r"), InputError);
  EXPECT_THAT(refusal_to_open({"other", "there", "no --pool"}), HasSubstr("another cluster"));
  EXPECT_THAT(refusal_to_open({"", "elsewhere", "no --pool"}), HasSubstr("another cluster"));
  EXPECT_THAT(refusal_to_open({"id", "there", "--pool a"}), HasSubstr("recorded with no --pool"));
  EXPECT_EQ(refusal_to_open({"id", "moved", "no --pool"}), "opened");

  const std::string jobs = text("jobs.csv");
  folder.write("r/jobs.csv", absl::StrReplaceAll(jobs, {{",1\n", ",2\n"}}));
  EXPECT_THAT(refusal_to_open(), HasSubstr("jobs.csv:2: this is not as berth record wrote it"));
  EXPECT_THAT(refusal_of("4x8", text("jobs.csv")), HasSubstr("record_version: \"2\" is not 1"));
  folder.write("r/state.json", R"({"version": 2})");
  EXPECT_THAT(refusal_to_open(), HasSubstr("another version"));
  folder.write("r/state.json", "[");
  EXPECT_THAT(refusal_to_open(), HasSubstr("state.json: this is not as berth record wrote it"));
  std::filesystem::remove(folder / "r/state.json");
  EXPECT_THAT(refusal_to_open(), HasSubstr("cluster.csv: it is there already"));
}

}  // namespace
}  // namespace berth
