find_package(nlohmann_json REQUIRED)

berth_layer(report
  SOURCES figures.cpp progress.cpp results_json.cpp results_text.cpp table.cpp
  PUBLIC berth::sim
  PRIVATE berth::os fmt::fmt nlohmann_json::nlohmann_json)
