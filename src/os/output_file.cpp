#include "berth/os/output_file.hpp"

#include <cerrno>
#include <cstdio>
#include <optional>
#include <system_error>

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "berth/model/input_error.hpp"
#include "berth/os/temporary_name.hpp"

namespace berth {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = std::size_t{64} << 10;
/// As many as Linux follows.
constexpr int kMaxLinks = 40;
constexpr mode_t kModeBeforeUmask = 0666;
constexpr const char* kOwnDescriptors = "/proc/self/fd";

[[noreturn]] void refuse(const fs::path& path, int error) {
  std::string why = std::generic_category().message(error) + "; choose another place";
  if (error == ENOENT) why = "its folder does not exist; create the folder first";
  if (error == EISDIR) why = "it is a folder; name a file inside it";
  throw InputError(fmt::format("{}: cannot write: {}", path.string(), why));
}

/// The open descriptor that `path` stands for, as /dev/fd/1 does.
std::optional<int> own_descriptor(const fs::path& path) {
  std::error_code ignored;
  int number = 0;
  if (!absl::SimpleAtoi(path.filename().string(), &number)) return std::nullopt;
  if (!fs::equivalent(path.parent_path(), kOwnDescriptors, ignored)) return std::nullopt;
  return number;
}

/// Unlike `fs::canonical`, follows a link to a file that is yet to be, and stops at a descriptor.
fs::path follow_links(fs::path path) {
  for (int links = 0; links < kMaxLinks && !own_descriptor(path); ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

}  // namespace

OutputFile::OutputFile(fs::path path, Staging staging)
    : path_(std::move(path)), file_(open_destination(staging)) {}

OutputFile::OutputFile(OutputFile&& other) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&& other) noexcept = default;
OutputFile::~OutputFile() = default;

Descriptor OutputFile::open_destination(Staging staging) {
  if (path_.empty()) throw InputError("the name of an output file is empty; give a path");
  const auto opened = [&](int number) {
    if (number < 0) refuse(path_, errno);
    return Descriptor(number);
  };
  const fs::path target = follow_links(fs::absolute(path_));
  // A copy shares the file position, so it neither truncates nor overwrites other output.
  if (const std::optional<int> number = own_descriptor(target)) {
    if ((::fcntl(*number, F_GETFL) & O_ACCMODE) == O_RDONLY) refuse(path_, EBADF);
    return opened(::fcntl(*number, F_DUPFD_CLOEXEC, 0));
  }

  struct stat earlier{};
  const bool exists = ::stat(path_.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) refuse(path_, errno);
  if (exists && !S_ISREG(earlier.st_mode)) {
    return opened(::open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  }
  if (exists && ::access(path_.c_str(), W_OK) != 0) refuse(path_, errno);

  target_ = target;
  const fs::path folder = target.parent_path();
  const mode_t mode = exists ? earlier.st_mode & ACCESSPERMS : kModeBeforeUmask;
  Descriptor file;
  if (staging == Staging::kUnnamed && ::access(kOwnDescriptors, X_OK) == 0) {
    file = Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  }
  if (!file.is_open()) {
    temporary_ = std::make_unique<TemporaryName>(folder);
    file = opened(::open(temporary_->c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  }
  // Undoes the umask. A file system without modes refuses, which does no harm.
  if (exists) ::fchmod(file.number(), mode);
  return file;
}

void OutputFile::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= kBufferBytes) flush();
}

void OutputFile::sync() {
  flush();
  if (::fdatasync(file_.number()) != 0) fail();
}

void OutputFile::commit() {
  if (!file_.is_open()) {
    errno = EBADF;
    fail();
  }
  flush();
  // A link cannot replace a file, so even an unnamed file takes a temporary name on its way.
  if (!target_.empty() && !temporary_) {
    temporary_ = std::make_unique<TemporaryName>(target_.parent_path());
    const std::string self = fmt::format("{}/{}", kOwnDescriptors, file_.number());
    if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_->c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail();
    }
  }
  if (!file_.close()) fail();
  if (temporary_ && std::rename(temporary_->c_str(), target_.c_str()) != 0) fail();
  temporary_.reset();
}

void OutputFile::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = ::write(file_.number(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  buffer_.clear();
}

void OutputFile::fail() {
  const int error = errno;
  file_.close();
  temporary_.reset();
  throw std::system_error(error, std::generic_category(), path_.string() + ": cannot write");
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  if (a.empty() || b.empty()) return false;
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(follow_links(fs::absolute(path)), error);
  };
  return resolved(a) == resolved(b) && !error;
}

}  // namespace berth
