#ifndef PLATY_COORDINATOR_SERVICE_BACKLOG_FOLLOWER_H_
#define PLATY_COORDINATOR_SERVICE_BACKLOG_FOLLOWER_H_

#include <atomic>
#include <thread>

#include "coordinator/backlog/gates.h"
#include "coordinator/backlog/project.h"
#include "coordinator/service/engine.h"

namespace platy {

// Differs whenever the files, or what people have decided, could give a run other tasks.
std::string PlanningStamp(const ProjectView& view, const Decisions& decisions);

// Tells active runs of edits to their items, of approvals, and of what others have done to their
// branches.
void CatchUpWithBacklog(Project& project, Engine& engine);

// While it lives, does that several times a second. With no active run it sleeps.
class BacklogFollower {
 public:
  BacklogFollower(Project& project, Engine& engine);
  ~BacklogFollower();

 private:
  void Follow();

  Project& project_;
  Engine& engine_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_BACKLOG_FOLLOWER_H_
