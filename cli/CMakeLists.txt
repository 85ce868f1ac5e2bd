platy_embed(ShellFiles shell_files.h shells platy.*)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(platy ${sources})
target_link_libraries(platy PRIVATE platy_bridge platy_app platy_worker CLI11::CLI11)
target_precompile_headers(platy REUSE_FROM platy_base)

add_custom_command(TARGET platy POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink platy $<TARGET_FILE_DIR:platy>/platypus-mcp)
