// What berth stores in a cluster. The texts here are version 1, and must be read for ever.

#include <gmock/gmock.h>

#include "berth/kube/serve/start_mark.hpp"
#include "kube/serve/playground.hpp"

namespace berth::kube {
namespace {

constexpr std::string_view kLessonsOfVersion1 = R"({
  "version": 1, "started_gpus": 12.5, "left_gpus": 4,
  "workers": [{"gpus": 8, "share": 1000000000, "millicores": 64000, "memory": 1024, "count": 3.5}],
  "by_size": [[0, 0], [7200, 2]], "by_gpu": [900, 0.5], "longest_ms": 5000,
  "queues": [{"name": "research", "past_use": 0.25, "recent_wait": 30, "limited": 100,
              "overrun": 1, "classes": [{"size": 1, "limit_octave": -2, "runs": [60, 1]}]}]})";

std::string lessons_with(std::string_view old_text, std::string_view new_text) {
  std::string text(kLessonsOfVersion1);
  return text.replace(text.find(old_text), old_text.size(), new_text);
}

TEST(StoredLessons, OfVersion1OpenWhole) {
  const Lessons expected{
      {{{{.gpus = 8, .share = kWholeGpu, .resources = {64 * kCore, {1024}}}, 3.5}}, 12.5, 4},
      {{{"research", 0.25, 30, 100, 1, {{1, -2, {60, 1}}}}},
       {{}, {7200, 2}},
       {900, 0.5},
       Time(5000)}};
  EXPECT_TRUE(read_lessons(kLessonsOfVersion1).lessons == expected);
  EXPECT_TRUE(read_lessons(write_lessons(expected)).lessons == expected);
}

TEST(StoredLessons, AreWhatAnEngineHasLearnt) {
  Playground ground;
  ground.put_node("n", 8);
  Toy toy{.name = "p", .gpus = 4};
  ground.put(toy);
  ground.settle();
  toy.node = "n";
  toy.phase = "Succeeded";
  ground.put(toy);
  ground.settle();

  const Lessons learnt = ground.engine->save();
  ASSERT_EQ(learnt.policy.workers.size(), 1U);
  EXPECT_GT(learnt.order.by_gpu.ended, 0);
  const Lessons read = read_lessons(write_lessons(learnt)).lessons.value_or(Lessons{});
  EXPECT_TRUE(read.policy == learnt.policy);
  EXPECT_TRUE(read.order.by_size == learnt.order.by_size);
  EXPECT_EQ(read.order.queues.size(), learnt.order.queues.size());
}

TEST(StoredLessons, DoNotCountAPodAgainEachTimeThatItIsSubmitted) {
  Playground ground;
  ground.put_node("n", 8);
  for (const char* name : {"runs", "waits"}) ground.put({.name = name, .gpus = 8});
  ground.settle();
  const PolicyLessons before = ground.engine->save().policy;
  ground.rebuild();
  ground.settle();
  EXPECT_LE(ground.engine->save().policy.workers.at(0).count, before.workers.at(0).count);
}

TEST(StoredLessons, ThatAreDamagedOrNewerAreNotUsed) {
  for (const std::string& text :
       {std::string(), std::string("[]"), std::string(100'000, '['),
        lessons_with(R"("gpus": 8)", R"("gpus": 1e9)"), lessons_with("3.5", "-7"),
        lessons_with(R"("size": 1)", R"("size": 2)"), lessons_with("[60, 1]", "null")}) {
    const StoredLessons stored = read_lessons(text);
    EXPECT_FALSE(stored.lessons || stored.is_newer) << text.substr(0, 400);
  }
  EXPECT_TRUE(read_lessons(R"({"version": 2})").is_newer);
}

TEST(StoredLessons, FitAConfigMapAndKeepTheBusiestQueues) {
  Lessons lessons;
  for (int i = 0; i < 20'000; ++i) lessons.order.queues.push_back({std::to_string(i), i / 1e5});
  const std::string text = write_lessons(lessons);
  EXPECT_LT(text.size(), 1U << 20);
  EXPECT_EQ(read_lessons(text).lessons.value_or(Lessons{}).order.queues.at(0).name, "19999");
}

TEST(StartMarks, NameTheNextPodsInARing) {
  const std::vector<std::string> uids{"aaaaaaaa-1", "bbbbbbbb-2", "cccccccc-3"};
  EXPECT_EQ(start_mark(uids, 0), "1:bbbbbbbb,cccccccc");
  EXPECT_EQ(start_mark(uids, 2), "1:aaaaaaaa,bbbbbbbb");
  EXPECT_LT(start_mark(std::vector<std::string>(5000, uids[0]), 0).size(), 200U);
}

TEST(StartMarks, OfVersion1TellAStartCutShortFromAPodThatWasReplaced) {
  const auto is_unfinished_with = [](std::string_view waiting_uid) {
    const Settings settings;
    Tracker tracker(settings);
    Reader reader;
    for (const auto& [uid, node] : {std::pair(waiting_uid, ""), {"aaaaaaaa-1", "n"}}) {
      tracker.put(reader.read<Pod>(fmt::format(
          R"({{"metadata": {{"uid": "{}", "annotations": {{"berth/gang": "g", "berth/gang-size": "3",
                             "berth/started-with": "1:bbbbbbbb,cccccccc"}}}},
               "spec": {{"schedulerName": "berth", "nodeName": "{}"}}}})",
          uid, node)));
    }
    return shows_unfinished_start(tracker.units().begin()->second);
  };
  EXPECT_TRUE(is_unfinished_with("cccccccc-3"));
  EXPECT_FALSE(is_unfinished_with("dddddddd-4"));
}

}  // namespace
}  // namespace berth::kube
