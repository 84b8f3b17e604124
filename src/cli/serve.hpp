#pragma once

#include <string>
#include <vector>

namespace berth {

/// The flags of `berth serve`, as typed. One that is empty was not given, and `kube::Settings` has
/// its default.
struct ServeFlags {
  std::string kubeconfig{};
  std::vector<std::string> scheduler_names{};
  std::string pool{};
  std::string gpu_resource{};
  std::vector<std::string> tiers{};
  bool hami_init_slots = true;

  std::string policy = "berth";
  std::string order{};
  std::string queues{};
  bool preempt = false;
  std::string min_run_time{};
  bool defrag = false;
  std::string move_budget{};
  int free_nodes = 0;
  std::vector<std::string> own_queues{};
  std::vector<std::string> own_namespaces{};
  std::string gang_timeout{};
  std::string bind_timeout{};

  bool dry_run = false;
  bool json = false;

  bool leader_elect = true;
  std::string lease_duration{};
  std::string space{};
  std::string name{};
  std::string listen = "127.0.0.1:9464";
  std::string page = "local";
  std::string log_level = "info";
};

/// Runs until SIGTERM or SIGINT, and returns what goes to stdout. Throws `InputError` for whatever
/// the user can mend.
std::string run_serve(const ServeFlags& flags);

}  // namespace berth
