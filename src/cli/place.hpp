#pragma once

#include <string>
#include <vector>

namespace berth {

struct PlaceFlags {
  int gpus = 0;
  std::string topology{};
  std::vector<std::string> busy{};
  std::string objective = "ring";
  bool wait = false;
  bool by_number = false;
  /// Without persistence mode, nvidia-smi takes seconds to wake each GPU.
  int smi_timeout = 30;
  bool json = false;
  bool quiet = false;
  bool print_topology = false;
  bool print_annotation = false;
  std::vector<std::string> command{};
};

/// With a command, this process becomes it, and so does not return.
void run_place(const PlaceFlags& flags);

}  // namespace berth
