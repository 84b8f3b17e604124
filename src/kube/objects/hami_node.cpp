// The node's side of HAMi's conventions: what its device plugin registers, and the lock.

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/kube/objects/hami.hpp"
#include "berth/kube/objects/json.hpp"
#include "berth/kube/objects/quantity.hpp"
#include "berth/model/cluster.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

constexpr std::string_view kHamiRegister = "hami.io/node-nvidia-register";
constexpr std::string_view kHamiScores = "hami.io/node-nvidia-score";

/// Visits the items of the annotation `key`, a JSON list. Returns what is wrong with it.
std::string visit_annotation(std::string_view key, std::string_view text, Json::Visit visit) {
  try {
    return Json::open_text(fmt::format(R"({{"{}":{}}})", key, text), [&](const Json& root) {
      root.field(key, [&](const Json& list) { list.items(visit); });
    });
  } catch (const InputError& error) {
    return fmt::format("{} is {}", key, error.what());
  }
}

/// Zero and false are left out.
HamiGpu read_registered(const Json& json) {
  HamiGpu gpu{.index = 0};
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "id") gpu.uuid = value.text();
    if (key == "index") gpu.index = value.count();
    if (key == "count") gpu.slots = value.count();
    if (key == "devmem") gpu.memory_mib = value.count();
    if (key == "devcore") gpu.cores = value.count();
    if (key == "type") gpu.type = value.text();
    if (key == "numa") gpu.numa = value.whole();
    if (key == "mode" && !value.is_empty_text()) gpu.mode = value.text();
    if (key == "health") gpu.is_usable = value.flag();
  });
  return gpu;
}

/// "UUID,COUNT,MIB,CORES,TYPE,NUMA,HEALTH", and in later versions ",INDEX,MODE".
std::optional<HamiGpu> read_registered_of_old(std::string_view entry) {
  const auto commas = std::ranges::count(entry, ',');
  bool is_sound = commas == 6 || commas == 8;
  const auto word = [&] { return take_until(entry, ','); };
  const auto number = [&](int least) {
    const std::optional<std::int64_t> stated = to_integer(word());
    if (stated && *stated >= least && *stated <= INT32_MAX) return static_cast<int>(*stated);
    is_sound = false;
    return 0;
  };
  HamiGpu gpu{.uuid = std::string(word()),
              .slots = number(0),
              .memory_mib = number(0),
              .cores = number(0),
              .type = std::string(word()),
              .numa = number(-1),
              .is_usable = is_hami_true(word())};
  if (commas == 8) gpu.index = number(0);
  if (!entry.empty()) gpu.mode = entry;
  return is_sound ? std::optional(std::move(gpu)) : std::nullopt;
}

std::string read_register(std::string_view text, HamiNode& node) {
  node.is_old = !text.starts_with('[') && text != "null";
  if (!node.is_old) {
    return visit_annotation(kHamiRegister, text,
                            [&](const Json& item) { node.gpus.push_back(read_registered(item)); });
  }
  while (!text.empty()) {
    const std::string_view entry = take_until(text, ':');
    std::optional<HamiGpu> gpu = read_registered_of_old(entry);
    if (!gpu)
      return fmt::format("{} has {}, which is not a GPU's 7 or 9 fields", kHamiRegister,
                         echo(entry));
    node.gpus.push_back(std::move(*gpu));
  }
  return "";
}

/// Returns what is wrong with them.
std::string put_in_order(std::vector<HamiGpu>& gpus) {
  if (gpus.size() > kMaxGpusPerNode) {
    return fmt::format("{} has over {} GPUs", kHamiRegister, kMaxGpusPerNode);
  }
  std::ranges::sort(gpus, {}, &HamiGpu::uuid);
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const std::string& uuid = gpus[i].uuid;
    // It will stand between commas, colons and semicolons.
    const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
    if (uuid.empty() || !std::ranges::all_of(uuid, is_plain)) {
      return fmt::format("{} has {}, which is no UUID", kHamiRegister, echo(uuid));
    }
    if (i > 0 && uuid == gpus[i - 1].uuid) {
      return fmt::format("{} has {} twice", kHamiRegister, uuid);
    }
  }
  std::ranges::sort(gpus, {}, [](const HamiGpu& gpu) { return std::tie(gpu.index, gpu.uuid); });
  if (std::ranges::adjacent_find(gpus, {}, &HamiGpu::index) != gpus.end()) {
    for (HamiGpu& gpu : gpus) gpu.index.reset();
  }
  return "";
}

/// Empty unless every pair has one. They are only advice, so a fault in them spoils nothing else.
std::vector<int> read_scores(std::string_view text, const std::vector<HamiGpu>& gpus) {
  const std::size_t size = gpus.size();
  if (text.empty()) return {};
  absl::flat_hash_map<std::string_view, std::size_t> places;
  for (std::size_t i = 0; i < size; ++i) places[gpus[i].uuid] = i;
  std::vector<int> scores(size * size, -1);
  std::vector<int> row;
  const std::string problem = visit_annotation(kHamiScores, text, [&](const Json& item) {
    auto own = places.end();
    row.assign(size, -1);
    const auto read_peer = [&](std::string_view uuid, const Json& score) {
      if (const auto peer = places.find(uuid); peer != places.end())
        row[peer->second] = score.count();
    };
    item.fields([&](std::string_view key, const Json& value) {
      if (key == "uuid") own = places.find(value.text());
      if (key == "score") value.fields(read_peer);
    });
    if (own != places.end()) std::ranges::copy(row, &scores[own->second * size]);
  });
  for (std::size_t a = 0; a < size; ++a) {
    scores[a * size + a] = 0;
    for (std::size_t b = 0; b < a; ++b) {
      scores[a * size + b] = scores[b * size + a] =
          std::min(scores[a * size + b], scores[b * size + a]);
    }
  }
  if (!problem.empty() || std::ranges::count(scores, -1) > 0) return {};
  return scores;
}

}  // namespace

std::optional<HamiNode> read_hami_node(const LabelSet& annotations) {
  const std::optional<std::string_view> text = annotations.find(kHamiRegister);
  if (!text) return std::nullopt;
  HamiNode node;
  node.problem = read_register(trimmed(*text), node);
  if (node.problem.empty()) node.problem = put_in_order(node.gpus);
  if (!node.problem.empty()) node.gpus.clear();
  node.scores = read_scores(annotations.value(kHamiScores), node.gpus);

  // HAMi's scheduler writes this when the plugin stops answering, and an old plugin overwrites it
  // within 30 s. Newer ones never do, so for them it would say "gone" for ever.
  const bool is_gone =
      node.is_old && annotations.value("hami.io/node-handshake").starts_with("Deleted");
  const std::vector<std::string> cordoned =
      read_hami_list(annotations.value("hami.io/device-cordon"));
  for (HamiGpu& gpu : node.gpus) {
    // HAMi's scheduler treats these two alike. Under "mig" it would choose an instance, and under
    // "remote" the GPU serves other nodes.
    const bool is_shared_by_limits = gpu.mode == "hami-core" || gpu.mode == "mps";
    gpu.is_usable = gpu.is_usable && is_shared_by_limits && !is_gone && gpu.slots > 0 &&
                    gpu.memory_mib > 0 && std::ranges::count(cordoned, gpu.uuid) == 0;
  }
  return node;
}

std::string describe(const HamiLock& lock) {
  const std::string time = absl::FormatTime(
      "%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(lock.since.count()), absl::UTCTimeZone());
  return lock.pod.empty() ? time : fmt::format("{},{},{}", time, lock.ns, lock.pod);
}

std::optional<HamiLock> read_hami_lock(const LabelSet& annotations) {
  std::optional<std::string_view> text = annotations.find(kHamiLock);
  if (!text) return std::nullopt;
  const auto commas = std::ranges::count(*text, ',');
  absl::Time since;
  if ((commas != 0 && commas != 2) ||
      !absl::ParseTime(absl::RFC3339_full, to_absl(take_until(*text, ',')), &since, nullptr) ||
      since < absl::UnixEpoch() || since == absl::InfiniteFuture()) {
    return HamiLock{};
  }
  return HamiLock{Time(absl::ToUnixMillis(since)), std::string(take_until(*text, ',')),
                  std::string(*text)};
}

}  // namespace berth::kube
