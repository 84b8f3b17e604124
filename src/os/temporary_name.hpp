#pragma once

#include <atomic>
#include <filesystem>

namespace berth {

/// A fresh, hidden name in a folder. Whatever bears it is removed when this object ends, or when a
/// signal such as SIGINT or SIGTERM ends the process. A signal that the program already handles or
/// ignores is left alone.
class TemporaryName {
 public:
  explicit TemporaryName(const std::filesystem::path& folder);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  const char* c_str() const { return path_.c_str(); }

 private:
  std::filesystem::path path_;
  /// Where the signal handler finds `path_`.
  std::atomic<const char*>* slot_;
};

}  // namespace berth
