find_package(Boost REQUIRED CONFIG)
find_package(TBB REQUIRED)

berth_layer(sim
  SOURCES departures.cpp experiment.cpp fill.cpp generate.cpp idle.cpp meter.cpp preparation.cpp simulation.cpp statistics.cpp story.cpp
          backlog.cpp fairness.cpp job_times.cpp timeline.cpp
          cluster_scale.cpp mixes.cpp reshape.cpp sweep.cpp
          free_domains.cpp group_room.cpp shuffle.cpp
          links/alike_domains.cpp links/bandwidths.cpp links/footprint.cpp links/like_workers.cpp
          links/link_meter.cpp links/unlike_workers.cpp links/yardstick.cpp
          hindsight.cpp present.cpp simulation_past.cpp simulation_running.cpp
  PUBLIC berth::queueing
  PRIVATE absl::flat_hash_map Boost::headers fmt::fmt TBB::tbb)
