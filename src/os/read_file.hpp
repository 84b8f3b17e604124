#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace berth {

/// All the bytes of a file, pipe or device, unpacked if they are gzip. Throws `InputError` if it
/// cannot be read or comes to more than `max_mebibytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_mebibytes);

}  // namespace berth
