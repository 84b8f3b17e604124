#include "formats/reading.hpp"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

auto named(const char* name) { return Field(&Node::name, name); }

std::string split(std::string_view cluster, std::string_view jobs) {
  const Inputs inputs = parse_inputs(cluster, jobs);
  return describe(inputs.jobs.demands.at(0), inputs.cluster);
}

TEST(Cluster, ShortFormHasOnlyGpus) {
  const Cluster cluster = parse_inputs("2x8", "").cluster;
  ASSERT_THAT(cluster.nodes, ElementsAre(named("node-0"), named("node-1")));
  EXPECT_EQ(cluster.nodes[1].gpus, 8);
  EXPECT_EQ(cluster.nodes[1].capacity, (Resources{Millicores::unlimited(), Bytes::unlimited()}));
  expect_cluster_refused({
      {"0x8", R"(cluster "0x8": not a valid size)"},
      {"8x-1", R"(cluster "8x-1": not a valid size)"},
      {"1x1025", R"(cluster "1x1025": not a valid size)"},
      {"1000001x1", R"(cluster "1000001x1": not a valid size)"},
      {"1000000x1024", R"(cluster "1000000x1024": not a valid size)"},
      {"torus:4x4x4", R"(cluster "torus:4x4x4": tori are not supported yet)"},
      {"cubes:64x4x4x4", R"(cluster "cubes:64x4x4x4": tori are not supported yet)"},
  });
}

TEST(Cluster, CsvAndYamlAgree) {
  for (const char* text : {"name,count,gpus,gpu_model,gpu_memory,cpus,memory,labels,rdma\n"
                           "dgx,2,8,H100,80Gi,128,2Ti,zone=a|pool=x,4\n"
                           "gone,0,8,,,,,,\n"
                           ",,0,,,3.5,,,\n",
                           "version: 1\n"
                           "x-dgx: &dgx {gpus: 8, gpu_model: H100, gpu_memory: 80Gi, cpus: 1}\n"
                           "nodes:\n"
                           "- <<: *dgx\n"
                           "  name: dgx\n"
                           "  count: 2\n"
                           "  cpus: 128\n"
                           "  labels: {zone: a, pool: x}\n"
                           "  resources: {rdma: 4, memory: 2Ti}\n"
                           "- {gpus: 0, cpus: 3500m}\n"}) {
    SCOPED_TRACE(text);
    const Cluster cluster = parse_inputs(text, "gpus,rdma\n1,1").cluster;
    ASSERT_THAT(cluster.nodes, ElementsAre(named("dgx-0"), named("dgx-1"), named("node-2")));
    const Node& dgx = cluster.nodes[1];
    EXPECT_EQ(dgx.gpus, 8);
    EXPECT_EQ(dgx.gpu_model, "H100");
    EXPECT_EQ(dgx.gpu_memory, 80 * kGibibyte);
    EXPECT_EQ(dgx.capacity, (Resources{128 * kCore, 2048 * kGibibyte, {Count{4}}}));
    EXPECT_EQ(dgx.labels, (Labels{{"pool", "x"}, {"zone", "a"}}));
    EXPECT_EQ(cluster.nodes[2].capacity, (Resources{{3500}, Bytes::unlimited(), {Count{}}}));
  }
}

TEST(Cluster, IsRefusedWhenAbsurd) {
  expect_cluster_refused({
      {"name,gpus\na,", "cluster:2: gpus: has no value"},
      {"gpus\n0.5", R"(cluster:2: gpus: "0.5" is not a whole number)"},
      {"gpus\n1025", R"(cluster:2: gpus: "1025" is over the limit of 1024)"},
      {"gpus,count\n1,0", "cluster:1: count: is 0 throughout"},
      {"gpus,count\n1,1\n1,1000000", R"(cluster:3: count: "1000000" takes the cluster over)"},
      {"gpus,count\n1024,10000", R"(cluster:2: count: "10000" takes the cluster over)"},
      {"gpus,memory,count\n1,1Pi,5000", R"(cluster:2: count: "5000" takes the cluster over)"},
      {"gpus,count,labels\n1,1e6,a=" + repeated("b", 999), R"(cluster:2: count: "1e6" takes)"},
      {"name,gpus,count\na,1,2\na-1,1,", R"(cluster:3: name: "a-1" is also on line 2)"},
      {"gpus,gpu_model\n1,T4|A100", R"(cluster:2: gpu_model: "T4|A100" is a list)"},
      {"gpus,labels\n1,a=b|a=c", R"(cluster:2: labels: "a=b|a=c" gives one label two values)"},
  });
}

TEST(Jobs, HaveEveryField) {
  const Inputs inputs = parse_inputs(
      "4x8",
      "name,submit,duration,workers,gpus,cpus,memory,gpu_model,priority,queue,time_limit,"
      "node_selector,gpu_memory,shape\n"
      "train,0,7200,4,8,64,512Gi,H100|A100|h100,-10,research,UNLIMITED,zone=a,40Gi,\n"
      "notebook,15,,1,0.25,3.5,16384Mi,any,0,,4h,,,\n");
  EXPECT_THAT(jobs_in(inputs),
              ElementsAre("train at 0 for 7200000: 4 workers of 8 GPUs with 40Gi (A100 or H100), "
                          "64 CPUs, 512Gi memory, label zone=a",
                          "notebook at 15000: 0.25 GPU, 3.5 CPUs, 16Gi memory"));
  EXPECT_EQ(inputs.jobs.jobs[0].priority, -10);
  EXPECT_THAT(inputs.notes, IsEmpty());
}

TEST(Jobs, AskForDevicesSharesOrMemory) {
  EXPECT_EQ(request_in("gpus\n0"), Request{});
  EXPECT_EQ(request_in("gpus\n2.0"), (Request{2, kWholeGpu}));
  EXPECT_EQ(request_in("gpus,gpu_memory\n,8Gi"), (Request{1, Share{}, 8 * kGibibyte}));
  EXPECT_EQ(request_in("gpu_memory\n8Gi"), (Request{1, Share{}, 8 * kGibibyte}));
  EXPECT_EQ(request_in("gpus,gpu_memory\n0.5,1Gi"), (Request{1, Share{500'000'000}, kGibibyte}));
  expect_jobs_refused({
      {"name,gpus\na,", "jobs:2: gpus: has no value"},
      {"gpus,gpu_memory\n0,8Gi", R"(jobs:2: gpus: "0" contradicts gpu_memory)"},
      {"shape\n4x6x1", R"(jobs:2: shape: "4x6x1" asks for a torus)"},
      {"gpus,node_selector\n1,zone!=a", R"(jobs:2: node_selector: "zone!=a" is not a list)"},
      {"gpus,node_selector\n1,zone=a|b", R"(jobs:2: node_selector: "zone=a|b" is not a list)"},
  });
}

TEST(Jobs, AreSortedStablyAndNamedApart) {
  EXPECT_THAT(read_jobs("name,submit,gpus\nz,2,1\n,1,1\njob-1,2,1\na,1,1"),
              ElementsAre("job-1_ at 1000: 1 GPU", "a at 1000: 1 GPU", "z at 2000: 1 GPU",
                          "job-1 at 2000: 1 GPU"));
}

TEST(Jobs, ShareADemandHoweverItIsSpelled) {
  const Workload workload = parse_inputs("gpus,gpu_model,count\n8,A,2",
                                         "workers,gpus,memory,gpu_model\n"
                                         "2,8,1Gi,A|B\n1,8,1Gi,A|B\n,16,2048Mi,B|A|B\n2,8,1Gi,A|B")
                                .jobs;
  EXPECT_EQ(workload.demands.size(), 2);
  const auto of = [](unsigned demand) { return Field(&TraceJob::demand, demand); };
  EXPECT_THAT(workload.jobs, ElementsAre(of(0), of(1), of(0), of(0)));
}

TEST(Splits, AreEvenOverTheFewestNodes) {
  EXPECT_EQ(split("4x8", "gpus\n8"), "8 GPUs");
  EXPECT_EQ(split("4x8", "gpus\n16"), "2 workers of 8 GPUs");
  EXPECT_EQ(split("4x8", "gpus\n12"), "2 workers of 6 GPUs");
  EXPECT_EQ(split("4x8", "gpus,cpus,memory\n11,22,11Gi"),
            "1 worker of 6 GPUs, 12 CPUs, 6Gi memory and 1 worker of 5 GPUs, 10 CPUs, 5Gi memory");
  EXPECT_EQ(split("gpus,count,rdma\n8,2,1", "gpus,rdma\n16,1"), "2 workers of 8 GPUs, 1 rdma");
  EXPECT_EQ(split("4x8", "gpus,workers\n16,1"), "16 GPUs");
}

TEST(Splits, SuitTheNodesThatAJobMayUse) {
  const std::string_view mixed =
      "gpus,count,gpu_model,gpu_memory,labels\n8,2,H100,40Gi,zone=a\n4,9,A100,80Gi,zone=b";
  EXPECT_EQ(split(mixed, "gpus\n16"), "2 workers of 8 GPUs");
  EXPECT_EQ(split(mixed, "gpus\n24"), "6 workers of 4 GPUs");
  EXPECT_EQ(split(mixed, "gpus,gpu_model\n8,a100"), "2 workers of 4 GPUs (a100)");
  EXPECT_EQ(split(mixed, "gpus,gpu_memory\n8,60Gi"), "2 workers of 4 GPUs with 60Gi");
  EXPECT_EQ(split(mixed, "gpus,node_selector\n8,zone=b"), "2 workers of 4 GPUs, label zone=b");
  EXPECT_EQ(split("gpus\n8\n4\n4", "gpus\n16"), "4 workers of 4 GPUs");
  EXPECT_EQ(split("gpus,count\n8,1\n7,8", "gpus\n64"),
            "1 worker of 8 GPUs and 8 workers of 7 GPUs");
  EXPECT_EQ(split("gpus,count,cpus\n8,4,50", "gpus,cpus\n16,192"), "4 workers of 4 GPUs, 48 CPUs");
}

TEST(Splits, CopeWithNodesThatAllDiffer) {
  std::string cluster = "gpus,memory_mib\n";
  for (int i = 0; i < 1000; ++i) cluster += "8," + std::to_string(10'000 + i) + "\n";
  EXPECT_EQ(split(cluster, "gpus,memory\n16,20Gi"), "2 workers of 8 GPUs, 10Gi memory");
  EXPECT_EQ(split(cluster, "gpus,memory\n24,36Gi"), "4 workers of 6 GPUs, 9Gi memory");
}

TEST(Splits, KeepEveryGpuOfAJobThatCanNeverFit) {
  EXPECT_EQ(split("2x8", "gpus\n32"), "4 workers of 8 GPUs");
  EXPECT_EQ(split("2x8", "gpus,gpu_model\n32,T4"), "32 GPUs (T4)");
  EXPECT_EQ(split("2x8", "gpus\n1000000"), "1000000 GPUs");
  EXPECT_EQ(split("2x0", "gpus\n2000"), "2000 GPUs");
}

TEST(NamedResources, AreTheColumnsThatBothFilesHave) {
  const Inputs inputs = parse_inputs("gpus,RDMA,tpus,disk,owner,fpga\n8,4,1,1Ti,ann,1",
                                     "gpus,tpus,rdma,disk,owner,seats\n1,0,2,,bob,1\n1,1,,1Ki,,");
  EXPECT_THAT(inputs.cluster.resource_names, ElementsAre("rdma", "tpus", "disk"));
  EXPECT_THAT(inputs.jobs.demands.at(0).roles[0].request.resources.named, ElementsAre(Count{2}));
  EXPECT_THAT(inputs.jobs.demands.at(1).roles[0].request.resources.named,
              ElementsAre(Count{0}, Count{1}, Count{1024}));
  EXPECT_THAT(inputs.notes,
              ElementsAre(HasSubstr("cluster:1: owner:"), HasSubstr("cluster:1: fpga:"),
                          HasSubstr("jobs:1: owner:"), HasSubstr("jobs:1: seats:")));
  expect_refusal(refusal_of("gpus,rdma\n1,1", "gpus,rdma\n1,0.5"),
                 R"(jobs:2: rdma: "0.5" is not a whole number)");
}

TEST(NamedResources, ThatTheClusterLacksAreUnlimited) {
  const Inputs inputs = parse_inputs("1x8", "- gpus: 1\n  resources: {seats: 5}");
  EXPECT_THAT(jobs_in(inputs), ElementsAre("job-0 at 0: 1 GPU"));
  EXPECT_THAT(inputs.notes,
              ElementsAre("jobs:2: seats: the cluster does not count it, so it is unlimited"));
}

TEST(NamedResources, AreLimitedInNumber) {
  std::string text = "- gpus: 1\n  resources:\n";
  for (int i = 0; i <= 32; ++i) text += "    r" + std::to_string(i) + ": 1\n";
  expect_cluster_refused({{text, "cluster:35: r32: over 32 named resources"}});
}

}  // namespace
}  // namespace berth
