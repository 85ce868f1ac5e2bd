add_subdirectory(simulation)

# The other tests are not optimised: they compile in half the time, and the code under test still is.
add_compile_options(-O0)

platy_library(platy_test_support FOLDERS support
  DEPS GTest::gmock platy_bridge platy_app platy_worker)
target_precompile_headers(platy_test_support PRIVATE <tests/support/precompiled.h>)
set_source_files_properties(support/paths.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_DEFINITIONS "PLATY_BINARY=\"$<TARGET_FILE:platy>\";PLATY_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS common/*.cc coordinator/*.cc e2e/*.cc mcp-bridge/*.cc
                                            soak/*.cc threads/*.cc worker-agent/*.cc)
add_executable(platy_tests ${sources})
target_link_libraries(platy_tests PRIVATE platy_test_support GTest::gmock_main)
target_precompile_headers(platy_tests REUSE_FROM platy_test_support)
add_dependencies(platy_tests platy)
gtest_discover_tests(platy_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

file(GLOB scripts CONFIGURE_DEPENDS dashboard/*.test.js)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME Dashboard.${name} COMMAND env PLATY=$<TARGET_FILE:platy> node ${script})
  set_tests_properties(Dashboard.${name} PROPERTIES TIMEOUT 300)
endforeach()
add_test(NAME RealAgentHostOverHttp
  COMMAND env PLATY=$<TARGET_FILE:platy> node ${CMAKE_CURRENT_SOURCE_DIR}/dashboard/real_hosts.js)
add_test(NAME RealAgentInDashboard
  COMMAND env PLATY=$<TARGET_FILE:platy> node ${CMAKE_CURRENT_SOURCE_DIR}/dashboard/real_agent.js)
set_tests_properties(RealAgentHostOverHttp RealAgentInDashboard PROPERTIES TIMEOUT 180)

add_subdirectory(bench)
if(PLATY_SANITIZE)
  add_subdirectory(sanitize)
endif()
