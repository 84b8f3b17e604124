#include "berth/formats/demands.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "berth/formats/closeness.hpp"
#include "berth/formats/text.hpp"
#include "berth/sim/workload.hpp"

namespace berth {
namespace {

constexpr std::int64_t kMaxGpusPerJob = 1'000'000;
/// Real gangs have two or three.
constexpr std::size_t kMaxRoles = 100;
/// A trace with more spellings than this repeats too little to gain from remembering them.
constexpr std::size_t kMaxRememberedTexts = std::size_t{1} << 15;

/// Rounding to twelve places undoes the error of binary fractions, so that 0.29 is exact; rounding
/// down from there lets six times 0.1666666666667 fit one GPU.
Share to_share(double gpus) { return std::max(Share{std::llround(gpus * 1e12) / 1000}, Share{1}); }

/// With Alibaba's thousandths of a GPU folded in.
std::optional<double> gpus_of(const Record& record) {
  const std::optional<double> gpus = record.quantity(Field::kGpus, kMaxGpusPerJob);
  const std::optional<std::int64_t> milli = record.whole(Field::kGpuMilli, 0, 1000);
  if (!gpus || !milli || *gpus == 0 || *milli == 1000) return gpus;
  if (*gpus != 1 || *milli == 0) {
    record.refuse(Field::kGpuMilli, "does not suit the GPUs; give 1000, or 1 to 999 with one GPU");
  }
  return static_cast<double>(*milli) / 1000;
}

void read_gpus(const Record& record, Request& request) {
  const std::optional<double> gpus = gpus_of(record);
  request.gpu_memory = record.bytes(Field::kGpuMemory).value_or(Bytes{});
  const bool has_memory = request.gpu_memory > Bytes{};
  if (!gpus) {
    if (!has_memory) record.refuse(Field::kGpus, "has no value; write 0 for a job without GPUs");
    request.gpus = 1;
  } else if (*gpus == 0) {
    if (has_memory) record.refuse(Field::kGpus, "contradicts gpu_memory; leave one of them empty");
  } else {
    if (*gpus > 1 && *gpus != std::floor(*gpus)) {
      record.refuse(Field::kGpus,
                    "is neither whole nor under 1; ask for whole GPUs or part of one");
    }
    request.gpus = static_cast<int>(std::ceil(*gpus));
    request.share = to_share(std::min(*gpus, 1.0));
  }
}

std::vector<std::string> models_of(const Record& record) {
  const std::vector<std::string_view> listed = record.list(Field::kGpuModel);
  if (std::ranges::any_of(listed, [](auto model) { return is_one_of(model, "any *"); })) return {};
  std::vector<std::string> models(listed.begin(), listed.end());
  const auto folded = [](const std::string& model) { return absl::AsciiStrToUpper(model); };
  std::ranges::sort(models, {}, [&](const auto& model) { return std::pair(folded(model), model); });
  models.erase(std::ranges::unique(models, {}, folded).begin(), models.end());
  return models;
}

Request to_request(const Record& record) {
  if (!record.text(Field::kShape).empty()) {
    record.refuse(Field::kShape, "asks for a torus, which is not supported yet; give gpus instead");
  }
  Request request;
  read_gpus(record, request);
  request.resources = record.resources({});
  std::vector<Count>& named = request.resources.named;
  while (!named.empty() && named.back() == Count{}) named.pop_back();
  request.constraint = {models_of(record), record.labels(Field::kNodeSelector)};
  return request;
}

/// How many of its `workers` the job can do without.
int elastic_of(const Record& record, std::optional<std::int64_t> workers) {
  const std::optional<std::int64_t> fewest = record.whole(Field::kMinWorkers, 1, kMaxWorkersPerJob);
  if (!fewest) return 0;
  if (!workers) record.refuse(Field::kMinWorkers, "needs workers; give the most that the job uses");
  if (*fewest > *workers) record.refuse(Field::kMinWorkers, "is more than workers; lower it");
  return static_cast<int>(*workers - *fewest);
}

/// `cause` is the field that has made the job larger than one worker.
void check_totals(const Record& record, Field cause, const Demand& demand) {
  const auto check = [&](std::int64_t max, std::string_view what, auto of_one_worker) {
    std::int64_t left = max;
    for (const auto& [fewest, request, elastic, groups] : demand.roles) {
      const std::int64_t each = of_one_worker(request);
      if (each > left / (fewest + elastic)) {
        record.refuse(
            cause, fmt::format("takes the job over {} {}; give amounts for one worker", max, what));
      }
      left -= each * (fewest + elastic);
    }
  };
  check(kMaxWorkersPerJob, "workers", [](const Request&) { return 1; });
  check(kMaxGpusPerJob, "GPUs", [](const Request& r) { return r.gpus; });
  check(kMaxCpu.count, "millicores", [](const Request& r) { return r.resources.cpu.count; });
  check(kMaxMemory.count, "bytes of memory",
        [](const Request& r) { return r.resources.memory.count; });
  check(kMaxCount.count, "of a resource", [](const Request& r) {
    return r.resources.named.empty() ? 0 : std::ranges::max(r.resources.named).count;
  });
}

Demand workers_of(const Record& record, Splitter& splitter) {
  Request request = to_request(record);
  const std::optional<std::int64_t> workers = record.whole(Field::kWorkers, 1, kMaxWorkersPerJob);
  const int elastic = elastic_of(record, workers);
  // Only pods have thousandths of a GPU, and a pod is one worker however large.
  if (!workers && !record.text(Field::kGpuMilli).empty()) return Demand::of(1, std::move(request));
  if (!workers) return splitter.split(std::move(request));

  Demand demand{{{static_cast<int>(*workers) - elastic, std::move(request), elastic}}};
  check_totals(record, Field::kWorkers, demand);
  return demand;
}

Demand to_demand(const Record& record, Splitter& splitter) {
  Demand demand = workers_of(record, splitter);
  const Grouping groups = grouping_of(record, splitter.cluster());
  for (Role& role : demand.roles) role.groups = groups;
  return demand;
}

auto size_of(const Role& role) {
  const Request& request = role.request;
  return std::tie(request.gpus, request.share, request.gpu_memory, request.resources.cpu,
                  request.resources.memory);
}

}  // namespace

DemandReader::DemandReader(const Sheet& sheet, Splitter& splitter)
    : splitter_(splitter), columns_(sheet.resources) {
  using enum Field;
  for (const Field field : {kWorkers, kMinWorkers, kGpus, kGpuMilli, kGpuModel, kGpuMemory, kCpus,
                            kMemory, kNodeSelector, kShape, kRequire, kPrefer, kGroupSize,
                            kGroupRequire, kGroupPrefer, kToleratesCordon}) {
    if (sheet[field]) columns_.push_back(sheet[field]);
  }
}

std::uint32_t DemandReader::read(const Record& record) {
  text_.clear();
  for (const auto& column : columns_) text_.append(record.raw(column)).push_back('\0');
  if (const auto known = by_text_.find(text_); known != by_text_.end()) return known->second;

  const std::uint32_t number = finish(record, to_demand(record, splitter_));
  if (by_text_.size() < kMaxRememberedTexts) by_text_.emplace(text_, number);
  return number;
}

void DemandReader::add_roles(const Record& record, Demand& gang) {
  for (Role& role : to_demand(record, splitter_).roles) {
    // Traces often have a row for each worker.
    const auto like = std::ranges::find_if(gang.roles, [&](const Role& other) {
      return other.request == role.request && other.groups == role.groups;
    });
    if (like != gang.roles.end()) {
      like->workers += role.workers;
      like->elastic += role.elastic;
    } else {
      const auto place =
          std::ranges::upper_bound(gang.roles, size_of(role), std::greater(), size_of);
      gang.roles.insert(place, std::move(role));
    }
  }
  if (gang.roles.size() > kMaxRoles) {
    record.refuse(
        Field::kGang,
        fmt::format("has over {} kinds of worker; check that the column names jobs", kMaxRoles));
  }
  check_totals(record, Field::kGang, gang);
}

std::uint32_t DemandReader::finish(const Record& record, Demand demand) {
  demand.closeness = closeness_of(record, splitter_.cluster());
  check_groups(record, demand);
  const Entry entry{static_cast<std::uint32_t>(absl::Hash<Demand>()(demand)),
                    static_cast<std::uint32_t>(demands_.size())};
  demands_.push_back(std::move(demand));
  const auto [found, is_new] = entries_.insert(entry);
  if (!is_new) demands_.pop_back();
  return found->number;
}

}  // namespace berth
