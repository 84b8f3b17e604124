#pragma once

#include <cstddef>
#include <thread>

#include "berth/live/address.hpp"
#include "berth/live/pages.hpp"
#include "berth/live/stop_signal.hpp"

namespace berth::live {

/// Serves `Pages` from one thread, which takes no signal and sleeps until a client stirs. It waits
/// for no client, so slow ones cannot keep a probe out.
class Server {
 public:
  /// A newcomer beyond these closes the oldest. A quarter of the usual limit on open files.
  static constexpr std::size_t kMaxClients = 256;

  /// `vitals` and `window` must outlive it. Throws as `listen_on` does.
  Server(Address address, const Vitals& vitals, Window& window);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// With the port that it has.
  const Address& address() const { return address_; }

 private:
  void run();

  Address address_;
  Descriptor listener_;
  Window& window_;
  Pages pages_;
  Latch closing_;
  std::thread thread_;
};

}  // namespace berth::live
