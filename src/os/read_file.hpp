#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace berth {

/// All the bytes of a file, pipe or device. Throws `InputError` if it cannot be read or holds more
/// than `max_mebibytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_mebibytes);

}  // namespace berth
