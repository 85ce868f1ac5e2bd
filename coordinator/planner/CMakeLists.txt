platy_library(platy_planner FOLDERS . DEPS platy_abseil)
target_precompile_headers(platy_planner PRIVATE <algorithm> <chrono> <cmath> <functional> <map>
  <optional> <span> <string> <unordered_map> <vector> <absl/status/statusor.h> <absl/strings/str_cat.h>)
# An unoptimised search is too slow even for tests. For the warnings, see cmake/Targets.cmake.
target_compile_options(platy_planner PRIVATE -O2
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-restrict;-Wno-stringop-overflow;-Wno-stringop-overread>")
