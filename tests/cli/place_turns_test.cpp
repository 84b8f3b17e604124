// Several `berth place` at once: claims, nesting and the line.

#include <deque>
#include <thread>

#include "berth/cli/retry.hpp"
#include "berth/os/read_file.hpp"
#include "cli/fake_machine.hpp"

namespace berth {
namespace {

using namespace std::string_literals;
using testing::AnyOf;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class Turns : public FakeMachine {
 protected:
  /// Returns once it runs.
  Shell& start(const std::string& flags, const std::string& variables = "") {
    Shell& shell = shells.emplace_back(place(flags, variables));
    EXPECT_NE(shell.out_line(), "") << flags;
    return shell;
  }
  /// Returns once it is in line.
  Shell& enqueue(int gpus) {
    Shell& shell = shells.emplace_back(place("--wait --gpus " + std::to_string(gpus) + kHold));
    EXPECT_THAT(shell.err_line(), HasSubstr("; waiting"));
    return shell;
  }
  bool has_room(int gpus) const { return run("--gpus " + std::to_string(gpus)).status == 0; }

  std::deque<Shell> shells;
};

TEST_F(Turns, CommandsStartedTogetherNeverShareAGpu) {
  constexpr int kCommands = 24;
  for (int i = 0; i < kCommands; ++i) shells.emplace_back(place("--gpus 1"s + kHold));
  std::vector<std::string> granted;
  for (Shell& shell : shells) {
    granted.push_back(shell.out_line());
    if (!granted.back().empty()) continue;
    granted.pop_back();
    EXPECT_EQ(shell.finish().status, 1);
  }
  EXPECT_THAT(granted, UnorderedElementsAre("GPU-a0", "GPU-a1", "GPU-a2", "GPU-a3"));
}

TEST_F(Turns, ManyWaitersAllRunAndNeverShareAGpu) {
  // mkdir fails if another command has the GPU.
  folder.write("work", R"(IFS=,; set -e; mkdir $CUDA_VISIBLE_DEVICES; sleep 0.02
rmdir $CUDA_VISIBLE_DEVICES)");
  for (int i = 0; i < 24; ++i) {
    shells.emplace_back(
        place("--wait --quiet --gpus " + std::to_string(1 + i % 4) + " -- sh work"));
  }
  for (Shell& shell : shells) {
    const Shell::Result result = shell.finish();
    EXPECT_EQ(result.status, 0) << result.err;
  }
}

TEST_F(Turns, AClaimEndsWithItsCommandThoughAChildLivesOn) {
  Shell& command = start("--gpus 3 -- sh -c 'exec 3<&0; cat <&3 & echo up; wait'");
  expect_refused("--gpus 2", 1, "claimed by process " + std::to_string(command.pid()));
  command.end_by(SIGKILL);
  EXPECT_TRUE(has_room(4));
  EXPECT_TRUE(std::filesystem::is_empty(folder / "claims"));
}

TEST_F(Turns, AClaimLastsWhileItsCommandIsStoppedOrClosesItsDescriptors) {
  const Shell& command =
      start(R"(--gpus 4 -- bash -c 'for n in {3..64}; do eval "exec $n>&-"; done; . ./hold')");
  EXPECT_FALSE(has_room(1));
  ::kill(command.pid(), SIGSTOP);
  ::waitpid(command.pid(), nullptr, WUNTRACED);
  EXPECT_FALSE(has_room(1));
}

TEST_F(Turns, ClaimsGoByUuidWhereIndicesDiffer) {
  start("--gpus 1 --busy 0-2"s + kHold);
  folder.write("gpus", "0, GPU-a3, 00000000:03:00.0, "s + kIdle + ", Fake\n");
  folder.write("links", "\tGPU0\nGPU0\t X \n");
  expect_refused("--gpus 1", 1, "GPU 0: claimed");
}

TEST_F(Turns, ClaimsHoldUnderAStrictUmaskAndBetweenUsersIfRunAsRoot) {
  namespace fs = std::filesystem;
  fs::remove(folder / "bin/berth");
  fs::copy_file(BERTH_PROGRAM, folder / "bin/berth");
  ASSERT_EQ(Shell(script("touch calls; chmod -R a+rwX .; chmod +t .")).finish().status, 0);
  const auto as = [](const std::string& user) {
    // Only root can act as others. For anyone else, this tests the modes alone.
    return (::geteuid() == 0 ? "setpriv --clear-groups --reuid " + user + " --regid " + user : "") +
           R"( sh -c 'umask 077; exec "$@"' sh)";
  };
  Shell& first = start("--gpus 3"s + kHold, as("61001"));
  expect_refused("--gpus 2 -- true", 1, "claimed by process", as("61002"));
  EXPECT_EQ(run("--gpus 1 -- true", as("61002")).status, 0);
  first.end_by(SIGKILL);
  EXPECT_EQ(run("--gpus 4 -- true", as("61002")).status, 0);

  fs::permissions(folder / "claims", fs::perms{0555});
  expect_refused("--gpus 1 -- true", 1, "Permission denied", as("61002"));
  fs::permissions(folder / "claims", fs::perms::owner_all);
}

TEST_F(Turns, NothingRunsIfTheClaimsCannotBeTrusted) {
  std::filesystem::create_directory_symlink(folder / "bin", folder / "link");
  expect_refused("--gpus 1"s + kShow, 1, "not a link", "BERTH_CLAIMS_DIR=link");
  start("--gpus 1"s + kHold);
  const auto claim = std::filesystem::directory_iterator(folder / "claims")->path();
  std::ofstream(claim) << "berth claim, version 99\n";
  expect_refused("--gpus 1"s + kShow, 1, "another version of berth");
}

TEST_F(Turns, NestedCommandsShareOutTheirParentsGpus) {
  const std::string inner = "berth place --quiet --gpus 1";
  EXPECT_THAT(run("--gpus 2 --busy 0 -- " + inner + " -- " + inner + kShow).out,
              AnyOf("GPU-a1\n", "GPU-a3\n"));
  expect_refused("--gpus 2 -- berth place --gpus 3 --wait -- true", 2, "of which 2 can be used");

  folder.write("sweep", "exec 3<&0; for n in 1 2; do " + inner + kHold + " <&3 & done; wait");
  const Shell sweep(place("--gpus 2 --busy 0 -- sh sweep"));
  EXPECT_THAT((std::array{sweep.out_line(), sweep.out_line()}),
              UnorderedElementsAre("GPU-a1", "GPU-a3"));
  EXPECT_TRUE(has_room(2));
  EXPECT_FALSE(has_room(3));
}

TEST_F(Turns, ANestedCommandDoesNotWaitBehindOneThatWaitsForItsParent) {
  Shell& parent =
      start("--gpus 2 -- sh -c 'echo up; cat; berth place --gpus 2 --wait -- echo inner; true'");
  const Shell& outsider = enqueue(4);
  EXPECT_EQ(parent.finish().out, "inner\n");
  EXPECT_NE(outsider.out_line(), "");
}

TEST_F(Turns, ALargeRequestIsNotOvertaken) {
  Shell& running = start("--gpus 1"s + kHold);
  Shell& large = enqueue(4);
  expect_refused("--gpus 1 -- true", 1, "kept for process " + std::to_string(large.pid()));
  const Shell& small = enqueue(1);
  running.finish();
  EXPECT_NE(large.out_line(), "");
  large.finish();
  EXPECT_NE(small.out_line(), "");
  EXPECT_TRUE(has_room(3));
}

TEST_F(Turns, AWaiterThatIsStoppedOrKilledKeepsNothing) {
  start("--gpus 1"s + kHold);
  Shell& waiter = enqueue(4);
  ::kill(waiter.pid(), SIGSTOP);
  ::waitpid(waiter.pid(), nullptr, WUNTRACED);
  EXPECT_TRUE(has_room(3));
  ::kill(waiter.pid(), SIGCONT);
  EXPECT_FALSE(has_room(1));
  EXPECT_EQ(waiter.end_by(SIGINT), -SIGINT);
  EXPECT_TRUE(has_room(3));
}

TEST_F(Turns, AWaiterForOtherWorkKeepsNothingAndSeldomAsks) {
  folder.write("processes", "GPU-a0, 4242, 900, python\n");
  const Shell& waiter = enqueue(4);
  EXPECT_TRUE(has_room(3));
  folder.write("calls", "");
  const auto since = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  folder.write("processes", "");
  EXPECT_NE(waiter.out_line(), "");
  // Two calls a try, and two seconds between tries.
  const auto tries = 2 + (std::chrono::steady_clock::now() - since) / std::chrono::seconds(2);
  EXPECT_LE(std::ranges::count(read_file(folder / "calls", 1), '\n'), 2 * tries);
}

TEST_F(Turns, WhatACommandLeavesBehindSoonStopsAWaiterKeepingTheRest) {
  Shell& running = start("--gpus 1 --busy 1-3"s + kHold);
  const Shell& waiter = enqueue(4);
  folder.write("processes", "GPU-a0, 4242, 900, python\n");
  EXPECT_FALSE(has_room(1));
  running.finish();
  for (int tries = 0; !has_room(3); ++tries) {
    ASSERT_LT(tries, 120);
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
  folder.write("processes", "");
  EXPECT_NE(waiter.out_line(), "");
}

TEST_F(Turns, ANestedCommandDoesNotWaitForTheContextsOfThoseAboveIt) {
  folder.write("working",
               row(0, "6000, 49140, 50, Default, [N/A], Disabled, P0") + row(1) + row(2) + row(3));
  const std::string context = R"(echo "GPU-a0, $$, 2900, python" >>processes; )";
  folder.write("outer", context + "cp working gpus; sh inner; true");
  folder.write("inner", context + "berth place --gpus 1" + kShow + "; true");
  EXPECT_EQ(run("--gpus 1 --busy 1-3 -- sh outer").out, "GPU-a0\n");
  expect_refused("--gpus 4", 1, "GPU 0: used by process");
}

TEST_F(Turns, AWaiterOutlastsAFailureOfNvidiaSmi) {
  Shell& running = start("--gpus 4"s + kHold);
  const Shell& waiter = enqueue(1);
  EXPECT_THAT(waiter.err_line(), HasSubstr("claimed by"));
  std::filesystem::remove(folder / "processes");
  running.finish();
  EXPECT_THAT(waiter.err_line(), HasSubstr("Still waiting"));
  folder.write("processes", "");
  EXPECT_NE(waiter.out_line(), "");
}

TEST(Retries, EndWithSuccessOrWithPatience) {
  using std::chrono::milliseconds;
  int failures = 0;
  const auto count = [&](const std::runtime_error&) { ++failures; };
  const auto third_time = [&] { return failures == 2 ? 7 : throw std::runtime_error("no"); };
  EXPECT_EQ(keep_trying(std::chrono::hours(1), milliseconds(0), third_time, count), 7);
  failures = 3;
  EXPECT_THROW(keep_trying(milliseconds(5), milliseconds(1), third_time, count),
               std::runtime_error);
}

}  // namespace
}  // namespace berth
