find_package(nlohmann_json REQUIRED)

berth_layer(report
  SOURCES figures.cpp progress.cpp results_html.cpp results_json.cpp results_text.cpp split.cpp
          summary.cpp sweep.cpp table.cpp units.cpp
  PUBLIC berth::sim
  PRIVATE berth::os absl::strings fmt::fmt nlohmann_json::nlohmann_json)
