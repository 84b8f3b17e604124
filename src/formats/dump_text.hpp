#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "berth/os/input_file.hpp"

namespace berth {

/// The text of a file that may be what `kubectl get` printed, and so too large to hold. It comes
/// as UTF-8 without a byte-order mark, also if PowerShell saved it as UTF-16. All of this throws
/// `InputError`.
class DumpText {
 public:
  /// "-" is the standard input.
  explicit DumpText(const std::string& path);

  /// For messages.
  const std::string& name() const { return name_; }
  /// Some 64 KiB. This and `is_dump` hold until the first `read`.
  std::string_view beginning() const { return ready_; }
  /// Whether it begins like Kubernetes objects, in JSON or YAML.
  bool is_dump() const;

  /// Gives at least one byte, unless the text has ended.
  std::size_t read(std::span<char> bytes);
  /// Where the byte at that offset stands: "FILE:LINE", or "NAME, byte N" if the text cannot be
  /// read again.
  std::string locate(std::size_t offset) const;

 private:
  void convert_more();

  std::string path_;
  std::string name_;
  InputFile file_;
  /// Null for UTF-8.
  std::unique_ptr<void, int (*)(void*)> converter_;
  std::string unconverted_;
  std::string ready_;
};

/// False for all but a regular file, since a look at a pipe would use it up.
bool is_dump(const std::string& path);

}  // namespace berth
