// What agents are told, in Markdown.
#ifndef PLATY_COORDINATOR_JOBS_BRIEF_H_
#define PLATY_COORDINATOR_JOBS_BRIEF_H_

#include <string>
#include <vector>

#include "coordinator/landing/candidate.h"
#include "coordinator/rules/jobs/job_commands.h"
#include "coordinator/rules/state.h"

namespace platy {

// The task, its limits, how to end, and what went wrong before.
std::string ComposeBrief(const JobOrder& order, const StartingPoint& point);

// For the reviewer: the task, its author's summary and `patch`, which is the whole change unless
// `is_cut`.
std::string ComposeReviewBrief(const JobOrder& order, const std::string& patch, bool is_cut);

}  // namespace platy

#endif  // PLATY_COORDINATOR_JOBS_BRIEF_H_
