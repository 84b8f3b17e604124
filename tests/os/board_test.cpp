#include "berth/os/board.hpp"

#include <array>
#include <csignal>
#include <functional>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "berth/os/read_file.hpp"
#include "support/scratch_folder.hpp"

namespace berth {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

class Boards : public testing::Test {
 protected:
  /// Another process posts "hello", does `then`, and stops until it is killed.
  void post_from_child(const std::function<void()>& then = [] {}) {
    child = ::fork();
    if (child == 0) {
      const auto posting = Board(path).post("hello");
      then();
      std::raise(SIGSTOP);
      ::_exit(0);
    }
    ::waitpid(child, nullptr, WUNTRACED);
  }
  /// Leaves it a zombie.
  void kill_child() const {
    ::kill(child, SIGKILL);
    ::siginfo_t info{};
    ::waitid(P_PID, child, &info, WEXITED | WNOWAIT);
  }
  /// Of a notice, up to its last part.
  static std::string name_for(const Process& process) {
    return "notice-" + std::to_string(process.pid) + '-' + std::to_string(process.started) + '-' +
           std::to_string(process.pid_namespace);
  }
  void TearDown() override {
    if (child <= 0) return;
    kill_child();
    ::waitpid(child, nullptr, 0);
  }
  std::vector<Notice> read() const { return Board(path).read(); }

  ScratchFolder folder;
  fs::path path = folder / "board";
  ::pid_t child = 0;
};

TEST_F(Boards, ANoticeCountsUntilItsProcessIsKilled) {
  post_from_child();
  const std::vector<Notice> notices = read();
  ASSERT_THAT(notices, ElementsAre(Field(&Notice::text, "hello")));
  EXPECT_EQ(notices[0].process.pid, child);
  EXPECT_EQ(notices[0].state, ProcessState::kStopped);
  kill_child();
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_TRUE(fs::is_empty(path));
}

TEST_F(Boards, ANoticeOutlastsTheClosingOfEveryDescriptor) {
  post_from_child([] { ::closefrom(3); });
  EXPECT_THAT(read(), ElementsAre(Field(&Notice::text, "hello")));
}

TEST_F(Boards, TheLockKeepsTheNoticeOfAProcessThatCannotBeSeen) {
  post_from_child([this] { read(); });  // To read the board must not drop one's own lock.
  // So a process in another container appears: under an id that means nothing here.
  fs::rename(path / read().at(0).name, path / "notice-0-5-7-abc");
  EXPECT_THAT(read(), ElementsAre(Field(&Notice::state, ProcessState::kUnseen)));
  kill_child();
  EXPECT_THAT(read(), IsEmpty());
}

TEST_F(Boards, OnesOwnIdAndStartInAnotherNamespaceAreAnothers) {
  post_from_child();
  Process double_of_this = this_process();
  ++double_of_this.pid_namespace;
  fs::rename(path / read().at(0).name, path / (name_for(double_of_this) + "-abc"));
  const std::vector<Notice> notices = read();
  ASSERT_THAT(notices, ElementsAre(Field(&Notice::text, "hello")));
  EXPECT_FALSE(notices[0].own);
  EXPECT_EQ(notices[0].state, ProcessState::kUnseen);
  EXPECT_TRUE(is_foreign(notices[0].process));
  kill_child();
  EXPECT_THAT(read(), IsEmpty());
}

TEST_F(Boards, ANoticeIsNamedForItsPidNamespace) {
  const auto posting = Board(path).post("hello");
  const Process poster = poster_of(posting->name()).value_or(Process{});
  EXPECT_EQ(fs::read_symlink("/proc/self/ns/pid"),
            "pid:[" + std::to_string(poster.pid_namespace) + "]");
}

TEST_F(Boards, AReusedProcessIdRevivesNothing) {
  read();
  Process earlier = this_process();
  --earlier.started;
  folder.write("board/" + name_for(earlier) + "-abc", "old");
  EXPECT_THAT(read(), IsEmpty());
}

TEST_F(Boards, AreOpenToAllUsersWhateverTheUmask) {
  const ::mode_t mask = ::umask(0077);
  const auto posting = Board(path).post("hello");
  EXPECT_EQ(::umask(mask), 0077U);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms{01777});
  EXPECT_EQ(fs::status(path / posting->name()).permissions(), fs::perms{01644});
}

TEST_F(Boards, AreLockedWhileOpenAndNoLonger) {
  const auto is_locked = [this] {
    const Descriptor other(::open(path.c_str(), O_RDONLY));
    return ::flock(other.number(), LOCK_EX | LOCK_NB) != 0;
  };
  std::unique_ptr<Posting> posting;
  {
    const Board board(path);
    posting = board.post("hello");
    EXPECT_TRUE(is_locked());
  }
  EXPECT_FALSE(is_locked());
  posting.reset();
  EXPECT_TRUE(fs::is_empty(path));
}

TEST_F(Boards, FollowNoLinkAndLeaveOtherFilesAlone) {
  read();
  const fs::path precious = folder.write("precious", "keep");
  const fs::path other = folder.write("board/notes.txt", "keep");
  const std::string live = name_for(this_process());
  fs::create_symlink(precious, path / (live + "-link"));
  ASSERT_EQ(::mkfifo((path / (live + "-fifo")).c_str(), 0666), 0);
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_EQ(read_file(precious, 1), "keep");
  EXPECT_EQ(read_file(other, 1), "keep");

  fs::create_directory_symlink(path, folder / "link");
  for (const char* name : {"link", "link/", "precious", "absent/board"}) {
    EXPECT_THROW(Board(folder / name), std::runtime_error) << name;
  }
}

TEST_F(Boards, ASleeperWakesWhenAProcessEnds) {
  post_from_child();
  const std::array processes{this_process(), read().at(0).process};
  ::kill(child, SIGCONT);
  sleep_until_any_ends(processes, std::chrono::hours(1));
  EXPECT_EQ(state_of(processes[1]), ProcessState::kUnseen);
}

}  // namespace
}  // namespace berth
