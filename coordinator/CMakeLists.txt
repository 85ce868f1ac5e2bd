platy_library(platy_store PCH platy_base FOLDERS store DEPS platy_base SQLite::SQLite3 ${CMAKE_DL_LIBS})
target_include_directories(platy_store SYSTEM PRIVATE ${LIBPQ_INCLUDE_DIRS})
platy_library(platy_state PCH platy_base FOLDERS state DEPS platy_base)
platy_embed(ScaffoldFiles scaffold_files.h backlog/scaffold *.md *.yaml)
platy_library(platy_backlog PCH platy_base FOLDERS backlog
  DEPS platy_git platy_state PkgConfig::YAML_CPP)
platy_library(platy_landing PCH platy_base FOLDERS landing DEPS platy_backlog)
platy_library(platy_http PCH platy_base FOLDERS http DEPS platy_rpc)
target_link_libraries(platy_http PRIVATE PkgConfig::HTTPLIB OpenSSL::SSL)
platy_embed(DashboardFiles dashboard_files.h dashboard/page *.html *.css *.js *.svg)
platy_library(platy_coordinator
  FOLDERS access checks dashboard forge imports milestones pddl plato platypus service trackers
          upkeep
  DEPS platy_http platy_landing platy_rpc platy_store nlohmann_json::nlohmann_json PkgConfig::MD4C
       PkgConfig::PROMETHEUS)
target_precompile_headers(platy_coordinator PRIVATE <coordinator/precompiled.h>)

add_subdirectory(planner)
target_link_libraries(platy_coordinator PUBLIC platy_planner)
