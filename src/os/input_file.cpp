#include "berth/os/input_file.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <zlib.h>

#include "berth/model/input_error.hpp"

namespace berth {

// zlib passes on as it is whatever is not gzip.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(::gzopen(path_.c_str(), "re"), ::gzclose) {
  if (!file_) refuse_unreadable();
}

void InputFile::refuse_unreadable() const {
  const std::string why = std::generic_category().message(errno);
  throw InputError(fmt::format("{}: cannot read: {}; check the path", path_.string(), why));
}

std::size_t InputFile::read(std::span<char> bytes) {
  const std::size_t count = ::gzfread(bytes.data(), 1, bytes.size(), file_.get());
  int error = Z_OK;
  ::gzerror(file_.get(), &error);
  if (error == Z_OK) return count;
  if (error == Z_ERRNO) refuse_unreadable();
  throw InputError(fmt::format("{}: the gzip data is {}; copy the file again", path_.string(),
                               error == Z_BUF_ERROR ? "cut short" : "damaged"));
}

}  // namespace berth
