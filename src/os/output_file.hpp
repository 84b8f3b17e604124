#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "berth/os/descriptor.hpp"

namespace berth {

class TemporaryName;

/// A file that appears whole at `commit` or not at all. Until then any earlier file of that name
/// is intact, however the process ends. Symbolic links are followed and an earlier file's mode is
/// kept. Devices, pipes and /dev/stdout cannot be replaced, so they are written as the text comes.
///
/// One thread at a time may use an instance; instances are independent.
class OutputFile {
 public:
  /// Where the text waits for `commit`.
  enum class Staging : std::uint8_t {
    /// In a file without a name, which not even SIGKILL leaves behind, if the file system can.
    kUnnamed,
    /// In a hidden file beside the destination.
    kNamed,
  };

  /// Throws `InputError` if `path` cannot be written.
  explicit OutputFile(std::filesystem::path path, Staging staging = Staging::kUnnamed);
  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&& other) noexcept;
  ~OutputFile();

  /// All throw `std::system_error`. After that, or after `commit`, every `commit` fails.
  void write(std::string_view text);
  /// Waits until the text is on the disk, so that not even a power cut after `commit` loses both
  /// files. It must be a regular one.
  void sync();
  void commit();

 private:
  Descriptor open_destination(Staging staging);
  void flush();
  [[noreturn]] void fail();

  std::filesystem::path path_;
  /// What `commit` replaces. Empty when the text goes straight to its destination.
  std::filesystem::path target_;
  std::unique_ptr<TemporaryName> temporary_;
  Descriptor file_;
  std::string buffer_;
};

/// Whether the paths are, or once written will be, one regular file.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace berth
