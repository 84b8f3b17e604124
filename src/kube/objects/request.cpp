#include "berth/kube/objects/request.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/kube/objects/json.hpp"
#include "berth/model/cluster.hpp"

namespace berth::kube {
namespace {

/// These are of each GPU that a container has, and no node offers them as such.
constexpr std::string_view kHamiMemory = "nvidia.com/gpumem";
constexpr std::string_view kHamiMemoryPercent = "nvidia.com/gpumem-percentage";
constexpr std::string_view kHamiCores = "nvidia.com/gpucores";
/// It ranks the users of one GPU, and is no amount.
constexpr std::string_view kHamiPriority = "nvidia.com/priority";

/// 16 TiB. Whoever asks for more has given bytes, as in "12Gi".
constexpr std::int64_t kMostHamiMebibytes = std::int64_t{1} << 24;

bool is_hami_measure(std::string_view resource) {
  return resource == kHamiMemory || resource == kHamiMemoryPercent || resource == kHamiCores;
}

bool is_huge_pages(std::string_view resource) { return resource.starts_with("hugepages-"); }

bool may_be_of_whole_pod(std::string_view resource) {
  return resource == kCpu || resource == kMemory || is_huge_pages(resource);
}

}  // namespace

RequestReader::Stated RequestReader::read_stated(const Json& json) {
  Stated stated;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "requests") stated.requests = ResourceList(value);
    if (key == "limits") stated.limits = ResourceList(value);
  });
  return stated;
}

RequestReader::Port RequestReader::read_port(const Json& json) {
  using enum HostPort::Protocol;
  Port port;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "containerPort") port.container_port = value.count();
    if (key == "hostPort") port.host.port = value.count();
    if (key == "hostIP") port.host.address = value.text();
    if (key != "protocol") return;
    port.host.protocol =
        value.one_of<HostPort::Protocol>({{"TCP", kTcp}, {"UDP", kUdp}, {"SCTP", kSctp}});
  });
  if (port.host.address == "0.0.0.0") port.host.address.clear();
  return port;
}

RequestReader::Container RequestReader::read_container(const Json& json) {
  Container container;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "name") container.name = value.text();
    if (key == "ports") container.ports = value.list(read_port);
    if (key == "restartPolicy") container.restarts = value.text() == "Always";
    if (key == "securityContext") {
      value.field("privileged", [&](const Json& flag) { container.is_privileged = flag.flag(); });
    }
    if (key != "resources") return;
    // The API server does the same, but a manifest has not been through it.
    Stated stated = read_stated(value);
    stated.requests.fill_from(stated.limits);
    container.requests = std::move(stated.requests);
  });
  return container;
}

RequestReader::Status RequestReader::read_status(const Json& json) {
  Status status;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "name") status.name = value.text();
    if (key == "resources") status.in_force = read_stated(value).requests;
    if (key == "allocatedResources") status.allocated = ResourceList(value);
    if (key != "state") return;
    value.field("terminated", [&](const Json& end) {
      end.field("finishedAt", [&](const Json& time) { status.finished = time.text(); });
    });
  });
  return status;
}

/// The server writes all times alike, in UTC, so their order is that of their text.
std::string_view RequestReader::last_finish() const {
  const auto has_finished = [&](const Container& container) {
    const auto status = std::ranges::find(statuses_, container.name, &Status::name);
    return status != statuses_.end() && !status->finished.empty();
  };
  // One that was lost with its node has no time, and an init container's would be far too early.
  if (!std::ranges::all_of(containers_, has_finished)) return {};
  std::string_view last;
  for (const Status& status : statuses_) last = std::max(last, status.finished);
  return last;
}

void RequestReader::read_spec_field(std::string_view key, const Json& value) {
  if (key == "containers") containers_ = value.list(read_container);
  if (key == "initContainers") init_containers_ = value.list(read_container);
  if (key == "resources") whole_pod_ = read_stated(value);
  if (key == "overhead") overhead_ = ResourceList(value);
  if (key == "hostNetwork") host_network_ = value.flag();
}

void RequestReader::read_status_field(std::string_view key, const Json& value) {
  if (key == "containerStatuses" || key == "initContainerStatuses") {
    value.items([&](const Json& item) { statuses_.push_back(read_status(item)); });
  }
  // Before 1.33, which made it a condition.
  if (key == "resize" && value.text() == "Infeasible") resize_is_infeasible();
}

ResourceList RequestReader::while_running(const Container& container) const {
  const auto status = std::ranges::find(statuses_, container.name, &Status::name);
  if (status == statuses_.end()) return container.requests;
  const std::optional<ResourceList>& in_force = status->in_force;
  if (!in_force) return container.requests;
  ResourceList most = *in_force;
  most.raise_to(status->allocated);
  if (!infeasible_) most.raise_to(container.requests);
  return most;
}

Amounts RequestReader::request() const {
  ResourceList total;
  ResourceList while_starting;
  for (const Container& container : init_containers_) {
    if (container.restarts) {
      total.add(while_running(container));
    } else {
      ResourceList with_sidecars = total;
      with_sidecars.add(container.requests);
      while_starting.raise_to(with_sidecars);
    }
  }
  for (const Container& container : containers_) total.add(while_running(container));
  total.raise_to(while_starting);

  // The API server's default: a pod's limit stands in for a request that no container makes.
  for (const auto& [resource, limit] : whole_pod_.limits) {
    if (may_be_of_whole_pod(resource) && (is_huge_pages(resource) || !total.has(resource))) {
      total[resource] = limit;
    }
  }
  for (const auto& [resource, quantity] : whole_pod_.requests) {
    if (may_be_of_whole_pod(resource)) total[resource] = quantity;
  }
  total.add(overhead_);
  total[kPodSlots] = {1000};

  Amounts amounts = total.rounded(kMaxAmount + 1);
  std::erase_if(amounts.entries, [](const auto& entry) {
    return entry.second == 0 || is_hami_measure(entry.first) || entry.first == kHamiPriority;
  });
  return amounts;
}

HamiContainer RequestReader::for_hami(const Container& container, bool is_init, Meta& meta) {
  HamiContainer asked{.is_init = is_init, .is_sidecar = is_init && container.restarts};
  for (const auto& entry : container.requests) {
    const std::string_view resource = entry.first;
    const Quantity::Wide amount = entry.second.whole();
    const auto up_to = [&](std::int64_t most, std::string_view remedy) {
      if (amount <= most) return static_cast<std::int64_t>(amount);
      meta.note(fmt::format("the container {} asks for more than {} of {}; {}", container.name,
                            most, resource, remedy));
      return most;
    };
    if (resource == kNvidiaGpu) {
      asked.gpus = static_cast<std::int64_t>(std::min<Quantity::Wide>(amount, kMaxGpusPerNode + 1));
    }
    if (!is_hami_measure(resource)) continue;
    if (!container.requests.has(kNvidiaGpu)) {
      // HAMi's webhook would add the count, but a scheduler cannot.
      meta.note(fmt::format("the container {} asks for {} but for no GPU; add {}: 1 to its limits",
                            container.name, resource, kNvidiaGpu));
    }
    if (resource == kHamiMemory) {
      asked.memory_mib = up_to(kMostHamiMebibytes, "give a number of MiB, without a unit");
    } else {
      (resource == kHamiCores ? asked.cores : asked.memory_percent) =
          up_to(100, "give a percentage of each GPU");
    }
  }
  if (asked.gpus > 0) return asked;
  return {.is_init = asked.is_init, .is_sidecar = asked.is_sidecar};
}

std::vector<HamiContainer> RequestReader::hami_containers(Meta& meta) const {
  const auto asks = [&](const Container& one) { return for_hami(one, false, meta).gpus > 0; };
  std::vector<HamiContainer> all;
  if (std::ranges::none_of(init_containers_, asks) && std::ranges::none_of(containers_, asks)) {
    return all;
  }
  all.reserve(init_containers_.size() + containers_.size());
  for (const Container& one : init_containers_) all.push_back(for_hami(one, true, meta));
  for (const Container& one : containers_) all.push_back(for_hami(one, false, meta));
  return all;
}

std::optional<std::string_view> RequestReader::privileged_container() const {
  for (const auto* list : {&init_containers_, &containers_}) {
    const auto found = std::ranges::find_if(*list, &Container::is_privileged);
    if (found != list->end()) return found->name;
  }
  return std::nullopt;
}

std::vector<HostPort> RequestReader::host_ports() const {
  std::vector<HostPort> ports;
  const auto add = [&](const Container& container) {
    for (auto [host, container_port] : container.ports) {
      if (host.port == 0 && host_network_) host.port = container_port;
      if (host.port != 0) ports.push_back(std::move(host));
    }
  };
  for (const Container& container : init_containers_) {
    if (container.restarts) add(container);
  }
  for (const Container& container : containers_) add(container);
  return ports;
}

}  // namespace berth::kube
