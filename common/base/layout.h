// Where Platy keeps things inside a project.
#ifndef PLATY_COMMON_BASE_LAYOUT_H_
#define PLATY_COMMON_BASE_LAYOUT_H_

#include <string>

#include "absl/status/status.h"

namespace platy {

struct Layout {
  // Absolute, with symbolic links resolved.
  std::string root;

  std::string config() const { return root + "/platy.yaml"; }
  std::string state_dir() const { return root + "/.platy"; }
  std::string socket() const { return state_dir() + "/coordinator.sock"; }
  std::string coordinator_lock() const { return state_dir() + "/coordinator.lock"; }
  std::string start_lock() const { return state_dir() + "/start.lock"; }
  // What the coordinator and the workers that were started on demand print.
  std::string service_log() const { return state_dir() + "/platy.log"; }
  std::string store() const { return state_dir() + "/platy.db"; }
  std::string logs_dir() const { return state_dir() + "/logs"; }
  std::string cache_dir() const { return state_dir() + "/cache"; }
  // Where Platy 0.1 kept its workers' folders. They are moved to the worker home.
  std::string old_workers_dir() const { return state_dir() + "/workers"; }
  // The worktrees of tasks that are handed out to a host.
  std::string handoffs_dir() const { return state_dir() + "/worktrees"; }
  // Those of them whose work no commit could hold.
  std::string kept_dir() const { return state_dir() + "/kept"; }
  // Exists once a coordinator has served this clone from another store than store().
  std::string store_marker() const { return state_dir() + "/other-store"; }

  bool IsProject() const;

  // Makes .platy/, which only its owner can enter and which git ignores.
  absl::Status CreateStateDir() const;
};

}  // namespace platy

#endif  // PLATY_COMMON_BASE_LAYOUT_H_
