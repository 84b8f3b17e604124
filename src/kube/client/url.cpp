#include "berth/kube/client/url.hpp"

#include <memory>

#include <arpa/inet.h>
#include <curl/curl.h>

namespace berth::kube {
namespace {

/// Takes over what libcurl allocated.
std::string taken(char* text) {
  const std::unique_ptr<char, decltype(&::curl_free)> owner(text, ::curl_free);
  return text ? text : "";
}

}  // namespace

bool Url::is_loopback() const {
  ::in_addr address{};
  if (::inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "localhost" || host == "[::1]";
}

std::optional<Url> parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&::curl_url_cleanup)> parsed(::curl_url(),
                                                                     ::curl_url_cleanup);
  if (::curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(),
                     CURLU_DEFAULT_SCHEME | CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) {
    return std::nullopt;
  }
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    ::curl_url_get(parsed.get(), which, &value, CURLU_DEFAULT_PORT);
    return taken(value);
  };
  Url url{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT), part(CURLUPART_PATH),
          !(part(CURLUPART_USER) + part(CURLUPART_PASSWORD)).empty()};
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

std::string url_escaped(std::string_view text) {
  // To libcurl, a length of 0 means "measure it".
  if (text.empty()) return {};
  return taken(::curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

}  // namespace berth::kube
