find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)

berth_layer(live
  SOURCES address.cpp log.cpp pages.cpp server.cpp stop_signal.cpp vitals.cpp window.cpp
  PUBLIC berth::model berth::os
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json PkgConfig::HTTPLIB
          PkgConfig::PROMETHEUS spdlog::spdlog Threads::Threads)
