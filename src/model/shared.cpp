#include "berth/model/shared.hpp"

#include <absl/hash/hash.h>

#include "berth/model/rules.hpp"

namespace berth {

template <class T>
Shared<T>::Shared(T value) {
  const std::size_t hash = absl::HashOf(value);
  box_ = std::make_shared<const Box>(Box{hash, std::move(value)});
}

template Shared<NodeSet>::Shared(NodeSet);
template Shared<Rules>::Shared(Rules);
template Shared<DeviceTable>::Shared(DeviceTable);
template Shared<DeviceOrder>::Shared(DeviceOrder);

}  // namespace berth
