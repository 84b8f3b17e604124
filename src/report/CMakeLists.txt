find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
include(web/embed.cmake)

berth_layer(report
  SOURCES figure_sections.cpp figures.cpp finding.cpp gpu_map.cpp page.cpp progress.cpp
          results_html.cpp results_json.cpp results_text.cpp run_sections.cpp split.cpp summary.cpp
          sweep.cpp table.cpp units.cpp ${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp
          chosen_json.cpp chosen_text.cpp link_picture.cpp
          inspection_html.cpp inspection_json.cpp inspection_text.cpp inspection_words.cpp
  PUBLIC berth::inspect berth::sim berth::topology nlohmann_json::nlohmann_json
  PRIVATE berth::os absl::strings absl::time fmt::fmt ZLIB::ZLIB)
