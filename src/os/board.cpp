#include "berth/os/board.hpp"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <random>
#include <system_error>
#include <thread>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace berth {
namespace {

/// As for /tmp: anyone may add a file, but not remove another's.
constexpr ::mode_t kFolderMode = 01777;
/// The sticky bit tells systemd's cleaner of /tmp to spare an old file.
constexpr ::mode_t kNoticeMode = 01644;
/// Shell scripts use descriptors 0 to 9 as they please.
constexpr int kLowestDescriptor = 10;
/// Twenty times what a list of 1,024 UUIDs takes.
constexpr std::size_t kMaxNotice = std::size_t{1} << 20;
/// A board is open for milliseconds, so one that stays so is a stopped process's.
constexpr std::chrono::seconds kPatience{30};
constexpr std::chrono::microseconds kFirstPause{200};
constexpr std::chrono::microseconds kLongestPause{50'000};

[[noreturn]] void fail(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

/// Unlike flock's, these locks are a process's own: its children do not inherit them.
struct flock whole_file(short type) {
  struct flock lock{};
  lock.l_type = type;
  return lock;
}

bool is_locked(const Descriptor& file) {
  struct flock lock = whole_file(F_RDLCK);
  return ::fcntl(file.number(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void lock_folder(const Descriptor& folder) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (auto pause = kFirstPause; ::flock(folder.number(), LOCK_EX | LOCK_NB) != 0;
       pause = std::min(2 * pause, kLongestPause)) {
    if (errno != EWOULDBLOCK) fail("cannot lock it");
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("another process keeps it locked, and lslocks shows which");
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

std::optional<Process> poster_of(const std::string& name) {
  const std::vector<std::string> parts = absl::StrSplit(name, '-');
  Process process;
  if (parts.size() == 5 && parts[0] == "notice" &&
      std::ranges::all_of(name, [](char c) { return c == '-' || absl::ascii_isalnum(c); }) &&
      absl::SimpleAtoi(parts[1], &process.pid) && absl::SimpleAtoi(parts[2], &process.started) &&
      absl::SimpleAtoi(parts[3], &process.pid_namespace)) {
    return process;
  }
  return std::nullopt;
}

Posting::Posting(const Descriptor& folder, const Process& poster, std::string_view text)
    // Opened anew, as a copy of the descriptor would keep the board's lock.
    : folder_(::openat(folder.number(), ".", O_PATH | O_CLOEXEC)),
      name_(fmt::format("notice-{}-{}-{}-{:08x}", poster.pid, poster.started, poster.pid_namespace,
                        std::random_device()())) {
  Descriptor made(::openat(folder_.number(), name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                           kNoticeMode));
  if (!made.is_open()) fail("cannot make a file in it");
  file_ = Descriptor(::fcntl(made.number(), F_DUPFD, kLowestDescriptor));
  made.close();  // To close it later would drop the lock.
  const struct flock lock = whole_file(F_WRLCK);
  errno = ENOSPC;  // A short write sets none.
  if (!file_.is_open() || ::fchmod(file_.number(), kNoticeMode) != 0 ||
      ::fcntl(file_.number(), F_SETLK, &lock) != 0 ||
      ::write(file_.number(), text.data(), text.size()) != std::ssize(text)) {
    const int error = errno;
    ::unlinkat(folder_.number(), name_.c_str(), 0);
    errno = error;
    fail("cannot write a file in it");
  }
}

Posting::~Posting() { ::unlinkat(folder_.number(), name_.c_str(), 0); }

Board::Board(const std::filesystem::path& folder)
    // After a last slash, even O_NOFOLLOW follows a link.
    : path_(folder.has_filename() ? folder : folder.parent_path()) {
  // To set the mode afterwards would shut other users out meanwhile.
  const ::mode_t mask = ::umask(0);
  const bool there = ::mkdir(path_.c_str(), kFolderMode) == 0 || errno == EEXIST;
  ::umask(mask);
  if (!there) fail("cannot make it");
  folder_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder_.is_open()) fail("cannot open it as a folder that is not a link");
  lock_folder(folder_);
}

std::vector<Notice> Board::read() const {
  std::vector<Notice> notices;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    const std::string name = entry.path().filename();
    const std::optional<Process> poster = poster_of(name);
    std::error_code gone;
    if (!poster || entry.is_symlink(gone) || !entry.is_regular_file(gone)) continue;
    Notice notice{name, *poster, state_of(*poster), *poster == self_};
    if (!notice.own) {
      const Descriptor file(
          ::openat(folder_.number(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
      const int error = file.is_open() ? 0 : errno;
      if (error == ENOENT) continue;
      // A file is made readable before it is locked, so one that is not has no lock.
      if (error != 0 && error != EACCES) fail("cannot read " + name);
      if (notice.state == ProcessState::kUnseen && !is_locked(file)) {
        ::unlinkat(folder_.number(), name.c_str(), 0);
        continue;
      }
      while (notice.text.size() < kMaxNotice && file.read_into(notice.text)) {
      }
    }
    notices.push_back(std::move(notice));
  }
  return notices;
}

std::unique_ptr<Posting> Board::post(std::string_view text) const {
  return std::make_unique<Posting>(folder_, self_, text);
}

}  // namespace berth
