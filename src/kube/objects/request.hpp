#pragma once

// What a pod takes of its node, by the rules of Kubernetes 1.34.

#include <optional>
#include <string_view>
#include <vector>

#include "berth/kube/objects/amounts.hpp"
#include "berth/kube/objects/hami.hpp"
#include "berth/kube/objects/pod_rules.hpp"

namespace berth::kube {

/// Gathers the fields that decide it, in any order, while one pod is being read.
class RequestReader {
 public:
  /// Each passes over the fields that are not its business.
  void read_spec_field(std::string_view key, const Json& value);
  void read_status_field(std::string_view key, const Json& value);
  /// The node has refused a resize for good, so what the spec now asks does not count.
  void resize_is_infeasible() { infeasible_ = true; }

  /// With its slot among the node's pods, and without zeros or the measures of HAMi's shares.
  Amounts request() const;
  /// Empty if none asks for a GPU. Notes in `meta` what HAMi could not give.
  std::vector<HamiContainer> hami_containers(Meta& meta) const;
  /// The name of one, if it has any.
  std::optional<std::string_view> privileged_container() const;
  std::vector<HostPort> host_ports() const;
  /// The latest `finishedAt` of its containers, unparsed. Empty if none has ended.
  std::string_view last_finish() const;

 private:
  struct Stated {
    ResourceList requests{};
    ResourceList limits{};
  };
  struct Port {
    HostPort host{};
    int container_port = 0;
  };
  struct Container {
    std::string_view name{};
    ResourceList requests{};
    std::vector<Port> ports{};
    bool restarts = false;
    bool is_privileged = false;
  };
  struct Status {
    std::string_view name{};
    std::optional<ResourceList> in_force{};
    ResourceList allocated{};
    std::string_view finished{};
  };

  static Stated read_stated(const Json& json);
  static Port read_port(const Json& json);
  static Container read_container(const Json& json);
  static Status read_status(const Json& json);
  static HamiContainer for_hami(const Container& container, bool is_init, Meta& meta);

  ResourceList while_running(const Container& container) const;

  std::vector<Container> containers_;
  std::vector<Container> init_containers_;
  std::vector<Status> statuses_;
  Stated whole_pod_;
  ResourceList overhead_;
  bool host_network_ = false;
  bool infeasible_ = false;
};

}  // namespace berth::kube
