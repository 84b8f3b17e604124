#include "berth/formats/recording/job_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include "berth/formats/record.hpp"
#include "berth/formats/recording/cells.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

constexpr std::string_view kJobHeadings =
    "name,submit,duration,workers,min_workers,gpus,cpus,memory,node_selector,tolerates_cordon,"
    "priority,queue,time_limit,movable,preemptible,service,gang,require,prefer,group_size,"
    "group_require,group_prefer,real_state,real_start,real_end,real_nodes,real_ids,recorded_from,"
    "as_of,revision,revision_rows";
constexpr std::array<std::string_view, 8> kStateWords{
    "waiting", "running", "finished", "failed", "stopped", "cancelled", "vanished", "outside"};
/// So many of the longest node names and as many ids keep a row under `kMaxRowBytes`.
constexpr std::size_t kNamesInRow = 128;
/// Of a whole job. More is refused by the reader, and as much fits no cluster.
constexpr Share kMostRecordedGpu = 1'000'000 * kWholeGpu;

std::string list_cell(std::span<const std::string> texts, std::size_t first) {
  std::string cell;
  for (std::size_t i = first; i < std::min(texts.size(), first + kNamesInRow); ++i) {
    cell += (i > first ? "|" : "") + text_cell(texts[i]);
  }
  return cell;
}

/// A role for each row. One without workers only carries ids.
std::vector<RecordedRole> cut_into_rows(const RecordedJob& job) {
  std::vector<RecordedRole> rows;
  for (const RecordedRole& role : job.roles) {
    int elastic = role.elastic;
    for (int first = 0; first < role.workers; first += kNamesInRow) {
      RecordedRole& row =
          rows.emplace_back(RecordedRole{role.worker, 0, 0, role.group_size, role.group});
      row.workers = std::min<int>(role.workers - first, kNamesInRow);
      row.elastic = std::min(elastic, row.workers - 1);
      elastic -= row.elastic;
      if (role.nodes.empty()) continue;
      row.nodes.assign(role.nodes.begin() + first, role.nodes.begin() + first + row.workers);
    }
  }
  while (rows.size() * kNamesInRow < job.ids.size()) rows.push_back({.workers = 0});
  return rows;
}

/// The cells of one row, taken from left to right.
class RowCells {
 public:
  explicit RowCells(std::string_view line) : rest_(line) {}

  std::string_view raw() { return take_until(rest_, ','); }
  std::string text() { return text_in_cell(raw()); }
  bool flag() { return raw() == "yes"; }
  std::int64_t whole(std::int64_t otherwise) { return whole_in(raw(), otherwise); }
  bool is_spent() const { return rest_.empty(); }

  std::int64_t decimal(std::int64_t unit) {
    double value = 0;
    if (const auto cell = raw(); !cell.empty()) expect(absl::SimpleAtod(to_absl(cell), &value));
    return std::llround(value * static_cast<double>(unit));
  }

  Bytes bytes() {
    std::string_view cell = raw();
    const std::int64_t count = whole_in(take_while(cell, is_digit), 0);
    if (cell == "Gi") return count * kGibibyte;
    return cell == "Mi" ? count * kMebibyte : Bytes{count};
  }

  std::size_t node_set() {
    std::string_view cell = raw();
    take_until(cell, '-');
    return static_cast<std::size_t>(whole_in(take_until(cell, '='), 0));
  }

  std::optional<Time> date() {
    const std::string_view cell = raw();
    if (cell.empty()) return std::nullopt;
    absl::Time time;
    expect(absl::ParseTime(absl::RFC3339_full, to_absl(cell), &time, nullptr));
    return Time(absl::ToUnixMillis(time));
  }

  void list(std::vector<std::string>& texts) {
    for (std::string_view cell = raw(); !cell.empty();) {
      texts.push_back(text_in_cell(take_until(cell, '|')));
    }
  }

  static void expect(bool holds) {
    if (!holds) throw BadValue("");
  }

 private:
  static std::int64_t whole_in(std::string_view cell, std::int64_t otherwise) {
    if (!cell.empty()) expect(absl::SimpleAtoi(to_absl(cell), &otherwise));
    return otherwise;
  }

  std::string_view rest_;
};

/// Adds the row to its revision, and says how many rows that has in all.
std::int64_t read_job_row(RowCells cells, std::span<const std::string> resources, Revision& into) {
  RecordedJob& job = into.job;
  RecordedRole role;
  const std::string name = cells.text();
  RowCells::expect(job.name.empty() || job.name == name);
  job.name = name;
  job.submitted = cells.date().value_or(Time{});
  cells.raw();
  role.workers = static_cast<int>(cells.whole(1));
  role.elastic = role.workers - static_cast<int>(cells.whole(role.workers));
  role.worker = {{cells.decimal(kWholeGpu.count)},
                 {cells.decimal(kCore.count)},
                 cells.bytes(),
                 {},
                 cells.node_set(),
                 cells.flag()};
  job.priority = static_cast<std::int32_t>(cells.whole(0));
  job.queue = cells.text();
  if (const Time limit(cells.decimal(1000)); limit > Time{}) job.time_limit = limit;
  job.movable = cells.flag();
  job.preemptible = cells.flag();
  job.service = cells.flag();
  cells.raw();
  job.closeness = {cells.text(), cells.text()};
  role.group_size = static_cast<int>(cells.whole(1));
  role.group = {cells.text(), cells.text()};
  const auto* const state = std::ranges::find(kStateWords, cells.raw());
  RowCells::expect(state != kStateWords.end());
  job.state = static_cast<RecordedJob::State>(state - kStateWords.begin());
  job.started = cells.date();
  job.ended = cells.date();
  cells.list(role.nodes);
  RowCells::expect(role.nodes.empty() || std::ssize(role.nodes) == role.workers);
  cells.list(job.ids);
  cells.raw();
  into.as_of = cells.date().value_or(Time{});
  into.number = cells.whole(1);
  const std::int64_t rows = cells.whole(1);
  for (const std::string& resource : resources) {
    if (const std::int64_t amount = cells.whole(0)) role.worker.named[resource] = amount;
  }
  RowCells::expect(cells.whole(0) == kRecordingVersion && cells.is_spent());
  if (role.workers > 0) job.roles.push_back(std::move(role));
  return rows;
}

std::vector<std::string> resources_in_header(const std::string& header) {
  std::vector<std::string> resources;
  for (RowCells cells(header); !cells.is_spent();) {
    if (std::string_view cell = cells.raw(); take(cell, kResourceHeading)) {
      resources.push_back(text_in_cell(cell));
    }
  }
  RowCells::expect(header + '\n' == job_header(resources));
  return resources;
}

}  // namespace

std::string_view name_of(RecordedJob::State state) { return kStateWords.at(index_of(state)); }

std::string node_set_label(std::size_t set) { return fmt::format("set-{}", set); }

std::string job_header(std::span<const std::string> resources) {
  std::string header(kJobHeadings);
  for (const std::string& name : resources) {
    header += fmt::format(",{}{}", kResourceHeading, text_cell(name));
  }
  return fmt::format("{},{}\n", header, kVersionHeading);
}

std::string job_rows(const Revision& revision, Time began, std::span<const std::string> resources) {
  const RecordedJob& job = revision.job;
  const std::vector<RecordedRole> rows = cut_into_rows(job);
  const std::string name = text_cell(job.name);
  const auto flag = [](bool is_so) { return is_so ? "yes" : "no"; };
  const auto span = [](std::optional<Time> time) {
    return time ? decimal_cell(time->count(), 1000) : "";
  };
  const auto capped = [workers = std::max(job.workers(), 1)]<class Unit>(Amount<Unit> amount,
                                                                         Amount<Unit> most) {
    return std::min(amount, Amount<Unit>{most.count / workers});
  };
  std::optional<Time> duration;
  if (job.started && job.ended) duration = *job.ended - *job.started;

  std::string text;
  const auto out = std::back_inserter(text);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& [worker, workers, elastic, group_size, group, nodes] = rows[i];
    Share gpu = capped(worker.gpu, kMostRecordedGpu);
    if (gpu > kWholeGpu) gpu = gpu / kWholeGpu * kWholeGpu;
    fmt::format_to(out, "{},{},{},{},{},", name, date_cell(job.submitted), span(duration), workers,
                   elastic > 0 ? std::to_string(workers - elastic) : "");
    fmt::format_to(out, "{},{},{},{}=y,{},", decimal_cell(gpu.count, kWholeGpu.count),
                   decimal_cell(capped(worker.cpu, kMaxCpu).count, kCore.count),
                   bytes_cell(capped(worker.memory, kMaxMemory)), node_set_label(worker.node_set),
                   flag(worker.tolerates_cordon));
    fmt::format_to(out, "{},{},{},{},{},{},{},", job.priority, text_cell(job.queue),
                   span(job.time_limit), flag(job.movable), flag(job.preemptible),
                   flag(job.service), rows.size() > 1 ? name : "");
    fmt::format_to(out, "{},{},{},{},{},", tier_cell(job.closeness.require),
                   tier_cell(job.closeness.prefer),
                   group_size > 1 ? std::to_string(group_size) : "", tier_cell(group.require),
                   tier_cell(group.prefer));
    fmt::format_to(out, "{},{},{},{},{},", name_of(job.state), date_cell(job.started),
                   date_cell(job.ended), list_cell(nodes, 0), list_cell(job.ids, i * kNamesInRow));
    fmt::format_to(out, "{},{},{},{},", date_cell(began), date_cell(revision.as_of),
                   revision.number, rows.size());
    for (const std::string& resource : resources) {
      const auto asked = worker.named.find(resource);
      if (asked != worker.named.end()) {
        text += std::to_string(capped(Count{asked->second}, kMaxCount).count);
      }
      text += ',';
    }
    fmt::format_to(out, "{}\n", kRecordingVersion);
  }
  return text;
}

void scan_job_rows(const std::filesystem::path& file, absl::FunctionRef<void(Revision)> visit) {
  std::ifstream lines(file, std::ios::binary);
  if (!lines) throw InputError(file.string() + ": cannot be read; check its permissions");
  std::string line;
  std::size_t number = 1;
  try {
    std::getline(lines, line);
    const std::vector<std::string> resources = resources_in_header(line);
    Revision revision;
    std::int64_t rows = 0;
    // A line that ends with the file and not with a line break was cut short.
    while (++number, std::getline(lines, line).good()) {
      if (++rows < read_job_row(RowCells(line), resources, revision)) continue;
      rows = 0;
      visit(std::exchange(revision, {}));
    }
  } catch (const BadValue&) {
    refuse({file.native(), number},
           "this is not as berth record wrote it, so it cannot go on here; put the file back as it "
           "was, or record into a new folder");
  }
  if (lines.bad()) throw InputError(file.string() + ": cannot be read to its end; check the disk");
}

}  // namespace berth
