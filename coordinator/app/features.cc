#include "coordinator/app/features.h"

#include "coordinator/authoring/handlers.h"
#include "coordinator/code_checks/handlers.h"
#include "coordinator/fleet/handlers.h"
#include "coordinator/graphs/as_items.h"
#include "coordinator/handoffs/handlers.h"
#include "coordinator/imports/import_service.h"
#include "coordinator/jobs/handlers.h"
#include "coordinator/milestones/handlers.h"
#include "coordinator/planning/handlers.h"
#include "coordinator/records/handlers.h"
#include "coordinator/runs/handlers.h"
#include "coordinator/status/handlers.h"
#include "coordinator/trackers/issue_service.h"
#include "coordinator/upkeep/upkeep_service.h"
#include "coordinator/work_queue/handlers.h"

namespace platy {

void AddFeatures(Services& services, rpc::Handlers& handlers) {
  for (const auto add : {AddAuthoringTools,
                         AddBacklogService,
                         AddPlanTools,
                         AddDependencyGraphTool,
                         AddQueueTools,
                         AddSessionTools,
                         AddApprovalTools,
                         AddCompletionTool,
                         AddEventTools,
                         AddEvidenceTools,
                         AddLeaseTools,
                         AddExternalReportTools,
                         AddAssignmentTools,
                         AddDispatchTools,
                         AddFinishTools,
                         AddIntegrationTools,
                         AddReconcileTool,
                         AddTaskTools,
                         AddVerificationTool,
                         AddAttemptService,
                         AddContentService,
                         AddWorkerService,
                         AddClosingService,
                         AddReportService,
                         AddRunService,
                         AddSteerService,
                         AddInspectService,
                         AddStorageProbeTool,
                         AddFleetService,
                         AddCheckService,
                         AddMilestoneService,
                         AddPlannerService,
                         AddIssueImportTools,
                         graphs::AddTools,
                         imports::AddImportService,
                         upkeep::AddService}) {
    add(services, handlers);
  }
}

}  // namespace platy
