#pragma once

#include <filesystem>
#include <string_view>

#include "berth/os/descriptor.hpp"

namespace berth {

/// A file that is only added to. All of this throws `std::system_error`.
class GrowingFile {
 public:
  /// Makes it if it is not there.
  explicit GrowingFile(std::filesystem::path path);

  /// If the process is killed meanwhile, or this throws, the file may end with a part of `text`.
  void append(std::string_view text);
  /// False if another instance holds the lock, in any process. It lasts as long as this one does.
  bool try_lock();

 private:
  [[noreturn]] void fail(std::string_view what) const;

  std::filesystem::path path_;
  Descriptor file_;
};

}  // namespace berth
