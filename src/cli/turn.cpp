#include "berth/cli/turn.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "berth/cli/nesting.hpp"
#include "berth/os/programs.hpp"

namespace berth {
namespace {

constexpr const char* kFolderVariable = "BERTH_CLAIMS_DIR";
/// Not under TMPDIR, which differs between users, nor /dev/shm, where systemd removes a user's
/// files when they log out.
constexpr const char* kDefaultFolder = "/tmp/berth-claims";
/// Nothing tells of the end of a process that berth did not start, so the first in line asks this
/// often. The nth asks n times less often, which keeps a long line cheap.
constexpr std::chrono::seconds kInterval{2};
/// A command's workers and memory take a moment to go once it has ended. What stays longer has been
/// left behind.
constexpr std::chrono::seconds kGrace{5};

std::string claims_folder() {
  const std::string folder = environment_variable(kFolderVariable).value_or("");
  return folder.empty() ? kDefaultFolder : folder;
}

std::string in_words(const Process& process) {
  return fmt::format("process {}{}", process.pid,
                     is_foreign(process) ? " of another container" : "");
}

bool is_free(const GpuStatus& gpu) { return gpu.barred.empty() && gpu.busy.empty(); }

/// Our numbers for a claim's GPUs, in rising order.
GpuList gpus_of(const GpuClaim& claim, const std::vector<GpuStatus>& gpus) {
  GpuList found;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const std::string& uuid = gpus[gpu].uuid;
    const auto same = [&](const GpuClaim::Gpu& named) {
      return uuid.empty() || named.uuid.empty() ? named.index == gpu : named.uuid == uuid;
    };
    if (std::ranges::any_of(claim.gpus, same)) found.push_back(gpu);
  }
  return found;
}

}  // namespace

GpuList free_gpus(const std::vector<GpuStatus>& gpus) {
  GpuList free;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    if (is_free(gpus[gpu])) free.push_back(gpu);
  }
  return free;
}

Turn::Turn(Chooser& chooser, const Wish& wish)
    : chooser_(chooser), wish_(wish), enclosing_(enclosing_claims()) {}

/// In the order of the line. Leaves out this process's claims and those that it runs under.
std::vector<Turn::Other> Turn::read_others(const Board& board) {
  std::vector<Notice> notices = board.read();
  within_.clear();
  for (const std::string& name : enclosing_) {
    if (std::erase_if(notices, [&](const Notice& notice) { return notice.name == name; }) > 0) {
      within_ = name;
    }
  }
  std::vector<Other> others;
  for (Notice& notice : notices) {
    if (notice.own) continue;
    std::optional<GpuClaim> claim = parse_claim(notice.text);
    if (!claim) {
      throw std::runtime_error(
          fmt::format("{} is damaged or from another version of berth, and {} still runs",
                      notice.name, in_words(notice.process)));
    }
    others.push_back({std::move(notice), std::move(*claim)});
  }
  std::ranges::sort(others, {}, [](const Other& other) { return other.claim.ticket; });
  return others;
}

/// Sets aside what the waiter would take if it woke now, or all that it has so far.
void Turn::give_way(const Other& waiter, GpuSpan wanted, std::vector<GpuStatus>& gpus) {
  GpuList kept;
  std::ranges::copy_if(wanted, std::back_inserter(kept),
                       [&](std::size_t gpu) { return is_free(gpus[gpu]); });
  if (kept.size() > waiter.claim.count) {
    kept = chooser_.choose(kept, static_cast<int>(waiter.claim.count)).ring.gpus;
  }
  for (const std::size_t gpu : kept) {
    gpus[gpu].busy = fmt::format("kept for {}, which waits", in_words(waiter.notice.process));
  }
}

/// All that may be used; or none while the wish also hangs on work that berth did not start, which
/// may never end, and for which the rest should not stand idle.
GpuList Turn::worth_waiting_for(const std::vector<GpuStatus>& gpus) const {
  GpuList usable;
  int in_reach = 0;
  const Clock::time_point now = Clock::now();
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    if (!gpus[gpu].barred.empty()) continue;
    usable.push_back(gpu);
    if (ours_until_[gpu] > now || gpus[gpu].busy.empty()) ++in_reach;
  }
  return in_reach >= wish_.count ? usable : GpuList{};
}

void Turn::post(const Board& board, bool granted, GpuSpan which,
                const std::vector<GpuStatus>& gpus) {
  GpuClaim claim{granted, static_cast<std::size_t>(wish_.count), ticket_, within_};
  for (const std::size_t gpu : which) claim.gpus.push_back({gpu, gpus[gpu].uuid});
  posting_ = board.post(format_claim(claim));
}

void Turn::watch(const Notice& notice) {
  if (notice.state != ProcessState::kUnseen) watched_.push_back(notice.process);
}

/// Marks the GPUs that other commands run on.
void Turn::mark_claimed(std::span<const Other> others, std::vector<GpuStatus>& gpus) {
  ours_until_.resize(gpus.size(), Clock::time_point::min());
  const Clock::time_point lapse = Clock::now() + kGrace;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    ours_until_[gpu] =
        is_free(gpus[gpu]) ? Clock::time_point::min() : std::min(ours_until_[gpu], lapse);
  }
  for (const auto& [notice, claim] : others) {
    if (!claim.granted) continue;
    watch(notice);
    for (const std::size_t gpu : gpus_of(claim, gpus)) {
      gpus[gpu].busy = "claimed by " + in_words(notice.process);
      ours_until_[gpu] = Clock::time_point::max();
    }
  }
}

/// Marks the GPUs that waiters ahead in line have first call on.
void Turn::mark_kept(std::span<const Other> others, std::vector<GpuStatus>& gpus) {
  ahead_ = 0;
  std::size_t rivals = 0;
  for (const Other& other : others) {
    // A line outside the enclosing command waits for that command, which may wait for this one.
    if (other.claim.granted || other.claim.ticket > ticket_ || other.claim.within != within_ ||
        other.notice.state == ProcessState::kStopped) {
      continue;
    }
    ++ahead_;
    const GpuList wanted = gpus_of(other.claim, gpus);
    if (std::ranges::none_of(wanted, [&](auto gpu) { return gpus[gpu].barred.empty(); })) continue;
    ++rivals;
    watch(other.notice);
    give_way(other, wanted, gpus);
  }
  // With a rival ahead for each GPU, there is no room until one of the nearest so many has run.
  if (rivals >= gpus.size() && watched_.size() > gpus.size()) {
    watched_.erase(watched_.begin(), watched_.end() - std::ssize(gpus));
  }
}

std::optional<Choice> Turn::try_on(const Board& board, std::vector<GpuStatus>& gpus) {
  const std::vector<Other> others = read_others(board);
  if (ticket_ == 0) ticket_ = 1 + (others.empty() ? 0 : others.back().claim.ticket);
  watched_.clear();
  mark_claimed(others, gpus);
  const GpuList awaited = worth_waiting_for(gpus);
  mark_kept(others, gpus);

  const GpuList free = free_gpus(gpus);
  if (std::ssize(free) < wish_.count) {
    if (wish_.wait) post(board, false, awaited, gpus);
    return std::nullopt;
  }
  const Choice& choice = chooser_.choose(free, wish_.count, wish_.objective);
  if (wish_.claim) post(board, true, choice.ring.gpus, gpus);
  return choice;
}

std::optional<Choice> Turn::try_for(std::vector<GpuStatus>& gpus) {
  const std::string folder = claims_folder();
  try {
    return try_on(Board(folder), gpus);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("the folder of claims, {}: {}; mend that, or have every user set {} to another",
                    folder, error.what(), kFolderVariable));
  }
}

void Turn::sleep() const { sleep_until_any_ends(watched_, kInterval * (1 + ahead_)); }

void Turn::hand_down() const { hand_down_claim(posting_->name()); }

}  // namespace berth
