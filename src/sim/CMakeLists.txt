berth_layer(sim
  SOURCES workload.cpp
  PUBLIC berth::model)
