// What a job says beyond its resources: its queue, its limits and its gang.

#include "formats/reading.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;

TEST(JobQueues, AreMadeAsTheirNamesAppear) {
  const Workload workload = parse_inputs("4x8", "gpus,queue\n1,b\n1,\n1,a\n1,b\n1,default").jobs;
  EXPECT_THAT(listed(workload.queues), ElementsAre(Queue{"b"}, Queue{"default"}, Queue{"a"}));
  const auto in = [](unsigned queue) { return Field(&TraceJob::queue, QueueId{queue}); };
  EXPECT_THAT(workload.jobs, ElementsAre(in(0), in(1), in(2), in(0), in(1)));
}

TEST(JobQueues, AreLimitedInNumber) {
  std::string text = "gpus,queue\n";
  for (int i = 0; i <= 100'000; ++i) text += "1," + std::to_string(i) + "\n";
  expect_jobs_refused({{text, R"(jobs:100002: queue: "100000" makes over 100000 queues)"}});
}

TEST(TimeLimits, MayBeLeftOutAsSlurmDoes) {
  const auto limit = [](std::optional<Time> span) { return Field(&TraceJob::time_limit, span); };
  EXPECT_THAT(parse_inputs("4x8", "gpus,time_limit\n1,4h\n1,\n1,UNLIMITED\n1,0").jobs.jobs,
              ElementsAre(limit(4h), limit({}), limit({}), limit({})));
}

TEST(JobFlags, AreReadAsPeopleWriteThem) {
  const auto flags = [](bool movable, bool preemptible, bool service) {
    const auto of_job = [](const TraceJob& job) {
      return std::tuple<bool, bool, bool>(job.movable, job.preemptible, job.service);
    };
    return testing::ResultOf(of_job, std::tuple(movable, preemptible, service));
  };
  EXPECT_THAT(
      parse_inputs("4x8", "gpus,movable,preemptable,service\n1,,,\n1,No,TRUE,y\n1,1,0,off")
          .jobs.jobs,
      ElementsAre(flags(true, true, false), flags(false, true, true), flags(true, false, false)));
  expect_jobs_refused({{"gpus,movable\n1,maybe", R"(jobs:2: movable: "maybe" is neither)"}});
}

TEST(ElasticJobs, NeedOnlyTheirMinimum) {
  EXPECT_THAT(read_jobs("gpus,workers,min_workers\n8,4,1\n8,4,4\n8,4,"),
              ElementsAre("job-0 at 0: 1 to 4 workers of 8 GPUs", "job-1 at 0: 4 workers of 8 GPUs",
                          "job-2 at 0: 4 workers of 8 GPUs"));
  expect_jobs_refused({
      {"gpus,workers,min_workers\n8,4,0", R"(jobs:2: min_workers: "0" is too small)"},
      {"gpus,workers,min_workers\n8,4,5", R"(jobs:2: min_workers: "5" is more than workers)"},
      {"gpus,min_workers\n32,2", R"(jobs:2: min_workers: "2" needs workers)"},
  });
}

TEST(Gangs, AreTheSameInCsvAndYaml) {
  for (const char* text : {"name,gang,submit,duration,queue,workers,min_workers,gpus,cpus\n"
                           "server,train,,,,,,0,4\n"
                           "solo,,2024-01-01,,lab,,,1,\n"
                           "worker,train,2024-01-02,1h,lab,3,1,8,\n"
                           "worker,train,,1h,,,,8,\n",
                           "- name: train\n"
                           "  submit: 2024-01-02\n"
                           "  duration: 1h\n"
                           "  queue: lab\n"
                           "  roles:\n"
                           "  - {name: server, gpus: 0, cpus: 4}\n"
                           "  - {workers: 4, min_workers: 2, gpus: 8}\n"
                           "- {name: solo, submit: 2024-01-01, queue: lab, gpus: 1}\n"}) {
    const Inputs inputs = parse_inputs("4x8", text);
    EXPECT_THAT(jobs_in(inputs),
                ElementsAre("solo at 1704067200000: 1 GPU",
                            "train at 1704153600000 for 3600000: 2 to 4 workers of 8 GPUs and 1 "
                            "worker of no GPU, 4 CPUs"));
    EXPECT_THAT(listed(inputs.jobs.queues), ElementsAre(Queue{"lab"}));
    EXPECT_EQ(inputs.jobs.demands.size(), 2);
  }
}

TEST(Gangs, GiveEachRoleWhatStandsBesideTheRoles) {
  EXPECT_THAT(read_jobs("- {name: a, gpu_model: T4, roles: [{gpus: 0.5}, {gpus: 2}]}"),
              ElementsAre("a at 0: 1 worker of 2 GPUs (T4) and 1 worker of 0.5 GPU (T4)"));
}

TEST(Gangs, AndQueuesThatLookAlikeGetANote) {
  EXPECT_THAT(
      parse_inputs("4x8", "gang,queue,gpus\ntrain,lab,1\nTrain,lab.,2").notes,
      ElementsAre(testing::StartsWith(R"(jobs:1: gang: "train" and "Train" are kept apart)"),
                  testing::StartsWith(R"(jobs:1: queue: "lab" and "lab." are kept apart)")));
}

TEST(Gangs, AreRefusedAtTheRowAtFault) {
  std::string varied = "gang,gpus,cpus\n";
  for (int i = 0; i <= 100; ++i) varied += "a,1," + std::to_string(i) + "\n";
  expect_jobs_refused({
      {"gang,gpus,queue\na,1,x\na,2,\na,2,y", R"(jobs:4: queue: "y" differs from "x" on line 2)"},
      {"gang,gpus,duration\na,1,\na,2,soon", R"(jobs:3: duration: "soon" is not)"},
      {"name,gang,gpus\na,,1\nb,a,1", R"(jobs:3: name: "a" is also on line 2)"},
      {"gang,gpus,workers\na,1,60000\na,0,60000",
       R"(jobs:3: gang: "a" takes the job over 100000 w)"},
      {varied, R"(jobs:102: gang: "a" has over 100 kinds of worker)"},
      {"- roles: [{gpus: 1}]", "jobs:1: roles: the job has no name"},
      {"- {name: a, roles: []}", "jobs:1: roles: is empty"},
      {"- {name: a, roles: 2}", "jobs:1: roles: is not a list"},
      {"- name: a\n  gpus: 1\n  roles:\n  - gpus: 2", "jobs:4: gpus: is given twice"},
      {repeated("- {name: a, roles: [{gpus: 1}]}\n", 2), R"(jobs:2: name: "a" is also an earlier)"},
  });
}

}  // namespace
}  // namespace berth
