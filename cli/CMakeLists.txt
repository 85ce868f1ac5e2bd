add_executable(platy
  arguments.cc background.cc backlog_commands.cc connection.cc look_commands.cc main.cc output.cc
  process_commands.cc run_command.cc run_display.cc steer_commands.cc tool_commands.cc)
target_link_libraries(platy PRIVATE platy_bridge platy_coordinator platy_worker CLI11::CLI11)
target_precompile_headers(platy REUSE_FROM platy_base)
install(TARGETS platy)
