#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace berth {

/// A file, pipe or device that is read bit by bit, and unpacked if it is gzip. All of this throws
/// `InputError`.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// Fills `bytes` unless the file ends first, and says how many it gave.
  std::size_t read(std::span<char> bytes);

 private:
  [[noreturn]] void refuse_unreadable() const;

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace berth
