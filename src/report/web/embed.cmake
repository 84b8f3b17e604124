# Joins this folder's files and Chart.js into one page, and writes it as page_template.cpp.

find_file(BERTH_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, as in Debian's libjs-chart.js")

# Sets `variable` to the files' text, and has the build notice when any of them changes.
function(berth_read variable)
  set(joined "")
  foreach(name ${ARGN})
    cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
    file(READ ${name} text)
    string(APPEND joined "${text}")
  endforeach()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

berth_read(STYLE page.css)
berth_read(CHART_JS ${BERTH_CHART_JS})
berth_read(SCRIPT dom.js theme.js units.js blocks.js charts.js layout.js map.js page.js)
berth_read(PAGE page.html)
string(CONFIGURE "${PAGE}" PAGE @ONLY)
file(CONFIGURE OUTPUT page_template.cpp @ONLY CONTENT [[
#include "berth/report/page_template.hpp"
#pragma GCC diagnostic ignored "-Woverlength-strings"
const char* berth::page_template() { return R"berth_page(@PAGE@)berth_page"; }
]])
# Its pragma must not reach other files.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
