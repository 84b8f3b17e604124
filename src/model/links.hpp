#pragma once

// How the devices of one machine are joined. Bandwidths are nominal, in GB/s, and count both
// directions, as vendors quote them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth {

/// The way from one device to another, the worst first. The PCIe ones mean what they do in
/// nvidia-smi: across sockets, across host bridges, through one, through several switches, or one.
enum class Path : std::uint8_t { kUnstated, kSys, kNode, kPhb, kPxb, kPix, kXgmi, kNvLink };

/// Whether GPUs so joined have links of their own, and need no PCIe.
constexpr bool is_fabric(Path path) { return path >= Path::kXgmi; }

struct Link {
  Path path = Path::kUnstated;
  /// The links bonded in a fabric path; zero for any other.
  int lanes = 0;
  /// Of all its lanes.
  double bandwidth = 0;

  bool operator==(const Link&) const = default;
};

/// Of one lane of NVLink 2, 3 or 4, from the V100 to the H200. NVLink 5 doubles it.
inline constexpr double kNvLinkLane = 50;
/// Of one XGMI link where the tool states none: 50 each way, as on the MI200.
inline constexpr double kXgmiLane = 100;

/// With the bandwidth that such a link usually has. Those of PCIe are a ranking more than a
/// measure: sixteen lanes of generation 3 through one switch, down to half that across sockets.
constexpr Link nominal_link(Path path, int lanes = 1) {
  switch (path) {
    case Path::kNvLink:
      return {path, lanes, lanes * kNvLinkLane};
    case Path::kXgmi:
      return {path, lanes, lanes * kXgmiLane};
    case Path::kPix:
      return {path, 0, 32};
    case Path::kPxb:
      return {path, 0, 28};
    case Path::kPhb:
      return {path, 0, 24};
    case Path::kNode:
      return {path, 0, 20};
    case Path::kSys:
      return {path, 0, 16};
    case Path::kUnstated:
      break;
  }
  return {};
}

struct Nic {
  std::string name{};
  /// By GPU; `Path::kUnstated` where it is not known.
  std::vector<Path> paths{};

  bool operator==(const Nic&) const = default;
};

struct LinkGraph {
  /// Of the built-in machine or the file.
  std::string name{};
  int gpus = 0;
  /// Row by row, and symmetric. The diagonal is `Link{}`.
  std::vector<Link> links{};
  /// Fabric paths run through switches, so each states a GPU's whole budget, which all its peers
  /// share. Otherwise each is wires of its own.
  bool switched = false;
  /// By GPU.
  std::vector<std::optional<int>> numa_nodes{};
  std::vector<Nic> nics{};

  const Link& link(std::size_t a, std::size_t b) const { return links[a * gpus + b]; }
  bool operator==(const LinkGraph&) const = default;
};

}  // namespace berth
