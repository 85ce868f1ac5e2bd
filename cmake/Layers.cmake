# Fails the build if a file includes a header of a folder that its BUILD.bazel does not name, or
# if two files of a library use one private name.
set(patterns)
foreach(folder IN ITEMS cli common coordinator worker-agent)
  list(APPEND patterns ${folder}/*.cc ${folder}/*.h ${folder}/BUILD.bazel)
endforeach()
file(GLOB_RECURSE layered RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${patterns})
# This folder is not searched in depth, because pi/ may hold node_modules.
file(GLOB bridge RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS mcp-bridge/*.cc mcp-bridge/*.h
  mcp-bridge/bootstrap/*.cc mcp-bridge/bootstrap/*.h mcp-bridge/BUILD.bazel)
set(patterns)
foreach(folder IN ITEMS bench common coordinator e2e mcp-bridge simulation soak support threads
        worker-agent)
  list(APPEND patterns tests/${folder}/*.cc)
endforeach()
file(GLOB_RECURSE tests RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${patterns})
add_custom_command(OUTPUT layers.checked
  COMMAND awk -f tools/check-layers.awk ${layered} ${bridge}
  COMMAND awk -f tools/check-names.awk ${layered} ${bridge} ${tests}
  COMMAND ${CMAKE_COMMAND} -E touch ${PROJECT_BINARY_DIR}/layers.checked
  DEPENDS tools/check-layers.awk tools/check-names.awk ${layered} ${bridge} ${tests}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Checking the layers")
add_custom_target(platy_layers DEPENDS layers.checked)
add_dependencies(platy platy_layers)
