#pragma once

#include <span>

#include "berth/kube/serve/census.hpp"

namespace berth::kube {

/// The accounts of a dry run: what happened to the pods that it follows, and what would have.
///
/// A followed pod ends when it really does, however much sooner or later berth would have started
/// it.
class Shadow {
 public:
  /// All three must outlive it.
  Shadow(const Mirror& mirror, Tracker& tracker, const Settings& settings)
      : mirror_(mirror), tracker_(tracker), settings_(settings) {}

  /// Before the engine is told of them. It stops following pods that have really been bound where
  /// berth could not have bound them: outside its pool, or by a constraint that it does not know.
  /// It takes back those whose node has gone, or been taken by a pod that it does not follow.
  void screen(std::span<Unit* const> units);
  /// Before they are swept.
  void retire(std::span<Unit* const> units);
  /// Reads every pod. Each mean takes the last sample to have held until this one.
  live::Trial sample();

 private:
  struct Account {
    live::Trial::Side side{};
    Time waited{};

    void add(const Tracked& tracked, std::optional<Time> placed, bool has_node, Time now);
  };
  struct Accounts {
    std::int64_t pods = 0;
    Account actual{};
    Account berth{};

    void add(const Tracked& tracked, Time now);
  };

  void make_way_on(const std::string& name);

  const Mirror& mirror_;
  Tracker& tracker_;
  const Settings& settings_;
  Accounts retired_;
  live::Trial last_;
  std::optional<Time> sampled_;
};

}  // namespace berth::kube
