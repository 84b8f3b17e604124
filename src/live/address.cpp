#include "berth/live/address.hpp"

#include <array>
#include <cerrno>
#include <charconv>
#include <memory>
#include <system_error>

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "berth/model/input_error.hpp"

namespace berth::live {
namespace {

void set_socket_option(const Descriptor& socket, int level, int name, int value) {
  ::setsockopt(socket.number(), level, name, &value, sizeof value);
}

const char* host_to_resolve(const Address& address) {
  if (!address.host.empty()) return address.host.c_str();
  // "::" takes IPv4 too, but some kernels are started without IPv6.
  return Descriptor(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)).is_open() ? "::" : "0.0.0.0";
}

std::uint16_t port_of(const Descriptor& socket) {
  // Both families keep the port in the same place.
  ::sockaddr_in6 name{};
  ::socklen_t size = sizeof name;
  ::getsockname(socket.number(), reinterpret_cast<::sockaddr*>(&name), &size);
  return ntohs(name.sin6_port);
}

}  // namespace

std::optional<Address> parse_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']') && host.size() > 2) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":[]/ ") != std::string_view::npos) {
    return std::nullopt;
  }
  Address address{.host = std::string(host)};
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + colon + 1, end, address.port);
  if (error != std::errc() || rest != end) return std::nullopt;
  return address;
}

std::string describe(const Address& address) {
  const bool needs_brackets = address.host.find(':') != std::string::npos;
  return fmt::format("{}:{}", needs_brackets ? "[" + address.host + "]" : address.host,
                     address.port);
}

Descriptor listen_on(Address& address) {
  const auto failure = [&](std::string_view why) {
    return InputError(fmt::format("cannot listen on {:?}: {}; give --listen another address",
                                  describe(address), why));
  };
  ::addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  ::addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int error = ::getaddrinfo(host_to_resolve(address), port.c_str(), &hints, &found);
      error != 0) {
    throw failure(::gai_strerror(error));
  }
  const std::unique_ptr<::addrinfo, decltype(&::freeaddrinfo)> owner(found, ::freeaddrinfo);

  // Only a name's first address is tried, or a second process would quietly take the next.
  Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket.is_open()) throw failure(std::generic_category().message(errno));
  // For a restart while old connections linger. Unlike SO_REUSEPORT, it admits no second listener.
  set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (found->ai_family == AF_INET6) set_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(socket.number(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::listen(socket.number(), SOMAXCONN) != 0) {
    throw failure(std::generic_category().message(errno));
  }
  address.port = port_of(socket);
  return socket;
}

bool is_from_this_machine(const Descriptor& socket) {
  ::sockaddr_storage peer{};
  ::socklen_t size = sizeof peer;
  auto* const name = reinterpret_cast<::sockaddr*>(&peer);
  std::array<char, NI_MAXHOST> text{};
  if (::getpeername(socket.number(), name, &size) != 0 ||
      ::getnameinfo(name, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return false;
  }
  const std::string_view host = text.data();
  return host == "127.0.0.1" || host == "::1" || host == "::ffff:127.0.0.1";
}

}  // namespace berth::live
