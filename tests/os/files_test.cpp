#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "berth/model/input_error.hpp"
#include "berth/os/output_file.hpp"
#include "berth/os/read_file.hpp"
#include "berth/os/terminal.hpp"
#include "support/scratch_folder.hpp"

namespace berth {
namespace {

namespace fs = std::filesystem;
using Staging = OutputFile::Staging;
using testing::AllOf;
using testing::ElementsAre;
using testing::ExitedWithCode;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::KilledBySignal;
using testing::ThrowsMessage;

std::string contents(const fs::path& path) { return read_file(path, 4); }

/// More than any buffer holds, so that some of it reaches the disk before `commit`.
std::string long_text() { return std::string(std::size_t{1} << 20, 'x') + "end"; }

void write_whole(const fs::path& path, std::string_view text, Staging staging = Staging::kUnnamed) {
  OutputFile file(path, staging);
  file.write(text);
  file.commit();
}

class StagedOutput : public testing::TestWithParam<Staging> {
 protected:
  void expect_untouched() const {
    EXPECT_EQ(contents(path), "old");
    EXPECT_THAT(folder.names(), ElementsAre("out"));
  }

  void die_while_writing(int signal) const {
    std::signal(signal, SIG_DFL);
    OutputFile file(path, GetParam());
    const OutputFile other(folder / "other", GetParam());
    file.write(long_text());
    std::raise(signal);
  }

  ScratchFolder folder;
  fs::path path = folder.write("out", "old");
};

INSTANTIATE_TEST_SUITE_P(, StagedOutput, testing::Values(Staging::kUnnamed, Staging::kNamed),
                         [](const auto& test) { return test.index == 0 ? "Unnamed" : "Named"; });

TEST_P(StagedOutput, AppearsOnlyAtCommit) {
  OutputFile fresh(folder / "new", GetParam());
  OutputFile again(path, GetParam());
  fresh.write(long_text());
  again.write(long_text());
  EXPECT_FALSE(fs::exists(folder / "new"));
  EXPECT_EQ(contents(path), "old");
  fresh.commit();
  OutputFile(std::move(again)).commit();
  EXPECT_TRUE(contents(folder / "new") == long_text());
  EXPECT_TRUE(contents(path) == long_text());
  EXPECT_THAT(folder.names(), ElementsAre("new", "out"));
}

TEST_P(StagedOutput, LeavesNothingWithoutCommit) {
  OutputFile(path, GetParam()).write(long_text());
  expect_untouched();
}

TEST_P(StagedOutput, LeavesNothingAfterASignal) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    EXPECT_EXIT(die_while_writing(signal), KilledBySignal(signal), "");
    expect_untouched();
  }
}

TEST_P(StagedOutput, KeepsTheOldFileAfterAKill) {
  EXPECT_EXIT(die_while_writing(SIGKILL), KilledBySignal(SIGKILL), "");
  EXPECT_EQ(contents(path), "old");
  const Descriptor probe(::open((folder / "").c_str(), O_TMPFILE | O_WRONLY, 0600));
  if (GetParam() == Staging::kUnnamed && probe.is_open()) expect_untouched();
}

TEST_P(StagedOutput, CannotBeCommittedAfterAFailedWrite) {
  const auto write_past_a_quota = [&] {
    const rlimit quota{4096, 4096};
    ::setrlimit(RLIMIT_FSIZE, &quota);
    std::signal(SIGXFSZ, SIG_IGN);
    OutputFile file(path, GetParam());
    EXPECT_THAT([&] { file.write(long_text()); },
                ThrowsMessage<std::system_error>(HasSubstr(path.string())));
    EXPECT_THROW(file.commit(), std::system_error);
    std::_Exit(HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(write_past_a_quota(), ExitedWithCode(0), "");
  expect_untouched();
}

TEST_P(StagedOutput, WritesThroughLinksAndKeepsTheMode) {
  constexpr auto kMode = fs::perms::owner_all | fs::perms::others_write;
  fs::permissions(path, kMode);
  fs::create_symlink("out", folder / "link");
  fs::create_symlink("future", folder / "dangling");
  write_whole(folder / "link", "new", GetParam());
  write_whole(folder / "dangling", "made", GetParam());
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(contents(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), kMode);
  EXPECT_EQ(contents(folder / "future"), "made");
}

TEST_P(StagedOutput, WorksOnManyThreads) {
  constexpr int kFiles = 16;
  std::vector<std::jthread> threads(kFiles);
  for (int i = 0; i < kFiles; ++i) {
    const std::string name = std::to_string(i);
    threads[i] = std::jthread(write_whole, folder / name, name, GetParam());
  }
  threads.clear();
  for (int i = 0; i < kFiles; ++i)
    EXPECT_EQ(contents(folder / std::to_string(i)), std::to_string(i));
  EXPECT_EQ(folder.names().size(), kFiles + 1);
}

TEST(OutputFile, RefusesABadPlaceAtOnce) {
  const ScratchFolder folder;
  const auto expect_refusal = [](const fs::path& path, const char* why) {
    EXPECT_THAT([&] { OutputFile{path}; },
                ThrowsMessage<InputError>(AllOf(HasSubstr(path.string()), HasSubstr(why))));
  };
  expect_refusal(folder / "missing/out", "folder does not exist");
  expect_refusal(folder / "missing/", "folder does not exist");
  expect_refusal(folder / ".", "is a folder");
  expect_refusal("", "empty");
  EXPECT_THAT(folder.names(), IsEmpty());
  if (::geteuid() == 0) return;  // Modes do not bind root.
  fs::permissions(folder.write("locked", ""), fs::perms::owner_read);
  expect_refusal(folder / "locked", "Permission denied");
}

TEST(OutputFile, WritesIntoAPipe) {
  const ScratchFolder folder;
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  const std::jthread writer([&] { write_whole(folder / "pipe", long_text()); });
  EXPECT_TRUE(contents(folder / "pipe") == long_text());
  EXPECT_TRUE(fs::is_fifo(folder / "pipe"));
}

TEST(OutputFile, SharesARedirectedStdout) {
  const ScratchFolder folder;
  const fs::path path = folder.write("out", "");
  const auto print = [&] {
    if (!std::freopen(path.c_str(), "w", stdout)) std::_Exit(1);
    const bool before = ::write(STDOUT_FILENO, "1", 1) == 1;
    write_whole("/dev/stdout", "2");
    std::_Exit(before && ::write(STDOUT_FILENO, "3", 1) == 1 ? 0 : 1);
  };
  EXPECT_EXIT(print(), ExitedWithCode(0), "");
  EXPECT_EQ(contents(path), "123");
}

TEST(ReadFile, RefusesWhatIsMissingOrEndless) {
  const ScratchFolder folder;
  fs::resize_file(folder.write("large", ""), (std::size_t{4} << 20) + 1);
  const auto expect_refusal = [](const fs::path& path, const char* why) {
    EXPECT_THAT([&] { contents(path); }, ThrowsMessage<InputError>(HasSubstr(why)));
  };
  expect_refusal(folder / "missing", "missing: cannot read: No such file");
  expect_refusal(folder / ".", "Is a directory");
  expect_refusal(folder / "large", "limit of 4 MiB");
  expect_refusal("/dev/zero", "limit of 4 MiB");
}

TEST(Terminal, APipeIsNone) {
  const auto ask = [] {
    std::array<int, 2> ends{};
    const bool redirected = ::pipe(ends.data()) == 0 && ::dup2(ends[1], STDERR_FILENO) >= 0;
    std::_Exit(redirected && !stderr_is_terminal() ? 0 : 1);
  };
  EXPECT_EXIT(ask(), ExitedWithCode(0), "");
}

}  // namespace
}  // namespace berth
