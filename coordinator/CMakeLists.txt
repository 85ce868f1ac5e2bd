platy_library(platy_store PCH platy_base
  SOURCES store/sqlite_store.cc
  DEPS platy_base SQLite::SQLite3)

platy_library(platy_state PCH platy_base
  SOURCES state/explain.cc state/ledger.cc state/merge_queue.cc state/receipts.cc state/state.cc
          state/state_jobs.cc state/state_runs.cc state/surfaces.cc state/task_graph.cc
          state/worker_pool.cc
  DEPS platy_base)

platy_library(platy_backlog PCH platy_base
  SOURCES backlog/authoring.cc backlog/backlog.cc backlog/closure.cc backlog/config.cc
          backlog/folder_index.cc backlog/gates.cc backlog/graph.cc backlog/item_file.cc
          backlog/plan_file.cc backlog/project.cc backlog/scaffold.cc backlog/work_plan.cc
          backlog/yaml_fields.cc
  DEPS platy_git platy_state PkgConfig::YAML_CPP)

platy_library(platy_landing PCH platy_base
  SOURCES landing/candidate.cc landing/checkout.cc landing/lander.cc
  DEPS platy_backlog)

platy_library(platy_coordinator PCH platy_base
  SOURCES service/backlog_follower.cc service/backlog_service.cc service/brief.cc
          service/coordinator.cc service/effect_runner.cc service/engine.cc
          service/inspect_service.cc service/preflight.cc service/run_service.cc service/standing.cc
          service/task_logs.cc service/work_queue.cc service/worker_service.cc
  DEPS platy_landing platy_rpc platy_store)
