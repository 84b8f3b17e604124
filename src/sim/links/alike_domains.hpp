#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "berth/sim/links/bandwidths.hpp"

namespace berth {

/// Sorts an empty cluster's domains into those that no job could tell apart, so that a question
/// about it costs its variety and not its size.
class AlikeDomains {
 public:
  /// So many domains that are just like this one.
  struct Alike {
    DomainId sample{};
    std::int64_t count = 0;
  };

  /// `network` must outlive this, which holds until the catalog has new kinds.
  AlikeDomains(const Network& network, const Catalog& catalog, const Bandwidths& bandwidths);

  /// The domains of `level` that make up `domain`. Valid as long as this.
  std::span<const Alike> within(DomainId domain, int level);
  DomainId sample_of(DomainId domain) const { return samples_[domain]; }
  bool holds_for(const Catalog& catalog) const { return catalog.kinds().size() == kinds_; }

 private:
  const Network& network_;
  std::size_t kinds_;
  IdVector<DomainId, DomainId> samples_;
  std::map<std::pair<DomainId, int>, std::vector<Alike>> parts_;
};

}  // namespace berth
