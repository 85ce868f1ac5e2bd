# The instrumented build of `make sanitize` and `make fuzz`; it needs clang. Generated messages stay
# plain, like the system's libraries, so that ASan's and TSan's programs can share them.
set(reports ${PROJECT_BINARY_DIR}/reports)
file(MAKE_DIRECTORY ${reports})
set_source_files_properties(defaults.cc PROPERTIES COMPILE_DEFINITIONS "PLATY_REPORTS=\"${reports}\"")

set(address -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(platy_options INTERFACE -O0 -gline-tables-only ${address})
target_link_options(platy_options INTERFACE ${address})
add_library(platy_sanitizer_defaults OBJECT defaults.cc)
target_sources(platy PRIVATE $<TARGET_OBJECTS:platy_sanitizer_defaults>)
target_sources(platy_tests PRIVATE $<TARGET_OBJECTS:platy_sanitizer_defaults>)
target_sources(platy_simulation PRIVATE $<TARGET_OBJECTS:platy_sanitizer_defaults>)

# Only what holds a parser guides the fuzzer, since the counters slow everything else down.
set(coverage -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
foreach(library IN ITEMS platy_base platy_backlog platy_bridge platy_worker platy_planner)
  target_compile_options(${library} PRIVATE ${coverage})
endforeach()
set_source_files_properties(${PROJECT_SOURCE_DIR}/coordinator/worktrees/workspace.cc
  TARGET_DIRECTORY platy_worktrees PROPERTIES COMPILE_OPTIONS ${coverage})

file(GLOB fuzzers CONFIGURE_DEPENDS ../fuzz/*_fuzzer.cc)
add_library(platy_fuzzer_entry OBJECT ../fuzz/entry.cc)
target_link_libraries(platy_fuzzer_entry PRIVATE platy_options)
add_custom_target(platy_fuzzers)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE platy_fuzzer_entry platy_sanitizer_defaults platy_bridge
                                        platy_app platy_worker)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_precompile_headers(${name} REUSE_FROM platy_base)
  add_dependencies(platy_fuzzers ${name})
endforeach()

# The parts that share memory between threads, and what they need.
set(threaded common/base/* common/process/* common/rpc/* coordinator/rules/* coordinator/rules/*/*
  coordinator/engine/engine coordinator/store/sqlite_store worker-agent/link tests/threads/*
  tests/coordinator/engine/engine_test)
list(TRANSFORM threaded PREPEND ${PROJECT_SOURCE_DIR}/)
list(TRANSFORM threaded APPEND .cc)
file(GLOB threaded CONFIGURE_DEPENDS ${threaded})
add_executable(platy_thread_tests ${threaded} annotations.cc)
set_target_properties(platy_thread_tests PROPERTIES UNITY_BUILD OFF)
target_include_directories(platy_thread_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(platy_thread_tests PRIVATE -gline-tables-only -fsanitize=thread)
target_precompile_headers(platy_thread_tests PRIVATE <cmake/precompiled.h>)
target_link_libraries(platy_thread_tests PRIVATE platy_sanitizer_defaults platy_protos
  GTest::gmock_main SQLite::SQLite3 OpenSSL::Crypto ${UTF8PROC})
target_link_options(platy_thread_tests PRIVATE -fsanitize=thread)

# Calls of each function for which annotations.cc has a wrapper go to that.
file(READ annotations.cc annotations)
string(REGEX MATCHALL "_ZN[0-9A-Za-z_]+" wrapped "${annotations}")
list(APPEND wrapped grpc_call_start_batch grpc_completion_queue_next)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(platy_thread_tests PRIVATE ${wrapped})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS annotations.cc)
