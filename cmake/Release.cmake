# Shortens the release build, where it costs little at run time.
if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
  return()
endif()

target_precompile_headers(platy_messages PRIVATE <google/protobuf/descriptor.pb.h>
  <google/protobuf/reflection_ops.h> <google/protobuf/wire_format.h>)

# These run once for a request, and mostly wait for git or the disk. -O1 compiles them in about three
# quarters of the time, but leaves GCC guessing at what is initialised.
set(cold_options -O1 "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
foreach(target IN ITEMS access app authoring dashboard fleet forge graphs handoffs http imports
        milestones planning readiness records runs trackers upkeep worktrees)
  target_compile_options(platy_${target} PRIVATE ${cold_options})
endforeach()
target_compile_options(platy PRIVATE ${cold_options})
