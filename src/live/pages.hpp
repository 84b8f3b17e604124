#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "berth/live/vitals.hpp"
#include "berth/live/window.hpp"

namespace berth::live {

/// /healthz, /readyz and /metrics, and the window's / and /inspect.json. From its making on, a
/// write to a closed pipe or socket fails and does not end the process.
class Pages {
 public:
  /// Both must outlive it.
  Pages(const Vitals& vitals, Window& window);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  /// The whole HTTP response to whatever a client has sent. It says that the connection will close.
  /// Nothing if it is to be asked again once the window has been drawn.
  std::optional<std::string> respond(std::string_view request, bool is_from_this_machine);

 private:
  class Site;
  std::unique_ptr<Site> site_;
};

}  // namespace berth::live
