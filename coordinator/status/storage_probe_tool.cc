// Writes to a scratch store through the real engine, and looks at what a second one finds there.
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/handlers/tool_call.h"
#include "coordinator/status/handlers.h"
#include "coordinator/store/sqlite_store.h"
#include "platy/v1/queue.pb.h"

namespace platy {
namespace {

constexpr char kName[] = "probe";
constexpr int kEvents = 20;
constexpr int64_t kLeaseMs = 3'600'000;

absl::Status WithEngine(const std::string& path,
                        absl::FunctionRef<absl::Status(Rules&, Store&)> use) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenSqliteStore(path));
  ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Open(*store));
  engine->Start([](const Effect&) {}, [](const absl::Status&) {});
  return engine->Apply([&](Rules& rules) { return use(rules, *store); });
}

absl::Status Write(Rules& rules, Store&) {
  for (int i = 1; i <= kEvents; ++i) rules.records.Log({kName, kName, kName, absl::StrCat(i)});
  rules.approvals.Ask({});
  v1::AdvisoryLease lease;
  lease.set_scope(v1::LEASE_SCOPE_TASK);
  lease.set_target_id(kName);
  return rules.Once(kName, lease,
                    [&] { return rules.records.AcquireLease(lease, kLeaseMs).status(); });
}

bool AreInOrder(const std::vector<v1::Event>& events) {
  int expected = 0;
  return events.size() == kEvents &&
         std::all_of(events.begin(), events.end(), [&](const v1::Event& event) {
           return event.summary() == absl::StrCat(++expected);
         });
}

absl::Status StorageCapabilityProbe(ToolCall& call, const v1::StorageCapabilityProbeRequest&,
                                    v1::StorageCapabilityProbeResponse& response) {
  std::error_code ignored;
  const std::string dir =
      std::filesystem::temp_directory_path(ignored) / ("platy-probe-" + RandomId());
  RETURN_IF_ERROR(MakeDirs(dir));
  const absl::Cleanup remove = [&] { RemoveTree(dir).IgnoreError(); };
  response.set_backend("sqlite");
  response.set_ok(true);
  const auto report = [&](const char* name, const char* summary, bool passed) -> auto& {
    auto& check = *response.add_checks();
    check.set_name(name);
    check.set_status(passed ? "passed" : "failed");
    check.set_summary(summary);
    response.set_ok(response.ok() && passed);
    return check;
  };
  auto& opened = report("schema_repeatability", "A store can be made, and opened again.", true);
  absl::Status status = WithEngine(dir + "/store", Write);
  status.Update(WithEngine(dir + "/store", [&](Rules& rules, Store& store) {
    ASSIGN_OR_RETURN(const std::vector<v1::Event> events, store.Events(0, kName, kEvents + 1));
    report("task_event_ordering", "Events come back in order.", AreInOrder(events));
    report("lease_conflict", "A lease still stands in the way after a restart.",
           rules.state.records.LiveLease(v1::LEASE_SCOPE_TASK, kName) != nullptr);
    const auto answer = [&] {
      return rules.approvals.Respond("APR-001", /*approve=*/true, kName, "").ok();
    };
    report("approval_recovery", "A pending approval can be answered after a restart, once.",
           answer() && !answer());
    v1::AdvisoryLease recalled;
    report("idempotency_conflict", "A repeated request gets its first answer.",
           rules.state.receipts.Recall(kName, recalled) && recalled.target_id() == kName);
    return absl::OkStatus();
  }));
  if (!status.ok()) {
    opened.set_status("failed");
    opened.set_detail(MessageOf(status));
    response.set_ok(false);
  }
  response.add_readiness_guidance(
      "Keep .platy/ on a local disk. Any number of hosts and workers can share its coordinator.");
  response.add_contract_tests("tests/coordinator/store/");
  return response.ok()
             ? call.Done("The store keeps its guarantees.")
             : call.Fail(absl::InternalError("a check of the store failed"), "See the checks.");
}

}  // namespace

void AddStorageProbeTool(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, StorageCapabilityProbe);
}

}  // namespace platy
