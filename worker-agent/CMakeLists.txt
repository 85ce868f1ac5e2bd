platy_library(platy_worker PCH platy_base
  SOURCES agents/agent.cc agents/claude.cc job_shell.cc link.cc mirror.cc secrets.cc step.cc
          supervisor.cc worker.cc worktree.cc
  DEPS platy_git platy_rpc nlohmann_json::nlohmann_json)
