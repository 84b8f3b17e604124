#pragma once
#include "berth/placement/ledger.hpp"
namespace berth {
inline double link_shortfall(const Ledger&, NodeId, std::int64_t) { return 0; }
}  // namespace berth
