# berth_layer(<name> SOURCES <file>... [PUBLIC <library>...] [PRIVATE <library>...])
#
# Makes the current folder the library berth::<name>. Its headers are reachable as
# "berth/<name>/..." only from targets that link it, so an include against the layers fails to
# compile.
function(berth_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  set(headers ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${headers}/berth)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/berth/${name} SYMBOLIC)

  add_library(berth_${name} STATIC ${arg_SOURCES})
  add_library(berth::${name} ALIAS berth_${name})
  target_include_directories(berth_${name} PUBLIC ${headers})
  target_link_libraries(berth_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
