#include "berth/os/read_file.hpp"

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include <fmt/format.h>
#include <zlib.h>

#include "berth/model/input_error.hpp"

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

  // zlib passes on as it is whatever is not gzip.
  const std::unique_ptr<gzFile_s, decltype(&::gzclose)> file(::gzopen(path.c_str(), "re"),
                                                             ::gzclose);
  if (!file) throw unreadable();
  std::error_code not_regular;
  const std::uintmax_t size = std::filesystem::file_size(path, not_regular);
  const std::size_t stated_size = not_regular ? 0 : size;
  check_size(stated_size);

  std::string bytes;
  bytes.reserve(stated_size);
  std::array<char, std::size_t{64} << 10> block{};
  for (int count = 0; (count = ::gzread(file.get(), block.data(), block.size())) > 0;) {
    check_size(bytes.size() + static_cast<std::size_t>(count));
    bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  int error = Z_OK;
  ::gzerror(file.get(), &error);
  if (error == Z_OK) return bytes;
  if (error == Z_ERRNO) throw unreadable();
  throw InputError(fmt::format("{}: the gzip data is {}; copy the file again", path.string(),
                               error == Z_BUF_ERROR ? "cut short" : "damaged"));
}

}  // namespace berth
