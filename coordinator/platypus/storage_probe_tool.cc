// Writes to a scratch store through the real engine, and looks at what a second one finds there.
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/platypus/tool_call.h"
#include "coordinator/store/sqlite_store.h"
#include "platy/v1/queue.pb.h"

namespace platy::platypus {
namespace {

constexpr char kName[] = "probe";
constexpr int kEvents = 20;

absl::Status WithEngine(const std::string& path,
                        absl::FunctionRef<absl::Status(State&, Store&)> use) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenSqliteStore(path));
  ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Open(*store));
  engine->Start([](const Effect&) {}, [](const absl::Status&) {});
  return engine->Execute([&](State& state) { return use(state, *store); });
}

absl::Status Write(State& state, Store&) {
  for (int i = 1; i <= kEvents; ++i) state.ledger().Log(kName, "", kName, kName, absl::StrCat(i));
  v1::AdvisoryLease lease;
  lease.set_id(kName);
  lease.set_scope(v1::LEASE_SCOPE_TASK);
  lease.set_target_id(kName);
  lease.set_status(v1::LEASE_STATUS_ACTIVE);
  lease.set_expires_at(std::numeric_limits<int64_t>::max());
  state.records().Put(lease);
  state.records().Ask({});
  state.receipts().Keep(kName, lease);
  return absl::OkStatus();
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
  status.Update(WithEngine(dir + "/store", [&](State& state, Store& store) {
    ASSIGN_OR_RETURN(const std::vector<v1::Event> events, store.Events(0, kName, kEvents + 1));
    report("task_event_ordering", "Events come back in order.", AreInOrder(events));
    report("lease_conflict", "A lease still stands in the way after a restart.",
           state.records().LiveLease(v1::LEASE_SCOPE_TASK, kName) != nullptr);
    const auto answer = [&] { return state.Respond("APR-001", /*approve=*/true, kName, "").ok(); };
    report("approval_recovery", "A pending approval can be answered after a restart, once.",
           answer() && !answer());
    v1::AdvisoryLease recalled;
    report("idempotency_conflict", "A repeated request gets its first answer.",
           state.receipts().Recall(kName, recalled) && recalled.id() == kName);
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
  ServeTool(services, handlers, StorageCapabilityProbe);
}

}  // namespace platy::platypus
