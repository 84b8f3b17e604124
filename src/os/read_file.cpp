#include "berth/os/read_file.hpp"

#include <array>
#include <system_error>

#include <fmt/format.h>

#include "berth/model/input_error.hpp"
#include "berth/os/input_file.hpp"

namespace berth {

std::string read_file(const std::filesystem::path& path, std::size_t max_mebibytes) {
  const auto check_size = [&](std::size_t bytes) {
    if (bytes <= max_mebibytes << 20) return;
    throw InputError(fmt::format("{}: larger than the limit of {} MiB; use a part of it",
                                 path.string(), max_mebibytes));
  };

  InputFile file(path);
  std::error_code not_regular;
  const std::uintmax_t size = std::filesystem::file_size(path, not_regular);
  const std::size_t stated_size = not_regular ? 0 : size;
  check_size(stated_size);

  std::string bytes;
  bytes.reserve(stated_size);
  std::array<char, std::size_t{64} << 10> block{};
  for (std::size_t count = 0; (count = file.read(block)) > 0;) {
    check_size(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  return bytes;
}

}  // namespace berth
