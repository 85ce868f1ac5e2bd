# Shortens the release build, where it costs little at run time.
if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
  return()
endif()

target_precompile_headers(platy_messages PRIVATE <google/protobuf/descriptor.pb.h>
  <google/protobuf/reflection_ops.h> <google/protobuf/wire_format.h>)

# These run once for a request, and mostly wait for git or the disk. -O1 compiles them in about three
# quarters of the time, but leaves GCC guessing at what is initialised.
set(cold_options -O1 "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
file(GLOB cold cli/*.cc coordinator/milestones/*.cc coordinator/pddl/*.cc coordinator/plato/*.cc
  coordinator/platypus/*.cc coordinator/upkeep/*.cc mcp-bridge/bootstrap/*.cc)
list(FILTER cold EXCLUDE REGEX "/queue[a-z_]*\\.cc$")
set_source_files_properties(${cold} TARGET_DIRECTORY platy platy_coordinator platy_bridge
  PROPERTIES COMPILE_OPTIONS "${cold_options}")
