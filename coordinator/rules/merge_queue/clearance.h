// Who has to agree before work that passed verification lands.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_CLEARANCE_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_CLEARANCE_H_

#include <string>

#include "platy/v1/model.pb.h"

namespace platy {

enum class Clearance { kCleared, kNeedsReviewer, kNeedsPerson };

// What a verdict and an approval are bound to: the work's commit, or the claim that there is
// nothing to do.
std::string SubjectOf(const v1::Landing& landing);

Clearance ClearanceOf(const v1::Run& run, const v1::Task& task, const v1::Landing& landing);

// Why a person is asked, and how to answer.
std::string DescribeQuestion(const v1::Task& task, const v1::Landing& landing);

// After this many reviews without a verdict, a person decides.
inline constexpr int kMostMissedReviews = 3;

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_CLEARANCE_H_
