#ifndef PLATY_COORDINATOR_SERVICE_BACKLOG_FOLLOWER_H_
#define PLATY_COORDINATOR_SERVICE_BACKLOG_FOLLOWER_H_

#include <atomic>
#include <map>
#include <thread>

#include "coordinator/backlog/gates.h"
#include "coordinator/backlog/project.h"
#include "coordinator/service/engine.h"

namespace platy {

// Differs whenever planning a run again could give other tasks.
std::string PlanningStamp(const ProjectView& view, const Decisions& decisions);

// While it lives, tells active runs of edits to their items, of approvals, and of items that
// people close. With no active run it sleeps.
class BacklogFollower {
 public:
  BacklogFollower(Project& project, Engine& engine);
  ~BacklogFollower();

 private:
  // What a run was last planned from.
  struct Seen {
    int64_t files_version = -1;
    std::string workflow;
    Decisions decisions;
    std::string tip;
  };

  void Follow();
  void Update(const std::string& run_id, const std::string& branch, bool stalled,
              const Decisions& decisions, Seen& seen);

  Project& project_;
  Engine& engine_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_BACKLOG_FOLLOWER_H_
