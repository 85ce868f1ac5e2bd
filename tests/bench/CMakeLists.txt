file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(platy_bench ${sources})
target_link_libraries(platy_bench PRIVATE platy_test_support)
target_precompile_headers(platy_bench REUSE_FROM platy_test_support)
add_dependencies(platy_bench platy)

add_subdirectory(planner)
