#pragma once

// A folder in which the processes of all users post notices to one another. A notice counts for
// exactly as long as its process lives, through exec and however it ends.
//
// Two signs show that it does, and either is enough: the process that the file is named for is in
// /proc, or it still has its lock on the file. The first fails across containers and where /proc
// hides other users; the second if the program closes descriptors that it did not open.
//
// Nobody writes to a file that they did not just create, or follows a link.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/os/descriptor.hpp"
#include "berth/os/process.hpp"

namespace berth {

struct Notice {
  /// Of its file. Holds only letters, digits and hyphens.
  std::string name{};
  Process process{};
  ProcessState state = ProcessState::kUnseen;
  /// Posted by this process, perhaps before an exec. Its text is not read, because to close the
  /// file again would drop the lock.
  bool own = false;
  std::string text{};
};

/// Nothing unless `name` is one that a `Posting` gives.
std::optional<Process> poster_of(const std::string& name);

/// Takes its notice down when it ends.
class Posting {
 public:
  Posting(const Descriptor& folder, const Process& poster, std::string_view text);
  Posting(const Posting&) = delete;
  Posting& operator=(const Posting&) = delete;
  ~Posting();

  const std::string& name() const { return name_; }

 private:
  Descriptor folder_;
  std::string name_;
  Descriptor file_;
};

/// Only one process has a board open at a time, so keep it briefly. Throws `std::runtime_error`.
class Board {
 public:
  /// Makes the folder, open to all, if it is not there.
  explicit Board(const std::filesystem::path& folder);

  /// The notices that count, in no order. Removes what it may of the others.
  std::vector<Notice> read() const;
  std::unique_ptr<Posting> post(std::string_view text) const;

 private:
  std::filesystem::path path_;
  Descriptor folder_;
  Process self_ = this_process();
};

}  // namespace berth
