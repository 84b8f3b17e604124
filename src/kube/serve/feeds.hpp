#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "berth/kube/client/client.hpp"
#include "berth/kube/objects/reader.hpp"
#include "berth/kube/serve/mirror.hpp"
#include "berth/kube/serve/tracker.hpp"

namespace berth::kube {

/// The watches that keep a mirror and a tracker up to date. All that it is given must outlive it.
class Feeds {
 public:
  struct Callbacks {
    /// After each object and each list.
    std::function<void()> changed{};
    std::function<void(const Reply&)> troubled{};
  };

  Feeds(Client& client, const Settings& settings, Mirror& mirror, Tracker& tracker,
        Callbacks callbacks);
  Feeds(const Feeds&) = delete;
  Feeds& operator=(const Feeds&) = delete;
  ~Feeds();

  /// Why nothing may be decided now, or empty: a list has yet to be applied, or the pods, nodes
  /// or claims may have changed unseen.
  std::string lag() const;
  /// The server's words, while it forbids the pods or the nodes. Otherwise empty.
  std::string ban() const;
  void relist();

 private:
  class Feed;

  template <class Object, class Put, class Erase>
  Feed& follow(std::string path, Put put, Erase erase);
  template <class Object>
  Feed& copy(std::string path, Mirror::ByName<Object>& objects, std::uint64_t& revision);
  template <class Group>
  void follow_groups(std::string path, Dialect dialect, Tracker& tracker);
  void follow_nodes(Mirror& mirror);
  void follow_devices(Mirror& mirror, Tracker& tracker);

  Client& client_;
  Callbacks callbacks_;
  bool only_looks_;
  Reader reader_;
  std::vector<std::unique_ptr<Feed>> feeds_;
};

}  // namespace berth::kube
