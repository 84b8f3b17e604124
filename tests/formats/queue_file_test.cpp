#include "berth/formats/queue_file.hpp"

#include "formats/reading.hpp"
#include "support/scratch_folder.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

constexpr std::string_view kTeams = R"(version: 1
x-small: &small {guarantee: 4, cap: 8}
queues:
  - name: research
    weight: 2.5
    cap: {gpus: 24, memory: 1Ti}
    queues:
      - {name: vision, <<: *small}
      - {name: speech, keep: {gpu: 0.5, cpus: 3500m}, priority: -1}
  - {name: serving, reclaimable: no, guarantee: 8, keep: 2, cap: unlimited}
preemption: {reclaim: true, min_run_time: 1h}
)";

void expect_queues_refused(const std::vector<Refusal>& cases) {
  for (const auto& [text, message] : cases) expect_refusal(refusal_of("4x8", "", text), message);
}

/// The first queue is on line 2, and each of the others on a line of its own.
std::string with_queues(std::string_view entries) { return "queues:\n" + std::string(entries); }

std::string nested(int levels) {
  std::string text = "{name: leaf, cap: {gpus: 1}}";
  for (int i = 1; i < levels; ++i) {
    text = "{name: q" + std::to_string(i) + ", queues: [" + std::move(text) + "]}";
  }
  return "queues: [" + text + "]";
}

TEST(QueueFile, IsReadWithoutAClusterOrJobs) {
  const ScratchFolder folder;
  const QueueFile file = read_queue_file(folder.write("queues.yaml", kTeams));
  const Quota speech{Share{500'000'000}, Millicores{3500}};
  const Millicores any_cpu = Millicores::unlimited();
  EXPECT_THAT(listed(file.queues),
              ElementsAre(Queue{.name = "research",
                                .weight = 2.5,
                                .guarantee = speech + Quota{4 * kWholeGpu},
                                .keep = speech,
                                .cap = {24 * kWholeGpu, any_cpu, 1024 * kGibibyte}},
                          Queue{.name = "vision",
                                .parent = QueueId{0},
                                .guarantee = {4 * kWholeGpu},
                                .cap = {8 * kWholeGpu, any_cpu, Bytes::unlimited()}},
                          Queue{.name = "speech",
                                .parent = QueueId{0},
                                .priority = -1,
                                .guarantee = speech,
                                .keep = speech},
                          Queue{.name = "serving",
                                .guarantee = {8 * kWholeGpu},
                                .keep = {2 * kWholeGpu},
                                .reclaimable = false},
                          Queue{"default"}));
  EXPECT_EQ(file.preemption, (Preemption{.to_reclaim = true, .min_run_time = 1h}));
}

TEST(QueueFile, IgnoresNothing) {
  expect_queues_refused({
      {"version: 2\nteams: []", R"(queues:1: version: "2" is not a version)"},
      {"queue: []", "queues:1: queue: unknown key; did you mean queues?"},
      {"- name: a", "queues:1: is not a map"},
      {"queues:\n  a: {cap: 1}", "queues:2: queues: is not a list"},
      {"preemption: true", "queues:1: preemption: is not a map"},
      {"preemption: {reclam: true}", "queues:1: reclam: unknown key; did you mean reclaim?"},
      {"preemption: {min_run_time: soon}", R"(queues:1: min_run_time: "soon" is not)"},
      {with_queues("- {name: a, cpa: 8}"), "queues:2: cpa: unknown key; did you mean cap?"},
      {with_queues("- {name: a, cap: {gpsu: 8}}"), "queues:2: gpsu: unknown key; did you mean"},
      {with_queues("- {name: a, cap: {vram: 8Gi}}"), "queues:2: vram: unknown key"},
      {with_queues("- {name: a, cap: 1, Cap: 2}"), "queues:2: Cap: is given twice"},
      {with_queues("- {name: a, cap: {gpu: 1, gpus: 2}}"), "queues:2: gpus: is given twice"},
      {with_queues("- name: a\n  cap:"), "queues:3: cap: has no value"},
      {with_queues("- {name: a, cap: 50%}"), R"(queues:2: cap: "50%" is a percentage)"},
      {with_queues("- {name: a, cap: 1e12}"), R"(queues:2: cap: "1e12" is over the limit)"},
      {with_queues("- {name: a, keep: {memory: 8}}"), R"(queues:2: memory: "8" has no unit)"},
      {with_queues("- {name: a, weight: 0}"), R"(queues:2: weight: "0" is not above 0)"},
      {with_queues("- {name: a, weight: -1}"), R"(queues:2: weight: "-1" is not above 0)"},
      {with_queues("- {name: a, weight: 1e-9}"), R"(queues:2: weight: "1e-9" is out of range)"},
      {with_queues("- {weight: 1}"), "queues:2: name: is missing"},
      {with_queues("- name: a\n  queues:\n  - name: a"),
       R"(queues:4: name: "a" is also on line 2)"},
  });
}

TEST(QueueFile, NestsEightDeep) {
  EXPECT_EQ(parse_queue_file("queues", nested(8)).queues[QueueId{7}].parent, QueueId{6});
  expect_queues_refused({{nested(9), "queues:1: queues: nested over 8 deep"}});
}

TEST(QueueFile, RefusesAmountsThatContradict) {
  const auto over = [](std::string_view parent, std::string_view each) {
    const std::string claim(each);
    return with_queues("- name: p\n  " + std::string(parent) + "\n  queues: [{name: a, " + claim +
                       "}, {name: b, " + claim + "}]");
  };
  expect_queues_refused({
      {with_queues("- {name: a, guarantee: 9, cap: 8}"),
       R"(queues:2: cap: 8 GPUs is less than the 9 GPUs that "a" is guaranteed)"},
      {with_queues("- {name: a, guarantee: {cpus: 1}, keep: {cpus: 2}}"),
       R"(queues:2: guarantee: 1 CPU is less than the 2 CPUs that "a" keeps)"},
      {with_queues("- {name: a, keep: {memory: 2Gi}, cap: {memory: 1Gi}}"),
       R"(queues:2: cap: 1Gi of memory is less than the 2Gi of memory that "a" keeps)"},
      {over("guarantee: 7", "guarantee: 4"), "queues:3: guarantee: 7 GPUs is less than the 8 GPUs"},
      {over("cap: 7", "guarantee: 4"), "queues:3: cap: 7 GPUs is less than the 8 GPUs"},
      {over("keep: 0", "keep: 4"), "queues:3: keep: 0 GPUs is less than the 8 GPUs"},
  });
  EXPECT_EQ(refusal_of("4x8", "", over("cap: 8", "keep: 4")), "accepted");
}

TEST(QueueFile, MayGuaranteeMoreThanTheClusterHasButNotKeepIt) {
  const auto both = [](const std::string& claim) {
    return with_queues("- {name: a, " + claim + "}\n- {name: b, " + claim + "}");
  };
  expect_queues_refused(
      {{both("keep: 17"), "queues:1: queues: the keeps add up to 34 GPUs and the cluster has 32"}});
  EXPECT_THAT(parse_inputs("4x8", "", both("guarantee: 17")).notes,
              ElementsAre(testing::HasSubstr("the guarantees add up to 34 GPUs")));
  EXPECT_THAT(parse_inputs("40x8", "", both("keep: {gpus: 160, cpus: 9999}")).notes, IsEmpty());
}

TEST(QueueFile, BindsJobsToItsLeaves) {
  const Inputs inputs = parse_inputs("4x8", "gpus,queue\n1,speech\n1,", kTeams);
  EXPECT_THAT(inputs.jobs.jobs, ElementsAre(Field(&TraceJob::queue, QueueId{2}),
                                            Field(&TraceJob::queue, QueueId{4})));
  EXPECT_EQ(inputs.jobs.queues.size(), 5);
  EXPECT_TRUE(inputs.preemption.to_reclaim);
  expect_refusal(refusal_of("4x8", "gpus,queue\n1,vision\n1,visoin", kTeams),
                 R"(jobs:3: queue: "visoin" is not in the queue file; did you mean vision?)");
  expect_refusal(refusal_of("4x8", "gpus,queue\n1,research", kTeams),
                 R"(jobs:2: queue: "research" has queues under it)");
  expect_refusal(refusal_of("4x8", "gpus\n1", "queues: [{name: default, queues: [{name: a}]}]"),
                 "jobs:2: queue: has no value, and default has queues under it");
}

TEST(QueueFile, LeavesTheHistoryItsOwnQueues) {
  const ScratchFolder folder;
  const Inputs inputs = read_inputs({.cluster = "4x8",
                                     .history = folder.write("old.csv", "gpus,queue\n1,gone"),
                                     .queues = folder.write("queues.yaml", kTeams)});
  EXPECT_THAT(listed(inputs.history.queues), ElementsAre(Queue{"gone"}));
  EXPECT_EQ(inputs.jobs.queues.size(), 5);
}

}  // namespace
}  // namespace berth
