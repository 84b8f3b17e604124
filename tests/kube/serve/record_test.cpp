// A chronicle of a made-up cluster, with no API server.

#include <algorithm>
#include <map>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "berth/formats/inputs.hpp"
#include "berth/formats/recording/cells.hpp"
#include "berth/kube/objects/reader.hpp"
#include "berth/kube/record/chronicle.hpp"
#include "berth/os/read_file.hpp"
#include "support/scratch_folder.hpp"

namespace berth::kube {
namespace {

constexpr Time kFirstMoment = std::chrono::seconds(1'800'000'000);

/// A pod, with its times in seconds from the first moment.
struct Actor {
  std::string name{};
  std::string gang{};
  int gang_size = 0;
  int gpus = 1;
  int created = 0;
  std::optional<int> bound{};
  std::optional<int> finished{};
  std::string uid = name;

  std::string json() const {
    const auto date = [](std::optional<int> time) {
      return date_cell(kFirstMoment + std::chrono::seconds(time.value_or(0)));
    };
    const std::string marks =
        fmt::format(R"("berth/gang": "{}", "berth/gang-size": "{}")", gang, gang_size);
    return fmt::format(
        R"({{"metadata": {{"name": "{}", "uid": "{}", "creationTimestamp": "{}",
                           "annotations": {{{}}}}},
             "spec": {{"nodeName": "{}",
                       "containers": [{{"resources": {{"requests": {{"nvidia.com/gpu": {}}}}}}}]}},
             "status": {{"phase": "{}",
                         "conditions": [{{"type": "PodScheduled", "status": "{}",
                                          "lastTransitionTime": "{}"}}],
                         "containerStatuses": [{{"state": {{"terminated": {{"finishedAt": "{}"}}}}}}]}}}})",
        name, uid, date(created), gang.empty() ? "" : marks, bound ? "n" : "", gpus,
        finished ? "Succeeded" : "Pending", bound ? "True" : "False", date(bound), date(finished));
  }
};

/// A recorder that can be stopped and started, and its folder.
class Witness {
 public:
  bool is_watching() const { return process_ != nullptr; }

  void start(const std::map<std::string, Actor>& pods, int now) {
    process_ = std::make_unique<Process>(folder_ / "r");
    process_->mirror.nodes["n"] = std::make_shared<Node>(reader_.read<Node>(
        R"({"metadata": {"name": "n"}, "status": {"allocatable": {"nvidia.com/gpu": 999}}})"));
    for (const auto& [uid, pod] : pods) put(pod);
    auto& [settings, recording, mirror, tracker, chronicle] = *process_;
    const bool is_new = recording.begin({"id"}, moment(now));
    chronicle = std::make_unique<Chronicle>(mirror, tracker, settings, recording, is_new);
    pass(now);
  }

  void put(const Actor& pod) {
    if (process_) process_->tracker.put(reader_.read<Pod>(pod.json()));
  }
  void erase(const std::string& uid) {
    if (process_) process_->tracker.erase(uid);
  }
  void pass(int now) {
    if (!process_) return;
    process_->chronicle->pass(moment(now));
    process_->recording.write(moment(now));
  }

  void stop(int now) {
    pass(now);
    process_->recording.finish(moment(now));
    process_.reset();
  }

  /// In the middle of a pass, of whose rows only that part are written.
  void crash(int now, double part) {
    const std::string before = read_file(folder_ / "r/jobs.csv", 100);
    pass(now);
    process_.reset();
    const std::string after = read_file(folder_ / "r/jobs.csv", 100);
    if (!after.starts_with(before)) return;
    const auto written =
        static_cast<std::size_t>(part * static_cast<double>(after.size() - before.size()));
    std::filesystem::resize_file(folder_ / "r/jobs.csv", before.size() + written);
  }

  /// As a simulation reads them: "NAME: 2 workers from 3, started 4, ended 9", in order.
  std::vector<std::string> jobs() const {
    const Workload read = read_inputs({folder_ / "r/cluster.csv", folder_ / "r/jobs.csv"}).jobs;
    const auto seconds = [](std::optional<Time> time) {
      return time ? std::to_string((*time - kFirstMoment) / std::chrono::seconds(1)) : "never";
    };
    std::vector<std::string> lines;
    for (const TraceJob& job : read.jobs) {
      const Fate& fate = *read.fate_of(job);
      int workers = 0;
      for (const Role& role : read.demands[job.demand].roles)
        workers += role.workers + role.elastic;
      lines.push_back(fmt::format("{}: {} from {}, started {}, ended {}", job.name, workers,
                                  seconds(fate.submitted), seconds(fate.started),
                                  seconds(fate.ended)));
    }
    std::ranges::sort(lines);
    return lines;
  }

 private:
  struct Process {
    explicit Process(const std::filesystem::path& folder) : recording(folder) {}

    Settings settings = settings_for_recording({});
    Recording recording;
    Mirror mirror;
    Tracker tracker{settings};
    std::unique_ptr<Chronicle> chronicle;
  };

  static Time moment(int now) { return kFirstMoment + std::chrono::seconds(now) + Time(500); }

  ScratchFolder folder_;
  Reader reader_;
  std::unique_ptr<Process> process_;
};

/// Jobs come, start and finish at random. Their names recur, and it knows the truth of each.
class Troupe {
 public:
  explicit Troupe(std::uint64_t seed) : random_(seed) {}

  int draw(int below) { return static_cast<int>(random_() % static_cast<std::uint64_t>(below)); }
  const std::map<std::string, Actor>& pods() const { return pods_; }

  void step(int now, Witness& witness) {
    const auto name = fmt::format("j{}", draw(6));
    std::vector<Actor>& cast = casts_[name];
    if (cast.empty()) {
      const int size = 1 + draw(3);
      for (int rank = 0; rank < size; ++rank) {
        cast.push_back({size == 1 ? name : fmt::format("{}-{}", name, rank),
                        size == 1 ? "" : name,
                        size,
                        1 + draw(2),
                        now,
                        {},
                        {},
                        fmt::format("{}.{}", now, rank)});
      }
    } else {
      for (Actor& pod : cast) (pod.bound ? pod.finished : pod.bound) = now;
    }
    for (const Actor& pod : cast) witness.put(pods_[pod.uid] = pod);
    const Actor& first = cast.front();
    const auto told = [](std::optional<int> time) {
      return time ? std::to_string(*time) : "never";
    };
    truth_[first.uid] =
        fmt::format("default/{}~{}: {} from {}, started {}, ended {}", name, first.uid, cast.size(),
                    first.created, told(first.bound), told(first.finished));
    if (first.finished) cast.clear();
  }

  /// Deletes one pod that has finished.
  void tidy(Witness& witness) {
    for (const auto& [uid, pod] : pods_) {
      if (!pod.finished || draw(3) > 0) continue;
      witness.erase(uid);
      pods_.erase(pods_.find(uid));
      return;
    }
  }

  std::vector<std::string> truth() const {
    std::vector<std::string> lines;
    lines.reserve(truth_.size());
    for (const auto& [uid, line] : truth_) lines.push_back(line);
    std::ranges::sort(lines);
    return lines;
  }

 private:
  std::mt19937_64 random_;
  std::map<std::string, std::vector<Actor>> casts_;
  std::map<std::string, Actor> pods_;
  std::map<std::string, std::string> truth_;
};

RC_GTEST_PROP(Chronicles, StopsAndCrashesChangeNoJob, (std::uint64_t seed)) {
  constexpr int kSteps = 40;
  Troupe troupe(seed);
  Witness witness;
  witness.start({}, 0);
  for (int now = 1; now < kSteps; ++now) {
    troupe.step(now, witness);
    const int luck = troupe.draw(12);
    if (!witness.is_watching()) {
      if (luck < 2) witness.start(troupe.pods(), now);
    } else if (luck == 0) {
      witness.stop(now);
    } else if (luck == 1) {
      witness.crash(now, troupe.draw(101) / 100.0);
      RC_ASSERT(witness.jobs().size() <= troupe.truth().size());
    } else if (luck < 8) {
      witness.pass(now);
      troupe.tidy(witness);
    }
  }
  witness.is_watching() ? witness.pass(kSteps) : witness.start(troupe.pods(), kSteps);
  RC_ASSERT(witness.jobs() == troupe.truth());
}

TEST(Chronicles, AJobThatVanishesUnseenEndsWhenItWasLastSeen) {
  Witness witness;
  witness.start({}, 0);
  witness.put({.name = "a", .created = 1, .bound = 2});
  witness.stop(10);
  witness.start({}, 500);
  EXPECT_THAT(witness.jobs(), testing::ElementsAre("default/a~a: 1 from 1, started 2, ended 10"));
}

TEST(Chronicles, AGangIsAJobOnceItIsWholeAndAReplacementAddsNoWorker) {
  Witness witness;
  witness.start({}, 0);
  const auto member = [](std::string name, int created, std::optional<int> bound) {
    return Actor{std::move(name), "g", 2, 1, created, bound};
  };
  witness.put(member("a", 1, {}));
  witness.pass(1);
  EXPECT_THAT(witness.jobs(), testing::IsEmpty());
  witness.put(member("a", 1, 4));
  witness.put(member("b", 3, 5));
  witness.pass(5);
  witness.erase("a");
  witness.put(member("c", 7, 7));
  witness.pass(7);
  witness.erase("b");
  witness.erase("c");
  witness.pass(9);
  EXPECT_THAT(witness.jobs(), testing::ElementsAre("default/g~a: 2 from 3, started 5, ended 9"));
}

TEST(Chronicles, WhatEndedBeforeTheBeginningIsNeverRecorded) {
  const std::map<std::string, Actor> pods{
      {"a", {.name = "a", .created = -9, .bound = -8, .finished = -7}},
      {"b", {.name = "b", .created = -9, .bound = -8}}};
  Witness witness;
  witness.start(pods, 0);
  witness.stop(1);
  witness.start(pods, 2);
  EXPECT_THAT(witness.jobs(),
              testing::ElementsAre("default/b~b: 1 from -9, started -8, ended never"));
}

}  // namespace
}  // namespace berth::kube
