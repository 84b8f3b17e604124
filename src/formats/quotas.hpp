#pragma once

// The amounts of a queue file, and the rules that bind them. All of this throws `InputError`.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "berth/formats/yaml_map.hpp"
#include "berth/model/cluster.hpp"
#include "berth/model/queues.hpp"

namespace berth {

/// So much of one resource in the model's unit, and where the file says so.
struct StatedAmount {
  std::int64_t count = 0;
  Location where;
};

/// GPUs, CPUs and memory, as far as the file gives them.
using StatedQuota = std::array<std::optional<StatedAmount>, 3>;

/// What one queue claims.
struct Claims {
  StatedQuota guarantee{};
  StatedQuota keep{};
  StatedQuota cap{};
};

Claims read_claims(const YamlMap& queue);

/// Gives `queues` their guarantees, keeps and caps, working out those that `claims` leave open.
void settle_quotas(Queues& queues, const IdVector<QueueId, Claims>& claims);

/// Refuses to keep more than `cluster` has, and notes where more is guaranteed.
void check_quotas_fit(const Queues& queues, const Cluster& cluster, const Location& list,
                      std::vector<std::string>& notes);

}  // namespace berth
