# Helpers that give every target the same warnings, include root and precompiled headers.

add_library(platy_options INTERFACE)
target_include_directories(platy_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(platy_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                               $<$<BOOL:${PLATY_WERROR}>:-Werror>)

# platy_library(NAME SOURCES ... [DEPS ...] [PCH TARGET])
# PCH names the target whose precompiled header is reused.
function(platy_library name)
  cmake_parse_arguments(ARG "" "PCH" "SOURCES;DEPS" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC platy_options ${ARG_DEPS})
  if(ARG_PCH)
    target_precompile_headers(${name} REUSE_FROM ${ARG_PCH})
  endif()
endfunction()

# platy_test(NAME SOURCES ... [DEPS ...] [PCH TARGET]): one GoogleTest binary, registered with CTest.
# Tests are not optimised: they compile in half the time, and the code under test still is.
function(platy_test name)
  cmake_parse_arguments(ARG "" "PCH" "SOURCES;DEPS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE platy_options GTest::gmock_main ${ARG_DEPS})
  if(ARG_PCH)
    target_precompile_headers(${name} REUSE_FROM ${ARG_PCH})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 180)
endfunction()
