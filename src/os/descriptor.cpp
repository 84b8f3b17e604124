#include "berth/os/descriptor.hpp"

#include <array>

namespace berth {

bool Descriptor::read_into(std::string& text) const {
  std::array<char, 4096> block{};
  const ::ssize_t count = ::read(number_, block.data(), block.size());
  if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
  return count > 0;
}

}  // namespace berth
