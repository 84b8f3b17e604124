#pragma once

#include <string>

#include "berth/formats/dump_text.hpp"
#include "berth/kube/serve/settings.hpp"
#include "berth/model/snapshot.hpp"

namespace berth::kube {

/// The cluster in what `kubectl get nodes,pods -A -o json` or `-o yaml` printed, as of the latest
/// time that it mentions. Of `settings` only the pool, the GPU resource and the tiers count. Throws
/// `InputError`. docs/inspect.md gives the forms and the limits.
Snapshot read_dump(DumpText& text, const Settings& settings = {});

inline Snapshot read_dump(const std::string& path, const Settings& settings = {}) {
  DumpText text(path);
  return read_dump(text, settings);
}

}  // namespace berth::kube
