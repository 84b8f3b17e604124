#include "berth/kube/survey/dump.hpp"

#include <algorithm>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/kube/client/answers.hpp"
#include "berth/kube/survey/haul.hpp"
#include "berth/kube/survey/shredder.hpp"
#include "berth/kube/survey/yaml_as_json.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

/// Beyond these, they would only wait their turn to read.
constexpr unsigned kMostDumpReaders = 4;
/// Over six times the pods that Kubernetes supports.
constexpr std::size_t kMostDumpObjects = 1'000'000;

constexpr std::size_t kMostKindsNamed = 6;
constexpr std::string_view kHowToDump = "make it with: kubectl get nodes,pods -A -o json";

/// What came of one batch.
struct Harvest {
  std::vector<Filing> filings{};
  std::set<std::string_view> known{};
  /// The types of the objects that were of no use.
  std::set<std::string> skipped{};
  std::exception_ptr failure{};
};

/// Where JSON begins, past any lines such as a shell's prompt or a warning. Nothing for YAML.
std::optional<std::size_t> start_of_json(std::string_view beginning) {
  for (std::string_view rest = beginning; !rest.empty();) {
    std::string_view line = rest;
    take_while(line, [](char c) { return is_space(c) || c == '\r'; });
    const std::size_t start = beginning.size() - line.size();
    if (take(line, "[") || take(line, "{")) {
      take_while(line, [](char c) { return is_space(c) || c == '\r' || c == '{' || c == '['; });
      if (line.starts_with('"') || line.starts_with(']')) return start;
    }
    const std::string_view passed = take_line(rest);
    for (const std::string_view key : {"apiVersion:", "items:", "kind:", "metadata:"}) {
      if (passed.find(key) != std::string_view::npos) return std::nullopt;
    }
  }
  return std::nullopt;
}

/// The items of the server's own lists do not say, and the list may say only after them.
std::string_view kind_by_shape(simdjson::ondemand::document& document) {
  for (const auto& [kind, pointer] :
       {std::pair("Pod", "/spec/containers"), {"Node", "/status/allocatable"}}) {
    const simdjson::error_code error = document.at_pointer(pointer).error();
    if (error == simdjson::SUCCESS) return kind;
    if (error != simdjson::NO_SUCH_FIELD) break;
  }
  return {};
}

TypeName type_of(simdjson::ondemand::document& document, const TypeName& of_items) {
  TypeName type;
  for (simdjson::ondemand::field field : document.get_object()) {
    if (field.key() == "kind") {
      type.kind = field.value().get_string().value();
    } else if (field.key() == "apiVersion") {
      type.api = field.value().get_string().value();
    }
    if (!type.kind.empty() && !type.api.empty()) break;
  }
  if (type.kind.empty()) type = of_items;
  if (type.kind.empty()) type = {"", std::string(kind_by_shape(document))};
  return type;
}

/// One thread's.
class BatchReader {
 public:
  void read(const Shredder::Batch& batch, Harvest& harvest) {
    TypeName of_items = batch.list;
    of_items.kind.erase(std::min(of_items.kind.rfind("List"), of_items.kind.size()));
    if (const Collection* listed = find_collection(of_items.api, of_items.kind)) {
      harvest.known.insert(listed->plural);
    }
    for (const std::string_view object : batch.objects) {
      try {
        read_one(object, of_items, harvest);
      } catch (const simdjson::simdjson_error& error) {
        throw fault_in(batch.offset_of(object), fmt::format("not valid JSON: {}", error.what()));
      } catch (const InputError& error) {
        throw fault_in(batch.offset_of(object), error.what());
      }
    }
  }

 private:
  static DumpFault fault_in(std::size_t offset, std::string_view problem) {
    if (problem.ends_with('.')) problem.remove_suffix(1);
    return {offset, fmt::format("the object that begins here is {}; make the dump again", problem)};
  }

  void read_one(std::string_view text, const TypeName& of_items, Harvest& harvest) {
    simdjson::ondemand::document document = parser_.iterate(padded(text));
    const auto [api, kind] = type_of(document, of_items);
    if (const Collection* collection = find_collection(api, kind)) {
      document.rewind();
      simdjson::ondemand::object object = document.get_object();
      harvest.filings.push_back(collection->read(reader_, object));
      harvest.known.insert(collection->plural);
    } else {
      harvest.skipped.insert(kind.empty() ? "none" : echo(api.empty() ? kind : api + ' ' + kind));
    }
  }

  simdjson::ondemand::parser parser_;
  Reader reader_;
};

/// Several threads take turns to read a batch, and then each parses its own.
class Harvester {
 public:
  explicit Harvester(Shredder::Source source) : shredder_(std::move(source)) {}

  /// In the order of the text. The threads have ended, so any may hold what they have read.
  std::deque<Harvest> run() && {
    {
      std::vector<std::jthread> others(
          std::clamp(std::thread::hardware_concurrency(), 1U, kMostDumpReaders) - 1);
      for (std::jthread& other : others) other = std::jthread([this] { work(); });
      work();
    }
    return std::move(harvests_);
  }

 private:
  void work() {
    BatchReader reader;
    Shredder::Batch batch;
    for (std::unique_lock lock(turn_); !is_over_;) {
      Harvest& harvest = harvests_.emplace_back();
      try {
        is_over_ = !shredder_.next(batch);
        objects_ += batch.objects.size();
        if (objects_ > kMostDumpObjects) {
          throw DumpFault{batch.offset, fmt::format("the dump has over {} objects; use a part",
                                                    kMostDumpObjects)};
        }
        lock.unlock();
        reader.read(batch, harvest);
      } catch (...) {
        harvest.failure = std::current_exception();
      }
      if (!lock) lock.lock();
      is_over_ |= harvest.failure != nullptr;
    }
  }

  std::mutex turn_;
  Shredder shredder_;
  std::deque<Harvest> harvests_;
  std::size_t objects_ = 0;
  bool is_over_ = false;
};

Haul gather_haul(DumpText& text, std::set<std::string>& skipped) {
  const std::optional<std::size_t> start = start_of_json(text.beginning());
  std::optional<YamlAsJson> yaml;
  if (!start) yaml.emplace(text);
  if (std::string title(start.value_or(0), '\0'); !title.empty()) text.read(title);
  const auto source = [&](std::span<char> to) { return yaml ? yaml->read(to) : text.read(to); };

  Haul haul;
  try {
    for (Harvest& harvest : Harvester(source).run()) {
      if (harvest.failure) std::rethrow_exception(harvest.failure);
      for (const Filing& filing : std::exchange(harvest.filings, {})) filing(haul);
      haul.known.merge(harvest.known);
      skipped.merge(harvest.skipped);
    }
  } catch (const DumpFault& fault) {
    throw InputError((start ? text.locate(*start + fault.offset) : text.name()) + ": " +
                     fault.problem);
  }
  return haul;
}

Time latest_time_in(const Haul& haul) {
  Time latest{};
  for (const auto& [name, node] : haul.mirror.nodes) latest = std::max(latest, node->meta.created);
  for (const Pod& pod : haul.tenants.pods) {
    latest = std::max({latest, pod.meta.created, pod.started.value_or(Time{})});
  }
  return latest;
}

}  // namespace

Snapshot read_dump(DumpText& text, const Settings& settings) {
  std::set<std::string> skipped;
  Haul haul = gather_haul(text, skipped);
  if (haul.mirror.nodes.empty()) {
    throw InputError(fmt::format("{}: the dump has no nodes; {}", text.name(), kHowToDump));
  }
  const Time taken = latest_time_in(haul);
  Snapshot snapshot = survey(std::move(haul), settings, taken, "add them to the dump");
  if (skipped.empty()) return snapshot;
  const bool has_more = skipped.size() > kMostKindsNamed;
  while (skipped.size() > kMostKindsNamed) skipped.erase(std::prev(skipped.end()));
  snapshot.notes.push_back(fmt::format("Passed over: objects whose kind is {}{}.",
                                       fmt::join(skipped, ", "), has_more ? ", and others" : ""));
  return snapshot;
}

}  // namespace berth::kube
