# Helpers that give every target the same warnings, include root and precompiled headers.

add_library(platy_options INTERFACE)
target_include_directories(platy_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(platy_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                               $<$<BOOL:${PLATY_WERROR}>:-Werror>)

# When it optimises, GCC 12 sees overflows in correct uses of std::string (GCC bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  target_compile_options(platy_options INTERFACE
    "$<$<CONFIG:Release>:-Wno-array-bounds;-Wno-restrict;-Wno-stringop-overflow;-Wno-stringop-overread>")
endif()

# platy_library(NAME FOLDERS ... [DEPS ...] [PCH TARGET]): every .cc file in and under the folders.
# PCH names the target whose precompiled header is reused.
function(platy_library name)
  cmake_parse_arguments(ARG "" "PCH" "FOLDERS;DEPS" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND /*.cc)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARG_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC platy_options ${ARG_DEPS})
  if(ARG_PCH)
    target_precompile_headers(${name} REUSE_FROM ${ARG_PCH})
  endif()
endfunction()
