#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include <boost/dynamic_bitset.hpp>

#include "berth/sim/links/alike_domains.hpp"

namespace berth {

/// Exact answers on how any number of a crew's workers, up to all, could sit on the empty cluster,
/// each group as close as it requires. What is worked out for one number serves every other.
class LikeWorkers {
 public:
  /// All but the crew must outlive this.
  LikeWorkers(const Network& network, AlikeDomains& alike, Bandwidths& bandwidths,
              const Index& empty, const Crew& crew)
      : network_(network), alike_(alike), bandwidths_(bandwidths), empty_(empty), crew_(crew) {}

  /// The fewest domains of `level` that take so many within one of `widest`, if any do.
  std::optional<int> fewest(int workers, int widest, int level);
  /// The most bandwidth within a domain of `widest`, and whether any placement is all on fabric.
  Speed best_speed(int workers, int widest);

 private:
  /// At `k`, the most workers that `k` domains take. It ends where more would not help.
  using Most = std::vector<std::int64_t>;
  /// Bit `n` is set if just `n` workers can be seated.
  using Counts = boost::dynamic_bitset<>;

  Most most_in(DomainId domain, int level);
  /// Whether a ring that spans a domain of `level` can be at least so good.
  bool reaches(int workers, int level, Speed least);
  Counts possible_in(DomainId domain, int level, Speed least);
  /// On this node, for 1, 2 and up to all the workers that it takes.
  std::vector<Speed> speeds_on(DomainId node, int level);

  const Network& network_;
  AlikeDomains& alike_;
  Bandwidths& bandwidths_;
  const Index& empty_;
  Crew crew_;
  /// By the arguments of `fewest` and of `reaches`, other than the workers.
  std::map<std::pair<int, int>, Most> most_;
  std::map<std::tuple<int, double, bool>, Counts> possible_;
  /// By level: the distinct bandwidths that nodes allow, the highest first.
  std::map<int, std::set<double, std::greater<>>> bandwidths_allowed_;
};

}  // namespace berth
