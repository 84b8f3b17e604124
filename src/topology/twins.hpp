#pragma once

#include "berth/model/links.hpp"
#include "berth/topology/gpu_list.hpp"

namespace berth {

/// Two of `gpus` are twins if they have equal links to each of the others, so that swapping them
/// changes no set's links. NUMA nodes and NICs are not compared.
///
/// For each position in `gpus`, the position of the first of its class of twins, which may be its
/// own.
GpuList first_twins(const LinkGraph& graph, GpuSpan gpus);

}  // namespace berth
