// A task plan as its file has it, for the tools that write and show plans. Whether a plan is valid
// is for ParsePlan to say.
#ifndef PLATY_COORDINATOR_BACKLOG_PLAN_DOCUMENT_H_
#define PLATY_COORDINATOR_BACKLOG_PLAN_DOCUMENT_H_

#include <string>

#include "absl/status/statusor.h"
#include "platy/v1/authoring.pb.h"

namespace platy {

// Spells task ids such as `1` and `T-1` out, and gives tasks without surfaces the design's.
void NormalizePlan(v1::PlanDocument& plan);

std::string FormatPlan(const v1::PlanDocument& plan);

// Fails only if the file is not a YAML mapping.
absl::StatusOr<v1::PlanDocument> ReadPlanDocument(const std::string& path, absl::string_view bytes);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_PLAN_DOCUMENT_H_
