#include "berth/model/named.hpp"

#include <absl/strings/match.h>

namespace berth {

bool same_name(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

}  // namespace berth
