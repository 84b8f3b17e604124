#include <algorithm>

#include "formats/reading.hpp"
#include "support/data.hpp"
#include "support/scratch_folder.hpp"

namespace berth {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

TEST(Files, GiveOneResultHoweverTheyWereSaved) {
  for (const char* text : {
           "name,gpus,duration\na,0.5,60\nb,8,\n",
           "\uFEFFname,gpus,duration\r\na,0.5,60\r\nb,8,",
           "name,gpus,duration\ra,0.5,60\rb,8,\r",
           "name;gpus;duration\na;0,5;60\nb;8;\n",
           "name\tgpus\tduration\na\t0.5\t60\nb\t8\t\n",
           "| name | gpus | duration |\n|---|---|---|\n| a | 0.5 | 60 |\n| b | 8 | |\n",
           "sep=:\nname:gpus:duration\na:0.5:60\nb:8:\n",
           " Job Name , # GPUs , Duration (min)\n a ,\u00A00.5 , 1\nb,8,N/A\n",
           "\"name\",\"gpus\",\"duration\"\n\"a\", \" 0.5\",\"60\"\n\"\",\"\",\"\"\n\"b\",8,\"\"\n",
           "GPU jobs, \"draft\" 2\nName: Ann\n,,\nname,gpus,duration\n\na,0.5,60\n,,\nb,8,\n\n",
           "# name,gpus,duration,cpus\nname,gpus,duration\na,0.5,60\n#c,1,1\nb,8,\n#\"",
           "# name,gpus,duration\na,0.5,60\nb,8,\n",
           "name,gpus,duration,,\na,0.5,60,,\nb,8,\n",
           "name,gpus,duration\na,0.5,60,\nb,8,,\n",
           ",duration,gpus,name\n0,60,0.5,a\n1,,8,b\n",
           "name,gpus,duration\na,0.5,60\nname,gpus,duration\nb,8,\n",
           "- {name: a, gpus: 0.5, duration: 1m}\n- name: b\n  gpus: 8\n  duration: ~\n",
           "#\n---\nversion: 1\njobs:\n- {name: a, gpus: .5, duration: 60}\n- {name: b, GPUs: 8}",
           R"([{"name": "a", "gpus": 0.5, "duration": 60}, {"name": "b", "gpus": 8}])",
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(read_jobs(text), ElementsAre("a at 0 for 60000: 0.5 GPU", "b at 0: 8 GPUs"));
  }
}

TEST(Files, KeepOddNames) {
  EXPECT_THAT(read_jobs("name,gpus\n\"a, \"\"b\"\"\",1\n#12,1\n訓練,1\nnull,1"),
              ElementsAre("a, \"b\" at 0: 1 GPU", "#12 at 0: 1 GPU", "訓練 at 0: 1 GPU",
                          "null at 0: 1 GPU"));
}

TEST(Files, AreRefusedAtTheirPhysicalLine) {
  expect_jobs_refused({
      {" \n\n", "jobs:1: the file is empty"},
      {"Title\nname,gpus\n\n", "jobs:2: there are no rows"},
      {"name,cpus\na,1", "jobs:1: gpus: no such column"},
      {"name gpus\na 1", "jobs:1: gpus: no such column"},
      {"gpus,name,GPUs\n1,a,1", "jobs:1: GPUs: is given twice"},
      {"gpus,mem_gb,mem_mb\n1,1,1", R"(jobs:1: mem_mb: means the same as "mem_gb")"},
      {"name,gpus,cpus\na,1", "jobs:2: cpus: the row has 2 cells and the header 3"},
      {"name,gpus,cpus\na,1,1\nb,0,5,", "jobs:3: the row has 4 cells and the header 3"},
      {"gpus,name\n1,\"a\n1,b\n", "jobs:2: name: a quote is never closed"},
      {"gpus,name\n1,\"a\n1,\"b\"\n", "jobs:2: name: a quote is never closed"},
      {"gpus,name\n1,a\"b\n", "jobs:2: name: a stray quote"},
      {"# x\r\nnote,gpus\r\n\"a\r\nb\",1\r\n\r\n\"c\r\nd\",x", R"(jobs:7: gpus: "x" is not)"},
      {"name,gpus\na,1\nb,1\na,2", R"(jobs:4: name: "a" is also on line 2)"},
      {"name,gpus\na,1\nb,1\nTotal:,2", R"(jobs:4: name: "Total:" looks like a sum)"},
      {"gpus\n" + repeated("1", 70'000), "jobs:2: gpus: the row is over 64 KiB"},
      {"gpus" + repeated(",x", 1000), "jobs:1: over 1000 columns"},
  });
}

TEST(Files, MustBeUtf8) {
  expect_jobs_refused({
      {"\xff\xfeg\0p\0"s, "jobs:1: not UTF-8"},
      {"g\0p\0u\0s\0"s, "jobs:1: not UTF-8"},
      {"\x1f\x8b\x08", "jobs:1: not UTF-8"},
      {"name,gpus\na,1\nJos\xe9,1", "jobs:3: not UTF-8"},
      {"name,gpus\n\xed\xa0\x80,1", "jobs:2: not UTF-8"},
      {R"(- {gpus: 1, name: "a\_"})", "jobs:1: an escape gives no valid character"},
  });
}

TEST(Messages, EchoOnlyShortPrintableText) {
  expect_jobs_refused({{"name,gpus\n\x1b[2Ja\u009b,1", R"(jobs:2: name: "\x1b[2Ja\x9b" is)"}});
  EXPECT_THAT(refusal_of("1x8", "gpus\n" + repeated("é", 5000)),
              HasSubstr('"' + repeated("é", 24) + "...\""));
}

TEST(Headings, ThatNearlyMatchAreNeverDropped) {
  EXPECT_THAT(read_jobs("gpu,cpu,mem,GPU Model\n1,2,3Gi,T4"),
              ElementsAre("job-0 at 0: 1 GPU (T4), 2 CPUs, 3Gi memory"));
  expect_jobs_refused({
      {"gpus,durration\n1,1", "jobs:1: durration: unknown name; did you mean duration?"},
      {"name,gups\na,1", "jobs:1: gups: unknown name; did you mean gpus?"},
      {"gpus,memroy\n1,1Gi", "jobs:1: memroy: unknown name; did you mean memory?"},
      {"- gpus: 1\n  priorty: 1", "jobs:2: priorty: unknown key; did you mean priority?"},
      {"- gpus: 1\n  owner: ann", "jobs:2: owner: unknown key; use one of: name, gpus"},
  });
  const Inputs inputs = parse_inputs("1x8", "job_id,name,gpus,user\n7,a,1,ann");
  EXPECT_EQ(inputs.jobs.jobs.at(0).name, "a");
  EXPECT_THAT(inputs.notes, ElementsAre(HasSubstr("jobs:1: job_id: column ignored"),
                                        HasSubstr("jobs:1: user: column ignored")));
}

TEST(Yaml, IsRefusedAtTheLineOfTheFault) {
  expect_cluster_refused({
      {"version: 2\nracks: []", R"(cluster:1: version: "2" is not a version)"},
      {"version: 1\nnode: []", "cluster:2: node: unknown key; did you mean nodes?"},
      {"nodes:\n  gpus: 8", "cluster:2: nodes: is not a list"},
      {"nodes: []", "cluster:1: there are no rows"},
      {"- 8", "cluster:1: nodes: an entry is not a map"},
      {"- name: a\n  gpus: -8", R"(cluster:2: gpus: "-8" is negative)"},
      {"- gpus: 8\n- name: b", "cluster:2: gpus: has no value"},
      {"- gpus: 8\n  gpus: 4", "cluster:2: gpus: is given twice"},
      {"- gpus: 8\n  GPUs: 4", "cluster:2: gpus: is given twice"},
      {"- gpus: 8\n  resources: 4", "cluster:2: resources: is not a map"},
      {"- gpus: 8\n  labels: {a: [b]}", "cluster:2: labels: is nested too deeply"},
      {"- gpus: 8\n- {gpus: 8", "cluster:2: not valid YAML"},
      {"- gpus: 8\n---\n- gpus: 4", "cluster:3: text follows the first YAML document"},
      {"[{gpus: 8}],", "cluster:1: text follows the first YAML document"},
  });
}

TEST(Yaml, IsBounded) {
  std::string bomb = "x-0: &a0 [word, word]\n";
  for (int i = 1; i < 60; ++i) {
    bomb += "x-" + std::to_string(i) + ": &a" + std::to_string(i) + " [" +
            repeated("*a" + std::to_string(i - 1) + ",", 2) + "]\n";
  }
  EXPECT_THAT(refusal_of(bomb, ""), HasSubstr("aliases expand to over 16 MiB"));
  expect_cluster_refused({
      {"- &a {gpus: 1, <<: *a}", "cluster:1: an alias is inside its own anchor"},
      {repeated("[", 5000), "cluster:1: nested over 32 deep"},
      {repeated("- gpus: 1\n", 500'000), "cluster:1: YAML is limited to 4 MiB"},
  });
}

TEST(Paths, AreReadTogether) {
  const ScratchFolder folder;
  const std::string cluster = folder.write("2xA100.csv", "gpus,rdma,count\n8,2,2");
  const Inputs inputs = read_inputs({cluster, folder.write("jobs.yaml", "- gpus: 1"),
                                     folder.write("history", "gpus,rdma\n16,2")});
  EXPECT_THAT(jobs_in(inputs), ElementsAre("job-0 at 0: 1 GPU"));
  EXPECT_EQ(describe(inputs.history.demands.at(0), inputs.cluster), "2 workers of 8 GPUs, 1 rdma");
  EXPECT_THAT(read_inputs({"2x8"}).jobs.jobs, IsEmpty());

  const std::string bad = folder.write("bad.csv", "gpus\n-1");
  EXPECT_THAT([&] { read_inputs({"2x8", "", bad}); },
              ThrowsMessage<InputError>(HasSubstr(bad + ":2: gpus:")));
  EXPECT_THAT([] { read_inputs({"128"}); }, ThrowsMessage<InputError>(HasSubstr("such as 128x8")));
}

TEST(Alibaba, PodsBecomeJobs) {
  const Inputs inputs = parse_inputs(
      "sn,cpu_milli,memory_mib,gpu,model\nn,64000,1024,8,T4",
      "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,"
      "deletion_time,scheduled_time\n"
      "late,500,512,8,1000,,LS,Running,10,100,40\n"
      "early,2000,1024,1,460,V100|T4|V100,BE,Pending,5,7,\n"
      "cpu,2000,0,0,0,,BE,Pending,20,20,\n");
  EXPECT_THAT(jobs_in(inputs),
              ElementsAre("early at 5000 for 2000: 0.46 GPU (T4 or V100), 2 CPUs, 1Gi memory",
                          "late at 10000 for 60000: 8 GPUs, 0.5 CPU, 512Mi memory",
                          "cpu at 20000 for 0: no GPU, 2 CPUs"));
  EXPECT_EQ(inputs.cluster.nodes.at(0).capacity, (Resources{64 * kCore, kGibibyte}));
  EXPECT_THAT(inputs.notes, IsEmpty());
  EXPECT_EQ(parse_inputs("4x2", "num_gpu,gpu_milli\n8,1000").jobs.demands.at(0).roles.at(0).workers,
            1);
  expect_jobs_refused({
      {"num_gpu,gpu_milli\n2,500", R"(jobs:2: gpu_milli: "500" does not suit)"},
      {"num_gpu,creation_time,deletion_time\n1,9,8", R"(jobs:2: deletion_time: "8" is before)"},
  });
}

TEST(Alibaba, EveryPublishedTraceIsRead) {
  const auto folder = shared_data("alibaba-v2023");
  if (!folder) GTEST_SKIP() << "the Alibaba traces are not here";
  int traces = 0;
  for (const auto& file : std::filesystem::directory_iterator(*folder)) {
    if (!file.path().filename().string().starts_with("openb_pod_list")) continue;
    SCOPED_TRACE(file.path());
    const Inputs inputs = read_inputs({*folder / "openb_node_list_all_node.csv", file.path()});
    std::ifstream text(file.path());
    EXPECT_EQ(inputs.jobs.jobs.size(), std::count(std::istreambuf_iterator(text), {}, '\n') - 1);
    EXPECT_EQ(inputs.cluster.gpu_capacity(), 6212 * kWholeGpu);
    EXPECT_THAT(inputs.notes, IsEmpty());
    ++traces;
  }
  EXPECT_EQ(traces, 17);
}

}  // namespace
}  // namespace berth
