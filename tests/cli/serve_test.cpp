// What the flags of `berth serve` come to. tests/serve runs the program itself.

#include <gmock/gmock.h>

#include "berth/cli/kube_names.hpp"
#include "berth/cli/serve_settings.hpp"
#include "berth/cli/trial_report.hpp"
#include "berth/model/input_error.hpp"
#include "berth/placement/policy.hpp"
#include "berth/queueing/order.hpp"
#include "support/scratch_folder.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Selector, ReadsEachFormOfKubectl) {
  using enum kube::Requirement::Operator;
  const kube::Selector expected{{{"a.io/b", kIn, {"c"}},
                                 {"d", kIn, {"E"}},
                                 {"f", kNotIn, {"g"}},
                                 {"in", kIn, {"in", "x"}},
                                 {"h", kNotIn, {"", "i"}},
                                 {"j", kExists},
                                 {"k", kDoesNotExist},
                                 {"l", kGreater, {"4"}},
                                 {"m", kLess, {"9"}},
                                 {"n", kIn, {""}}}};
  for (const char* text : {"a.io/b=c,d==E,f!=g,in in(in,x),h notin(,i),j,!k,l>4,m<9,n=",
                           " a.io/b = c , d == E,f != g,in in ( in , x ),\th notin ( , i), j ,! "
                           "k,l > 4,m < 9,n = \n"}) {
    EXPECT_EQ(parse_selector("--pool", text), expected) << text;
  }
}

TEST(Selector, RefusesWhatKubectlDoesAndABlank) {
  for (const char* text : {" ",      ",",       "a,",         ",a",       "a,,b",         "a b",
                           "a=b c",  "a=b=c",   "=b",         "!",        "!a=b",         "a in",
                           "a in b", "a in (b", "a in (b c)", "a IN (b)", "a not in (b)", "a: b",
                           "a>",     "a>b",     "a>=1",       "a=*",      "a='b'",        "a/b/c",
                           "A.io/b", "-a",      "a=b;c=d",    "a=\xff"}) {
    EXPECT_THAT([&] { parse_selector("--pool", text); },
                ThrowsMessage<InputError>(testing::StartsWith("--pool: ")))
        << text;
  }
  EXPECT_NO_THROW(parse_selector("--pool", "a=" + std::string(63, 'b')));
  EXPECT_THROW(parse_selector("--pool", "a=" + std::string(64, 'b')), InputError);
}

TEST(ServeSettings, DisturbNothingByDefault) {
  const kube::Settings settings = make_settings({});
  EXPECT_EQ(settings.policy->name, "berth");
  EXPECT_EQ(settings.order->name, "berth");
  EXPECT_THAT(settings.scheduler_names, ElementsAre("berth"));
  EXPECT_FALSE(settings.preemption.any());
  EXPECT_TRUE(settings.own_queues.empty() && settings.own_namespaces.empty());
  EXPECT_TRUE(settings.leader_elect);
}

TEST(ServeSettings, FollowTheFlags) {
  const kube::Settings settings = make_settings({.scheduler_names = {"berth", " volcano"},
                                                 .pool = "a=b",
                                                 .gpu_resource = "amd.com/gpu",
                                                 .tiers = {"rack", "example.com/row"},
                                                 .policy = "BinPack",
                                                 .own_queues = {"*"},
                                                 .own_namespaces = {"team"},
                                                 .gang_timeout = "1.5",
                                                 .bind_timeout = "1m",
                                                 .leader_elect = false,
                                                 .lease_duration = "3s",
                                                 .space = "ops",
                                                 .name = "second"});
  EXPECT_THAT(settings.scheduler_names, ElementsAre("berth", "volcano"));
  EXPECT_EQ(settings.pool, parse_selector("", "a in (b)"));
  EXPECT_EQ(settings.gpu_resource, "amd.com/gpu");
  EXPECT_THAT(settings.tiers, ElementsAre("rack", "example.com/row"));
  EXPECT_EQ(settings.order->name, "skip");
  EXPECT_THAT(settings.own_queues, ElementsAre("*"));
  EXPECT_THAT(settings.own_namespaces, ElementsAre("team"));
  EXPECT_EQ(settings.gang_timeout, 1500ms);
  EXPECT_EQ(settings.bind_timeout, 60s);
  EXPECT_EQ(settings.lease_duration, 3s);
  EXPECT_FALSE(settings.leader_elect);
  EXPECT_EQ(settings.space + "/" + settings.name, "ops/second");
  EXPECT_EQ(make_settings({.order = "fifo"}).order->name, "fifo");
}

TEST(ServeSettings, CombinePreemptionWithTheQueueFile) {
  const ScratchFolder folder;
  folder.write("q.yaml", "queues: [{name: a}]\npreemption: {reclaim: true, min_run_time: 5m}\n");
  const std::string file = folder / "q.yaml";
  EXPECT_EQ(make_settings({.queues = file}).queues.value_or(Queues()).size(), 2);
  EXPECT_EQ(make_settings({.queues = file}).preemption, Preemption(false, true, 5min));
  EXPECT_EQ(make_settings({.queues = file, .preempt = true}).preemption,
            Preemption(true, true, 5min));
  EXPECT_EQ(make_settings({.queues = file, .min_run_time = "0"}).preemption,
            Preemption(false, true, 0s));

  testing::internal::CaptureStderr();
  const kube::Settings dry =
      make_settings({.scheduler_names = {"*"}, .queues = file, .dry_run = true});
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("ignores the queue file's"));
  EXPECT_FALSE(dry.preemption.any() || dry.leader_elect);
  EXPECT_EQ(make_settings({.dry_run = true}).scheduler_names, dry.scheduler_names);
}

TEST(ServeSettings, RefuseWhatCannotWork) {
  const std::vector<std::pair<ServeFlags, const char*>> cases{
      {{.policy = "fgd"}, "--policy: \"fgd\" must know its workload"},
      {{.order = "lifo"}, "choose from berth"},
      {{.scheduler_names = {"berth", "*"}}, "add --dry-run"},
      {{.scheduler_names = {"berth-*"}}, "no pattern"},
      {{.scheduler_names = {""}}, "is not a name"},
      {{.preempt = true, .dry_run = true}, "--preempt does not go with --dry-run"},
      {{.min_run_time = "1m"}, "does nothing without --preempt"},
      {{.preempt = true, .min_run_time = "400d"}, "over a year"},
      {{.json = true}, "does nothing without --dry-run"},
      {{.gpu_resource = "gpu"}, "has no domain"},
      {{.tiers = {"rack", "rack"}}, "named twice"},
      {{.tiers = {"rack=1"}}, "--tiers: \"rack=1\""},
      {{.own_namespaces = {"Team"}}, "is not a namespace"},
      {{.space = "a.b"}, "is not a namespace"},
      {{.name = "../secrets"}, "is not a name"},
      {{.gang_timeout = "0"}, "out of range"},
      {{.bind_timeout = "soon"}, "is not a span"},
      {{.lease_duration = "2.5s"}, "whole seconds"},
      {{.lease_duration = "2d"}, "out of range"},
      {{.queues = "no-such.yaml"}, "no-such.yaml"}};
  for (const auto& one : cases) {
    EXPECT_THAT([&] { make_settings(one.first); },
                ThrowsMessage<InputError>(HasSubstr(one.second)));
  }
}

TEST(TrialReport, SetsBerthBesideWhatHappened) {
  const live::Trial trial{.duration = 90min,
                          .followed = 12,
                          .actual = {0, 0.75, 9, 3, 20s, 50s},
                          .berth = {2, 2.5, 12, 0, 500ms, 2s}};
  EXPECT_EQ(format_text(trial), R"(The dry run followed 12 pods over 1.5 h.

Scheduler  free nodes  on average  pods placed  waiting  mean wait  longest
actual              0         0.8            9        3     20.0 s   50.0 s
berth               2         2.5           12        0      0.5 s    2.0 s
)");
  EXPECT_EQ(format_json(trial),
            R"({"duration":5400.0,"followed":12,"actual":{"free_nodes":0,"mean_free_nodes":0.75,)"
            R"("placed":9,"waiting":3,"mean_wait":20.0,"longest_wait":50.0},)"
            R"("berth":{"free_nodes":2,"mean_free_nodes":2.5,)"
            R"("placed":12,"waiting":0,"mean_wait":0.5,"longest_wait":2.0}})"
            "\n");
  EXPECT_THAT(format_text(live::Trial()), HasSubstr("--scheduler-name '*'"));
}

}  // namespace
}  // namespace berth
