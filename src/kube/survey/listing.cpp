#include "berth/kube/survey/listing.hpp"

#include <algorithm>
#include <deque>
#include <stdexcept>

#include <fmt/format.h>

#include "berth/kube/client/answers.hpp"
#include "berth/kube/client/client.hpp"
#include "berth/kube/client/url.hpp"
#include "berth/kube/client/watch.hpp"
#include "berth/kube/serve/wall_clock.hpp"
#include "berth/kube/survey/haul.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

/// A server that is well gives one node at once. This leaves time to sign in through a plugin.
constexpr std::chrono::seconds kPatienceForFirstAnswer{20};
/// The API server's own limit.
constexpr std::chrono::seconds kPatienceForPage{60};

/// One collection, page by page. All that it is given must outlive it.
class Lister {
 public:
  Lister(Client& client, Reader& reader, const Collection& collection)
      : client_(client), reader_(reader), collection_(collection) {
    ask();
  }

  const Collection& collection() const { return collection_; }
  bool has_failed() const { return has_ended && !last.is_done(); }

  bool has_ended = false;
  /// Once it has: whether it is whole, or why not.
  Reply last;
  std::vector<Filing> filings;

 private:
  void ask() {
    std::string path = fmt::format("{}?limit={}", collection_.path(), page_size_);
    if (!next_.empty()) path += "&continue=" + url_escaped(next_);
    client_.send({.path = std::move(path), .timeout = kPatienceForPage},
                 [this](Reply reply) { take(std::move(reply)); });
  }

  void take(Reply reply) {
    if (reply.too_large && page_size_ > 1) {
      page_size_ /= 2;
    } else if (reply.status == http::kGone && !std::exchange(has_begun_again_, true)) {
      filings.clear();
      next_.clear();
    } else if (reply.is_done() && !read(reply.body)) {
      last = {.problem = collection_.path() + ": the answer is not a list"};
      has_ended = true;
    } else if (!reply.is_done() || next_.empty()) {
      last = std::move(reply);
      has_ended = true;
    }
    if (!has_ended) ask();
  }

  bool read(std::string_view body) try {
    simdjson::ondemand::parser parser;
    const std::optional<Page> page = read_page(parser, body);
    if (!page) return false;
    for (const std::string_view text : page->objects) {
      simdjson::ondemand::document document = parser.iterate(padded(text));
      simdjson::ondemand::object object = document.get_object();
      filings.push_back(collection_.read(reader_, object));
    }
    next_ = page->next;
    return true;
  } catch (const InputError&) {
    return false;
  }

  Client& client_;
  Reader& reader_;
  const Collection& collection_;
  std::size_t page_size_ = WatchSettings{}.page_size;
  std::string next_;
  bool has_begun_again_ = false;
};

[[noreturn]] void give_up_listing(const Reply& reply) {
  throw std::runtime_error(
      fmt::format("cannot read the cluster: {}; {}", reply.problem,
                  reply.status == http::kForbidden
                      ? "ask for the right to list nodes and pods in all namespaces"
                      : "check that kubectl get nodes works, or give a dump to --cluster"));
}

/// The lists are tried again for a minute, which is too long to learn of a wrong address.
void try_server(Client& client) {
  std::optional<Reply> answer;
  client.send({.path = collections().front().path() + "?limit=1",
               .timeout = kPatienceForFirstAnswer,
               .persist = false},
              [&](Reply reply) { answer = std::move(reply); });
  while (!answer) client.loop().turn();
  if (!answer->is_done() && answer->status != http::kTooManyRequests) give_up_listing(*answer);
}

}  // namespace

Snapshot list_cluster(const Config& config, const Settings& settings) {
  EventLoop loop;
  Client client(loop, config);
  client.fence([] { return std::uint64_t{0}; });
  try_server(client);

  Reader reader;
  std::deque<Lister> listers;
  for (const Collection& collection : collections()) {
    listers.emplace_back(client, reader, collection);
  }
  while (!std::ranges::all_of(listers, &Lister::has_ended)) {
    loop.turn();
    for (const Lister& lister : listers) {
      if (lister.collection().is_vital() && lister.has_failed()) give_up_listing(lister.last);
    }
  }

  Haul haul;
  std::vector<std::string_view> forbidden;
  std::vector<std::string> notes;
  for (Lister& lister : listers) {
    const std::string_view plural = lister.collection().plural;
    // The server does not have that kind, and so no object of it.
    if (!lister.has_failed() || lister.last.status == http::kNotFound) {
      for (const Filing& filing : std::exchange(lister.filings, {})) filing(haul);
      haul.known.insert(plural);
    } else if (lister.last.status == http::kForbidden) {
      forbidden.push_back(plural);
    } else {
      notes.push_back(fmt::format("Could not list {}: {}.", plural, lister.last.problem));
    }
  }
  if (!forbidden.empty()) {
    notes.push_back(fmt::format("You may not list {}.", fmt::join(forbidden, ", ")));
  }
  Snapshot snapshot =
      survey(std::move(haul), settings, wall_time(), "run this as a user who can list them");
  snapshot.notes.insert(snapshot.notes.begin(), notes.begin(), notes.end());
  return snapshot;
}

}  // namespace berth::kube
