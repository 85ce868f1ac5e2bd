#include "coordinator/upkeep/upkeep_service.h"

#include "absl/time/clock.h"
#include "coordinator/readiness/setup_checks.h"
#include "coordinator/upkeep/examinations.h"
#include "coordinator/upkeep/garbage.h"
#include "coordinator/upkeep/store_repair.h"
#include "coordinator/upkeep/surroundings.h"

namespace platy::upkeep {
namespace {

constexpr absl::Duration kUsualAge = absl::Hours(7 * 24);
constexpr int64_t kUsualLogBytes = 256 << 20;
constexpr int64_t kUsualEvents = 100'000;

// Looking at a worker's lock would release it if another call of this process held it.
ABSL_CONST_INIT absl::Mutex one_at_a_time(absl::kConstInit);

struct Examination {
  const char* name;
  const char* healthy;
  absl::StatusOr<Defects> (*find)(ToolCall&);
};

// Repairing one can leave something for a later one, but never for an earlier one.
constexpr Examination kExaminations[] = {
    {"git_locks", "no lock has been left in the repository", FindStaleLocks},
    {"workers", "no worker has left anything behind", FindDeadWorkers},
    {"stuck_work", "nothing is stuck", FindStuckWork},
    {"worktrees", "each handoff's worktree is in use", FindStaleWorktrees},
    {"saved_work", "the store and git agree on the saved work", FindLostWork},
};

absl::Status Examine(ToolCall& call, bool repair, v1::Diagnosis& diagnosis) {
  absl::MutexLock lock(&one_at_a_time);
  v1::Doctor& doctor = *diagnosis.mutable_doctor();
  CheckSurroundings(call.services().project, call.env(), doctor);
  if (const absl::Status store = CheckStore(call.services().store); !store.ok()) {
    diagnosis.set_store_damaged(absl::IsDataLoss(store));
    AddStoreFailure(store, doctor);
    // Anything else would leave a receipt in the store.
    return call.Fail(store, "");
  }
  AddCheck(doctor, kStoreCheck, kPass, "every record can be read");
  for (const Examination& each : kExaminations) {
    if (call.view().tip.ok()) Report(each.name, each.healthy, each.find(call), repair, doctor);
  }
  return call.Done(doctor.ok() ? "The project is in order." : "Some checks have failed.");
}

absl::Status Diagnose(ToolCall& call, const v1::DiagnoseRequest&, v1::Diagnosis& diagnosis) {
  return Examine(call, /*repair=*/false, diagnosis);
}

absl::Status Repair(ToolCall& call, const v1::RepairRequest&, v1::Diagnosis& diagnosis) {
  return Examine(call, /*repair=*/true, diagnosis);
}

absl::Status CollectGarbage(ToolCall& call, const v1::CollectGarbageRequest& request,
                            Collected& collected) {
  if (request.older_than_ms() < 0 || request.max_log_bytes() < 0 || request.max_events() < 0) {
    return Invalid("an age or a limit cannot be negative");
  }
  // With the wrong backlog or branch, it could not tell what has landed.
  RETURN_IF_ERROR(call.CheckConfig());
  RETURN_IF_ERROR(call.view().tip.status());
  const Policy policy = {
      .cutoff =
          absl::Now() -
          (request.has_older_than_ms() ? absl::Milliseconds(request.older_than_ms()) : kUsualAge),
      .max_log_bytes = request.has_max_log_bytes() ? request.max_log_bytes() : kUsualLogBytes,
      .max_events = request.has_max_events() ? request.max_events() : kUsualEvents,
      .drop_unlanded = request.drop_unlanded(),
      .dry_run = request.dry_run()};
  absl::MutexLock lock(&one_at_a_time);
  collected.set_dry_run(policy.dry_run);
  // Files go first, which makes room for the store to be compacted.
  RETURN_IF_ERROR(CollectFiles(call, policy, collected));
  ASSIGN_OR_RETURN(const std::set<std::string> staying, CollectSnapshots(call, policy, collected));
  RETURN_IF_ERROR(CollectHistory(call, policy, staying, collected));
  return call.Done(
      absl::StrCat(policy.dry_run ? "Would remove " : "Removed ", Count(collected.logs(), "log"),
                   ", ", Count(collected.snapshots(), "spent snapshot"), ", ",
                   Count(collected.events(), "event"), ", ", Count(collected.records(), "record"),
                   " and the caches of ", Count(collected.worker_folders(), "idle worker"), "."));
}

}  // namespace

void AddService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, Diagnose);
  Serve(services, handlers, Repair);
  Serve(services, handlers, CollectGarbage);
}

}  // namespace platy::upkeep
