#ifndef PLATY_COORDINATOR_ENGINE_BACKLOG_FOLLOWER_H_
#define PLATY_COORDINATOR_ENGINE_BACKLOG_FOLLOWER_H_

#include "coordinator/backlog/gates.h"
#include "coordinator/backlog/project.h"
#include "coordinator/engine/engine.h"

namespace platy {

// Differs whenever the files, or what people have decided, could give a run other tasks.
std::string PlanningStamp(const ProjectView& view, const Decisions& decisions);

// Tells active runs of edits to their items, of approvals, and of what others have done to their
// branches.
void CatchUpWithBacklog(Project& project, Engine& engine);

// Does that several times a second until the engine closes. With no active run it sleeps.
void FollowBacklog(Project& project, Engine& engine);

}  // namespace platy

#endif  // PLATY_COORDINATOR_ENGINE_BACKLOG_FOLLOWER_H_
