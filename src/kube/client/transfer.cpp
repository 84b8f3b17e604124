#include <algorithm>

#include <fmt/format.h>

#include "berth/kube/client/transport.hpp"

namespace berth::kube {
namespace {

/// As client-go allows for a handshake.
constexpr long kConnectSeconds = 10;
/// With Linux's nine probes, a peer that has vanished is found out within a minute.
constexpr long kIdleSecondsBeforeProbes = 10;
constexpr long kSecondsBetweenProbes = 5;
/// A wild Retry-After must not stop a watch for good.
constexpr curl_off_t kLongestRetryAfterSeconds = 60;

struct Verb {
  const char* name;
  const char* content_type = "Content-Type: application/json";
};

Verb verb_of(Method method) {
  switch (method) {
    case Method::kGet:
      break;
    case Method::kPost:
      return {"POST"};
    case Method::kPut:
      return {"PUT"};
    case Method::kDelete:
      return {"DELETE"};
    case Method::kMergePatch:
      return {"PATCH", "Content-Type: application/merge-patch+json"};
    case Method::kStrategicPatch:
      return {"PATCH", "Content-Type: application/strategic-merge-patch+json"};
  }
  return {"GET"};
}

/// For the failures that only the user can mend.
std::string_view remedy_for(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return "check certificate-authority and tls-server-name";
    case CURLE_SSL_CACERT_BADFILE:
      return "check certificate-authority";
    case CURLE_SSL_CERTPROBLEM:
      return "check client-certificate and client-key";
    case CURLE_URL_MALFORMAT:
      return "check server and tls-server-name";
    default:
      return {};
  }
}

curl_blob blob_of(const std::string& text, unsigned flags) {
  return {const_cast<char*>(text.data()), text.size(), flags};
}

template <class List>
void append(List& list, const std::string& line) {
  list.reset(::curl_slist_append(list.release(), line.c_str()));
}

}  // namespace

template <class Value>
void Transfer::set(CURLoption option, Value value) {
  // An option that did not take might be the one that says whom to trust.
  const CURLcode code = ::curl_easy_setopt(easy_, option, value);
  if (code != CURLE_OK) {
    throw std::runtime_error(
        fmt::format("libcurl refuses its option {}: {}; use a build on OpenSSL",
                    static_cast<int>(option), ::curl_easy_strerror(code)));
  }
}

Transfer::Transfer(Transport& transport, const Request& request, const Identity& identity,
                   std::chrono::milliseconds timeout, Hooks hooks)
    : transport_(transport),
      request_(request),
      hooks_(std::move(hooks)),
      easy_(transport.take_handle()) {
  set_route();
  set_identity(identity);
  set_message(timeout);
  set(CURLOPT_PRIVATE, this);
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_PREREQFUNCTION, on_send);
  set(CURLOPT_PREREQDATA, this);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, this);
  ::curl_multi_add_handle(transport_.multi_, easy_);
}

Transfer::~Transfer() {
  ::curl_multi_remove_handle(transport_.multi_, easy_);
  ::curl_easy_reset(easy_);
  transport_.spare_handles_.push_back(easy_);
  std::erase(transport_.stirred_, this);
}

void Transfer::set_route() {
  append(route_, "::" + transport_.address_);
  append(headers_, "Host: " + transport_.address_);
  set(CURLOPT_CONNECT_TO, route_.get());
  if (transport_.proxy_) {
    set(CURLOPT_PROXY, transport_.proxy_->c_str());
    set(CURLOPT_NOPROXY, "");
  }
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, kIdleSecondsBeforeProbes);
  set(CURLOPT_TCP_KEEPINTVL, kSecondsBetweenProbes);
  if (transport_.authority_.empty()) return;
  curl_blob authority = blob_of(transport_.authority_, CURL_BLOB_NOCOPY);
  set(CURLOPT_CAINFO_BLOB, &authority);
  // Or the system's authorities would be trusted as well.
  set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
  set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
}

void Transfer::set_identity(const Identity& identity) {
  if (!identity.token.empty()) append(headers_, "Authorization: Bearer " + identity.token);
  if (identity.key.empty()) return;
  curl_blob certificate = blob_of(identity.certificate, CURL_BLOB_COPY);
  curl_blob key = blob_of(identity.key, CURL_BLOB_COPY);
  set(CURLOPT_SSLCERT_BLOB, &certificate);
  set(CURLOPT_SSLKEY_BLOB, &key);
  // Or OpenSSL would ask on the terminal for the password of a locked key.
  set(CURLOPT_KEYPASSWD, "");
}

void Transfer::set_message(std::chrono::milliseconds timeout) {
  std::string url = transport_.base_ + request_.path;
  if (request_.method != Method::kGet) {
    // So that the server stops working on a write at about the time that we stop waiting.
    url += fmt::format("{}timeout={}ms", url.find('?') == std::string::npos ? '?' : '&',
                       timeout.count());
    const Verb verb = verb_of(request_.method);
    set(CURLOPT_CUSTOMREQUEST, verb.name);
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
    append(headers_, request_.is_protobuf ? "Content-Type: application/vnd.kubernetes.protobuf"
                                          : verb.content_type);
    append(headers_, "Expect:");
  }
  const bool reads_protobuf = request_.is_protobuf && request_.method == Method::kGet;
  append(headers_, reads_protobuf ? "Accept: application/vnd.kubernetes.protobuf"
                                  : "Accept: application/json");
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
  set(CURLOPT_HTTPHEADER, headers_.get());
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(timeout.count()));
}

int Transfer::on_send(void* self, char* /*to*/, char* /*from*/, int /*to_port*/,
                      int /*from_port*/) {
  auto& transfer = *static_cast<Transfer*>(self);
  if (!transfer.hooks_.may_send()) return CURL_PREREQFUNC_ABORT;
  ++transfer.exchange_.sends;
  return CURL_PREREQFUNC_OK;
}

std::size_t Transfer::on_header(char* /*bytes*/, std::size_t /*one*/, std::size_t size,
                                void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  if (transfer.request_.on_lines && transfer.status() == http::kOk) {
    transfer.streaming_ = true;
    transfer.stir();
  }
  return size;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libcurl's.
std::size_t Transfer::on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  Reply& reply = transfer.exchange_.reply;
  if (reply.body.size() + size > kMaxReplyBytes) {
    reply.too_large = true;
    return 0;
  }
  const std::string_view part(bytes, size);
  const std::size_t line_end = transfer.streaming_ ? part.rfind('\n') : std::string_view::npos;
  if (line_end != std::string_view::npos) {
    transfer.whole_ = reply.body.size() + line_end + 1;
    transfer.stir();
  }
  reply.body.append(part).append(kPadding, ' ');
  reply.body.resize(reply.body.size() - kPadding);
  return size;
}

int Transfer::status() const {
  long status = 0;
  ::curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

void Transfer::stir() {
  std::vector<Transfer*>& stirred = transport_.stirred_;
  if (std::ranges::find(stirred, this) == stirred.end()) stirred.push_back(this);
}

void Transfer::report() {
  if (streaming_) {
    std::string& body = exchange_.reply.body;
    if (!request_.on_lines({body.data(), whole_})) result_ = CURLE_OK;
    body.erase(0, std::exchange(whole_, 0));
  }
  if (result_) end(*result_);
}

void Transfer::end(CURLcode code) {
  Reply& reply = exchange_.reply;
  if (code == CURLE_OK) {
    curl_off_t seconds = 0;
    ::curl_easy_getinfo(easy_, CURLINFO_RETRY_AFTER, &seconds);
    reply.retry_after =
        std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, kLongestRetryAfterSeconds));
    reply.status = status();
    reply.body.reserve(reply.body.size() + kPadding);
  } else if (reply.too_large) {
    reply.problem = fmt::format("the answer is over the limit of {} MiB", kMaxReplyBytes >> 20);
    exchange_.hopeless = true;
  } else {
    reply.problem = error_.front() != '\0' ? error_.data() : ::curl_easy_strerror(code);
    const std::string_view remedy = remedy_for(code);
    if (!remedy.empty()) reply.problem += fmt::format("; {}", remedy);
    exchange_.hopeless = !remedy.empty();
  }
  std::exchange(hooks_.ended, {})(std::move(exchange_));
}

}  // namespace berth::kube
