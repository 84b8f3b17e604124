#include "berth/formats/dump_text.hpp"

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>
#include <iconv.h>

#include "berth/formats/text.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

constexpr std::size_t kDumpBlock = std::size_t{64} << 10;

std::string next_block(InputFile& file) {
  std::string block(kDumpBlock, '\0');
  block.resize(file.read(block));
  return block;
}

bool mentions_key(std::string_view text, std::string_view key) {
  for (std::size_t at = 0; (at = text.find(key, at)) != std::string_view::npos; ++at) {
    std::string_view rest = text.substr(at + key.size());
    take_while(rest, [](char c) { return c == '"' || c == '\'' || c == ' '; });
    if (rest.starts_with(':')) return true;
  }
  return false;
}

bool can_be_read_again(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

DumpText::DumpText(const std::string& path)
    : path_(path),
      name_(path == "-" ? "the standard input" : path),
      file_(path == "-" ? "/dev/stdin" : path),
      converter_(nullptr, ::iconv_close),
      ready_(next_block(file_)) {
  if (ready_.starts_with("\xFF\xFE") || ready_.starts_with("\xFE\xFF")) {
    converter_.reset(::iconv_open("UTF-8", "UTF-16"));
    ready_.swap(unconverted_);
    convert_more();
  }
  if (ready_.starts_with("\uFEFF")) ready_.erase(0, std::string_view("\uFEFF").size());
}

bool DumpText::is_dump() const {
  const auto has = [&](std::string_view key) { return mentions_key(ready_, key); };
  return has("apiVersion") || (has("metadata") && (has("kind") || has("items")));
}

void DumpText::convert_more() {
  const std::string block = next_block(file_);
  unconverted_ += block;
  // Two bytes give three at most.
  ready_.resize(2 * unconverted_.size());
  char* from = unconverted_.data();
  char* to = ready_.data();
  std::size_t left = unconverted_.size();
  std::size_t room = ready_.size();
  ::iconv(converter_.get(), &from, &left, &to, &room);
  // A character may lie across two blocks.
  if (left > 0 && (errno != EINVAL || block.empty())) {
    throw InputError(name_ + ": begins as UTF-16 text but is not; save it as UTF-8");
  }
  ready_.resize(ready_.size() - room);
  unconverted_.erase(0, unconverted_.size() - left);
}

std::size_t DumpText::read(std::span<char> bytes) {
  if (ready_.empty() && !converter_) return file_.read(bytes);
  if (ready_.empty()) convert_more();
  const std::size_t count = ready_.copy(bytes.data(), bytes.size());
  ready_.erase(0, count);
  return count;
}

std::string DumpText::locate(std::size_t offset) const {
  if (!can_be_read_again(path_)) return fmt::format("{}, byte {}", name_, offset + 1);
  DumpText again(path_);
  std::string block(kDumpBlock, '\0');
  std::ptrdiff_t line = 1;
  for (std::size_t count = 1; offset > 0 && count > 0; offset -= count) {
    count = again.read(std::span(block).first(std::min(offset, block.size())));
    line += std::ranges::count(std::span(block).first(count), '\n');
  }
  return fmt::format("{}:{}", name_, line);
}

bool is_dump(const std::string& path) {
  return can_be_read_again(path) && DumpText(path).is_dump();
}

}  // namespace berth
