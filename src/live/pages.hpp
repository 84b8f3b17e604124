#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "berth/live/vitals.hpp"

namespace berth::live {

/// /healthz, /readyz and /metrics. From its making on, a write to a closed pipe or socket fails
/// and does not end the process.
class Pages {
 public:
  explicit Pages(const Vitals& vitals);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  /// The whole HTTP response to whatever a client has sent. It says that the connection will close.
  std::string respond(std::string_view request);

 private:
  class Site;
  std::unique_ptr<Site> site_;
};

}  // namespace berth::live
