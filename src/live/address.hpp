#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "berth/os/descriptor.hpp"

namespace berth::live {

struct Address {
  /// Empty for all of this machine's addresses.
  std::string host{};
  std::uint16_t port = 0;
};

/// "HOST:PORT", "[::1]:PORT" or ":PORT".
std::optional<Address> parse_address(std::string_view text);
std::string describe(const Address& address);

/// A socket that does not block, and that no child inherits. A port of 0 becomes the one that was
/// picked. Throws `InputError`, as for a port that is in use.
Descriptor listen_on(Address& address);

/// Whether the other end is 127.0.0.1 or ::1. The rest of 127.0.0.0/8 does not count, since a
/// service mesh's proxy forwards strangers from there.
bool is_from_this_machine(const Descriptor& socket);

}  // namespace berth::live
