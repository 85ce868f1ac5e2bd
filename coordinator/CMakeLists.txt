# platy_folder(FOLDER [PCH TARGET] [DEPS ...]): the library platy_FOLDER. Which of Platy's other
# folders it may use is written once, in its BUILD.bazel. DEPS are the system's libraries.
function(platy_folder folder)
  cmake_parse_arguments(ARG "" "PCH" "DEPS" ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/BUILD.bazel)
  file(STRINGS ${folder}/BUILD.bazel uses REGEX "^ *\"//(common|coordinator)/[a-z_]+\",$")
  list(TRANSFORM uses REPLACE ".*/([a-z_]+)\"," "platy_\\1")
  platy_library(platy_${folder} FOLDERS ${folder} DEPS ${uses} ${ARG_DEPS} PCH ${ARG_PCH})
endfunction()

platy_embed(ScaffoldFiles scaffold_files.h backlog/scaffold *.md *.yaml)
platy_embed(DashboardFiles dashboard_files.h dashboard/page *.html *.css *.js *.svg)

add_subdirectory(planner)
foreach(folder IN ITEMS rules access http landing forge readiness engine)
  platy_folder(${folder} PCH platy_base)
endforeach()
platy_folder(store PCH platy_base DEPS SQLite::SQLite3 ${CMAKE_DL_LIBS})
platy_folder(backlog PCH platy_base DEPS PkgConfig::MD4C PkgConfig::YAML_CPP)
target_include_directories(platy_store SYSTEM PRIVATE ${LIBPQ_INCLUDE_DIRS})
target_link_libraries(platy_http PRIVATE PkgConfig::HTTPLIB OpenSSL::SSL)

platy_folder(handlers)
target_precompile_headers(platy_handlers PRIVATE <coordinator/handlers/precompiled.h>)
foreach(folder IN ITEMS app authoring code_checks dashboard fleet graphs handoffs imports jobs
        milestones planning records runs status trackers upkeep work_queue worktrees)
  platy_folder(${folder} PCH platy_handlers)
endforeach()
target_link_libraries(platy_fleet PRIVATE PkgConfig::PROMETHEUS)
