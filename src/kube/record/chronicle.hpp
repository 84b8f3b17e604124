#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "berth/formats/recording/recording.hpp"
#include "berth/kube/record/sighting.hpp"

namespace berth::kube {

/// What a tracker and feeds need in order to serve a chronicle. Only the pool, the GPU resource and
/// the tiers of `scope` count.
Settings settings_for_recording(const Settings& scope);

/// Tells a recording of the nodes and jobs that a mirror and a tracker show. It has no clock or
/// socket, and it holds only what is in the cluster now.
///
/// A job is a pod alone, or one run of a gang: from its first pod until none is left.
class Chronicle {
 public:
  /// All must outlive it. The mirror and the tracker must have had whole lists, and the recording
  /// must have begun; `is_new` is what that said.
  Chronicle(Mirror& mirror, Tracker& tracker, const Settings& settings, Recording& recording,
            bool is_new);

  /// Takes in all that has changed, and sweeps the tracker. `unseen_since` is the last moment at
  /// which nothing can have been missed, if the cluster has been out of sight since the last pass.
  void pass(Time now, std::optional<Time> unseen_since = {});
  /// When to pass even if nothing has changed.
  std::optional<Time> alarm() const;

 private:
  struct Run {
    std::vector<Sighting*> members{};
    bool is_gang = false;
    /// Some of its pods went unseen, and were last known then.
    std::optional<Time> lost{};
    /// The uid of the group object whose making was its submission, and that time.
    std::optional<std::pair<std::string, Time>> admission{};
  };

  void resume();
  void look_at_nodes(std::vector<Unit*>& units);
  void look_at(const Unit& unit);
  void note_times(Sighting& sighting, bool is_new) const;
  void note_end(Sighting& sighting) const;
  bool is_a_job(Sighting& sighting);
  /// Among a job's ids, it sets its group's uid apart from its pods'.
  static constexpr char kGroupMark = '#';

  void enlist(const Unit& unit, std::vector<Sighting*> newcomers);
  std::string found_run(const Unit& unit, const Meta& first, bool is_gang);
  bool takes(const std::string& name, const Sighting& newcomer) const;
  void dismiss(Sighting& sighting);

  /// These are in telling.cpp.
  void tell(const std::string& name);
  std::optional<int> least_of(const std::string& name, const Run& run);
  std::optional<RecordedJob> latest_of(const std::string& name, const Run& run);
  void close(RecordedJob& job, const Run& run) const;

  Mirror& mirror_;
  Tracker& tracker_;
  const Settings& settings_;
  Recording& recording_;
  std::unique_ptr<Portraitist> portraitist_;
  Mirror::Revisions revisions_{};
  /// By uid.
  absl::node_hash_map<std::string, Sighting> sightings_;
  /// By their jobs' names.
  std::map<std::string, Run> runs_;
  std::set<std::string> changed_;
  /// Gangs that are short of their minimum, and when each will count as it is.
  std::map<std::string, Time> short_;
  /// By its unit's serial: the group object that has had a run.
  std::map<std::uint64_t, std::string> used_groups_;

  /// Of the pass under way, in whole seconds as the objects' own times are.
  Time now_{};
  std::optional<Time> unseen_since_;
  bool is_beginning_;
};

}  // namespace berth::kube
