#include "berth/os/read_file.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "berth/model/input_error.hpp"
#include "berth/os/descriptor.hpp"

namespace berth {

std::string read_file(const std::filesystem::path& path, std::size_t max_mebibytes) {
  const auto unreadable = [&] {
    const std::string why = std::generic_category().message(errno);
    return InputError(fmt::format("{}: cannot read: {}; check the path", path.string(), why));
  };
  const auto check_size = [&](std::size_t bytes) {
    if (bytes <= max_mebibytes << 20) return;
    throw InputError(fmt::format("{}: larger than the limit of {} MiB; use a part of it",
                                 path.string(), max_mebibytes));
  };

  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  struct stat status{};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) throw unreadable();
  const auto stated_size = static_cast<std::size_t>(status.st_size);
  check_size(stated_size);

  std::string bytes;
  bytes.reserve(stated_size);
  std::array<char, std::size_t{64} << 10> block{};
  while (const ssize_t count = ::read(file.number(), block.data(), block.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw unreadable();
    check_size(bytes.size() + static_cast<std::size_t>(count));
    bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

}  // namespace berth
