// Approvals, evidence, findings, leases, reports to trackers, direct completions and events.
#ifndef PLATY_COORDINATOR_RECORDS_HANDLERS_H_
#define PLATY_COORDINATOR_RECORDS_HANDLERS_H_

#include "coordinator/handlers/services.h"

namespace platy {

void AddApprovalTools(Services& services, rpc::Handlers& handlers);
void AddCompletionTool(Services& services, rpc::Handlers& handlers);
void AddEventTools(Services& services, rpc::Handlers& handlers);
void AddEvidenceTools(Services& services, rpc::Handlers& handlers);
void AddLeaseTools(Services& services, rpc::Handlers& handlers);
void AddExternalReportTools(Services& services, rpc::Handlers& handlers);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RECORDS_HANDLERS_H_
