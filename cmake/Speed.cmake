# Compiles several files as one, and uses ccache and mold when they are installed.

# Files of one library need mostly the same templates, and instantiating those is over half of the
# time for a single file. tools/check-names.awk keeps their private names apart.
option(CMAKE_UNITY_BUILD "Compile several files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 6)
if(CMAKE_UNITY_BUILD)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The sloppiness lets ccache serve files that use a precompiled header, and the base directory
  # lets checkouts share its cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold HAVE_MOLD)
if(HAVE_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
# Keeps start-up code together, so that a process touches 8 MB less of the binary.
check_linker_flag(CXX "-fuse-ld=mold;-Wl,-z,keep-text-section-prefix" HAVE_SECTION_PREFIX)
if(HAVE_SECTION_PREFIX)
  add_link_options(-Wl,-z,keep-text-section-prefix)
endif()
add_link_options(-Wl,--as-needed -Wl,--gc-sections)
