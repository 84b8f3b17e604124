#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace berth::kube {

enum class Method : std::uint8_t { kGet, kPost, kPut, kDelete, kMergePatch, kStrategicPatch };

/// Each lane has connections of its own, so a request waits only behind others of its lane.
/// Requests start in the order they were sent, and may end in any.
enum class Lane : std::uint8_t {
  kLease,
  kWatch,
  /// Pages of lists, and single objects.
  kRead,
  /// Binds, and the writes that a bind waits for, such as evictions.
  kBind,
  /// Statuses and other writes.
  kStatus,
  /// Held back while binds are under way, and dropped if too many pile up.
  kEvent,
};

/// Past the end of a reply's body, or of a stream's lines, so many bytes may be read: what
/// simdjson needs to parse them where they lie.
inline constexpr std::size_t kPadding = 64;

/// Of a body, or one line of a stream. etcd holds no object over 1.5 MiB unless it is told to.
inline constexpr std::size_t kMaxReplyBytes = std::size_t{16} << 20;

struct Request {
  Lane lane = Lane::kRead;
  Method method = Method::kGet;
  /// From "/api" on, with any query.
  std::string path{};
  /// JSON.
  std::string body{};
  /// For all attempts together, from the first.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  /// Asked when its turn comes, and cuts the timeout short.
  std::function<std::chrono::milliseconds()> time_left{};
  /// Whether to try again when that is safe. A 401 gets its one retry even without this.
  bool persist = true;
  /// Makes it a stream: called without text when the server has agreed, then with whole lines as
  /// they come. False ends it, as done. It must not cancel its own request.
  std::function<bool(std::string_view lines)> on_lines{};
  /// Kubernetes' protobuf takes JSON's place in its body or, for a read, in the reply.
  bool is_protobuf = false;
};

enum class Outcome : std::uint8_t {
  kDone,
  /// It had no effect: the server said no, or it was never sent. Also any read that failed.
  kRefused,
  /// A write that may have been done, or may yet be. Read the object to learn which.
  kUnknown,
};

struct Reply {
  Outcome outcome = Outcome::kRefused;
  /// HTTP's, for the last attempt. 0 without a whole answer.
  int status = 0;
  std::string body{};
  /// For the log; empty when done. It holds no credential.
  std::string problem{};
  /// How long the server asked to be left alone.
  std::chrono::seconds retry_after{};
  /// It was given up at `kMaxReplyBytes`.
  bool too_large = false;

  bool is_done() const { return outcome == Outcome::kDone; }
};

/// The statuses that the client acts on.
namespace http {
inline constexpr int kOk = 200;
inline constexpr int kUnauthorized = 401;
inline constexpr int kForbidden = 403;
inline constexpr int kNotFound = 404;
inline constexpr int kConflict = 409;
inline constexpr int kGone = 410;
inline constexpr int kInvalid = 422;
inline constexpr int kTooManyRequests = 429;
inline constexpr int kServerError = 500;
inline constexpr int kGatewayTimeout = 504;
}  // namespace http

}  // namespace berth::kube
