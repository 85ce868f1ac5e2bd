#include "coordinator/access/role_table.h"

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "platy/v1/options.pb.h"

namespace platy {
namespace {

enum Audience {
  kOwner,
  kWorkers,
  kOperators,
  // Operators and viewers.
  kPeople,
  // kPeople for a tool that is marked read-only, else kOperators.
  kByTool,
  kEveryRole,
};

// A method's row goes before its service's.
Audience AudienceOf(const rpc::Method* method) {
  static const auto* const kTable = new std::map<std::string, Audience>{
      {"AdminService.GetInfo", kEveryRole},
      {"AttemptService", kWorkers},
      {"AuthoringService", kByTool},
      {"BacklogService", kOperators},
      // It runs the project's commands, although it changes nothing.
      {"CheckService", kOperators},
      {"DashboardService.DescribeItem", kPeople},
      {"DashboardService.SaveItem", kOperators},
      {"DashboardService.WatchProject", kPeople},
      {"ContentService", kWorkers},
      {"DispatchService", kByTool},
      {"ExternalService", kByTool},
      {"FleetService.DrainWorker", kOperators},
      {"FleetService.GetMetrics", kPeople},
      {"FleetService.ListWorkers", kPeople},
      {"FleetService.Revoke", kOperators},
      {"FleetService.WhoAmI", kEveryRole},
      {"HandoffService", kByTool},
      {"HandoffService.AttachToWorktree", kOwner},
      {"ImportService", kOperators},
      {"InspectService", kPeople},
      {"IssueService", kOperators},
      {"MilestoneService", kByTool},
      // A search can take a core for minutes.
      {"PlannerService", kOperators},
      {"PlatoService", kByTool},
      // These two look into a folder that the caller names.
      {"PlatoService.DelegateTaskPlan", kOperators},
      {"PlatoService.PlanTaskGraph", kOperators},
      {"QueueService", kByTool},
      // It writes, to see whether it can.
      {"QueueService.StorageCapabilityProbe", kOperators},
      {"RecordingService", kByTool},
      {"ReportService", kPeople},
      // Not WatchRun for viewers: a watcher keeps a run going.
      {"RunService", kByTool},
      {"SteerService", kOperators},
      {"UpkeepService", kOperators},
      {"WorkerService", kWorkers},
  };
  const std::string service(method->service()->name());
  auto row = kTable->find(absl::StrCat(service, ".", method->name()));
  if (row == kTable->end()) row = kTable->find(service);
  if (row == kTable->end()) return kOwner;
  if (row->second != kByTool) return row->second;
  return method->options().GetExtension(v1::tool).read_only() ? kPeople : kOperators;
}

}  // namespace

bool MayCall(v1::Role role, const rpc::Method* method) {
  const Audience audience = AudienceOf(method);
  switch (role) {
    case v1::ROLE_OWNER:
      return true;
    case v1::ROLE_OPERATOR:
      return audience == kOperators || audience == kPeople || audience == kEveryRole;
    case v1::ROLE_VIEWER:
      return audience == kPeople || audience == kEveryRole;
    case v1::ROLE_WORKER:
      return audience == kWorkers || audience == kEveryRole;
    default:
      return false;
  }
}

}  // namespace platy
