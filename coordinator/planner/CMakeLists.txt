# The planner needs only abseil, linked from the same archives as in the rest of the program.
pkg_check_modules(PLANNER_ABSL REQUIRED absl_statusor absl_str_format)
set(absl_libraries)
foreach(name IN LISTS PLANNER_ABSL_STATIC_LIBRARIES)
  if(PLATY_LIB_${name})
    list(APPEND absl_libraries ${PLATY_LIB_${name}})
  endif()
endforeach()
list(REMOVE_DUPLICATES absl_libraries)

platy_library(platy_planner FOLDERS . DEPS ${absl_libraries} Threads::Threads)
target_include_directories(platy_planner SYSTEM PUBLIC ${PLANNER_ABSL_INCLUDE_DIRS})
target_precompile_headers(platy_planner PRIVATE <algorithm> <chrono> <cmath> <functional> <map>
  <optional> <span> <string> <unordered_map> <vector> <absl/status/statusor.h> <absl/strings/str_cat.h>)
# An unoptimised search is too slow even for tests. For the warnings, see cmake/Targets.cmake.
target_compile_options(platy_planner PRIVATE -O2
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-restrict;-Wno-stringop-overflow;-Wno-stringop-overread>")
