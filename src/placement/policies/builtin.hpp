#pragma once

#include <memory>

#include "berth/placement/policy.hpp"

namespace berth {

std::unique_ptr<Policy> make_berth(const PolicyContext& context);
std::unique_ptr<Policy> make_fgd(const PolicyContext& context);
std::unique_ptr<Policy> make_binpack(const PolicyContext& context);
std::unique_ptr<Policy> make_spread(const PolicyContext& context);
std::unique_ptr<Policy> make_best_fit(const PolicyContext& context);
std::unique_ptr<Policy> make_dot_product(const PolicyContext& context);
std::unique_ptr<Policy> make_gpu_packing(const PolicyContext& context);
std::unique_ptr<Policy> make_gpu_clustering(const PolicyContext& context);
std::unique_ptr<Policy> make_gpuallocator(const PolicyContext& context);
std::unique_ptr<Policy> make_gpuallocator_spread(const PolicyContext& context);
std::unique_ptr<Policy> make_hami(const PolicyContext& context);
std::unique_ptr<Policy> make_random(const PolicyContext& context);

}  // namespace berth
