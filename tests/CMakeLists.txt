platy_library(platy_test_support
  SOURCES support/test_project.cc support/world.cc
  DEPS GTest::gmock platy_bridge platy_coordinator platy_worker)
target_compile_options(platy_test_support PRIVATE -O0)
target_compile_definitions(platy_test_support PUBLIC PLATY_BINARY="$<TARGET_FILE:platy>"
                                                     PLATY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_precompile_headers(platy_test_support PRIVATE support/precompiled.h)

platy_test(platy_tests PCH platy_test_support
  SOURCES common/rpc_test.cc common/text_test.cc
          coordinator/backlog/files_test.cc coordinator/backlog/project_test.cc
          coordinator/landing/lander_test.cc coordinator/service/engine_test.cc
          coordinator/state/merge_queue_test.cc coordinator/state/scheduling_test.cc
          coordinator/state/surfaces_test.cc coordinator/store/sqlite_store_test.cc
          e2e/claude_test.cc e2e/commands_test.cc e2e/faults_test.cc e2e/mcp_test.cc e2e/run_test.cc
          mcp-bridge/session_test.cc simulation/simulation_test.cc worker-agent/agents_test.cc
  DEPS platy_test_support)
add_dependencies(platy_tests platy)
add_subdirectory(bench)
