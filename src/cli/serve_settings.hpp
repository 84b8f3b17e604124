#pragma once

#include "berth/cli/serve.hpp"
#include "berth/kube/serve/settings.hpp"

namespace berth {

/// Reads the queue file, and logs what of it is ignored. It leaves `identity` empty, and `space`
/// unless the flag gives it. Throws `InputError`.
kube::Settings make_settings(const ServeFlags& flags);

}  // namespace berth
