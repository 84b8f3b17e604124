#include "berth/os/programs.hpp"

#include <csignal>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "support/scratch_folder.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;

Output run_one(const Words& words, std::chrono::milliseconds limit = 60s) {
  return run_together(std::span(&words, 1), limit).front();
}

TEST(Programs, GiveTheirOutputAndStatus) {
  const Output output = run_one({"sh", "-c", "cat; echo \"$0\"; echo b >&2; exit 7", "$a *"});
  EXPECT_EQ(output.text, "$a *\nb\n");
  EXPECT_EQ(output.status, 7);
  EXPECT_EQ(run_one({"sh", "-c", "kill -KILL $$"}).status, 128 + SIGKILL);
}

TEST(Programs, RunAtOnceAndNoneWaitsOnAFullPipe) {
  const ScratchFolder folder;
  const std::string fifo = folder / "fifo";
  ASSERT_EQ(::mkfifo(fifo.c_str(), 0600), 0);
  const std::vector<Words> programs{{"cat", fifo},
                                    {"sh", "-c", "head -c 1000000 /dev/zero; echo a >$0", fifo}};
  const std::vector<Output> outputs = run_together(programs, 60s);
  EXPECT_EQ(outputs[0].text, "a\n");
  EXPECT_EQ(outputs[1].text.size(), 1'000'000U);
}

TEST(Programs, ThatHangOrWriteWithoutEndHaveNoStatus) {
  EXPECT_EQ(run_one({"sleep", "60"}, 20ms).status, std::nullopt);
  EXPECT_EQ(run_one({"sh", "-c", "exec sleep 60 >&- 2>&-"}, 20ms).status, std::nullopt);
  EXPECT_EQ(run_one({"yes"}).status, std::nullopt);
}

TEST(Programs, KeepTheirStatusThoughChildrenAreIgnored) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(run_one({"false"}).status, 1);
  EXPECT_EQ(std::signal(SIGCHLD, before), SIG_IGN);
}

TEST(Programs, ThatCannotRunHaveAShellsStatus) {
  const ScratchFolder folder;
  const auto status = [](const std::string& program) {
    const std::optional<CannotRun> fault = check_program(program);
    return fault ? fault->status() : 0;
  };
  EXPECT_EQ(status("sh"), 0);
  EXPECT_EQ(status("/bin/sh"), 0);
  EXPECT_EQ(status(""), 127);
  EXPECT_EQ(status(folder / "absent"), 127);
  EXPECT_EQ(status(folder.write("plain", "")), 126);
  EXPECT_EQ(status(folder / "."), 126);
  EXPECT_EQ(status(folder / "plain/under"), 126);
  EXPECT_EQ(status("/dev/null"), 126);
  EXPECT_THROW(run_one({folder / "absent"}), CannotRun);
}

}  // namespace
}  // namespace berth
