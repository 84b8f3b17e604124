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
    return AllOf(Field(&TraceJob::movable, movable), Field(&TraceJob::preemptible, preemptible),
                 Field(&TraceJob::service, service));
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

}  // namespace
}  // namespace berth
