berth_layer(queueing
  SOURCES
    accounts.cpp defrag.cpp lines.cpp order.cpp pacing.cpp plans.cpp preemption.cpp scheduler.cpp
    fair/backlog.cpp fair/drains.cpp fair/holdouts.cpp fair/quota_holds.cpp fair/reservations.cpp fair/reviews.cpp
    fair/run_times.cpp fair/standings.cpp
    admission.cpp mending.cpp setbacks.cpp
    orders/berth.cpp orders/fifo.cpp orders/skip.cpp
  PUBLIC berth::placement absl::btree absl::flat_hash_set absl::node_hash_map
  PRIVATE fmt::fmt)
