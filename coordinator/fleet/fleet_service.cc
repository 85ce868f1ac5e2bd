#include "common/base/enums.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "coordinator/access/access.h"
#include "coordinator/fleet/handlers.h"
#include "coordinator/fleet/metrics.h"
#include "coordinator/fleet/worker_status.h"
#include "coordinator/handlers/services.h"

namespace platy {
namespace {

// The one record with this id or name.
template <typename Record>
absl::StatusOr<Record> Named(const std::vector<Record>& records, const std::string& name,
                             const char* noun) {
  std::vector<std::string> ids;
  const Record* match = nullptr;
  for (const Record& record : records) {
    if (record.id() == name) return record;
    if (name.empty() || record.name() != name) continue;
    ids.push_back(record.id());
    match = &record;
  }
  if (ids.size() == 1) return *match;
  const std::string called = absl::StrCat(noun, " is called \"", OneLine(name, 80), "\"; ");
  return ids.empty() ? absl::NotFoundError(absl::StrCat("no ", called, "see `platy workers`"))
                     : absl::InvalidArgumentError(absl::StrCat(
                           "more than one ", called, "give one of the ids ", ListSome(ids)));
}

absl::StatusOr<v1::InviteResponse> Invite(Services& services, const v1::InviteRequest& request,
                                          rpc::Call&) {
  v1::InviteResponse response;
  ASSIGN_OR_RETURN(const TlsIdentity identity, services.access.Identity());
  ASSIGN_OR_RETURN(*response.mutable_credential(), services.access.Add(request));
  *response.mutable_join() = identity.recognition;
  response.set_listening(services.access.listening());
  RETURN_IF_ERROR(services.engine.Apply([&](Rules& rules) {
    rules.records.Log({.type = "credential_issued",
                       .summary = absl::StrCat(response.credential().id(), " for the role ",
                                               Spell(request.role()))});
  }));
  return response;
}

absl::StatusOr<std::string> CredentialNamed(Services& services, const std::string& name) {
  const auto credential = Named(services.access.Valid(), name, "join string");
  if (credential.ok()) return credential->id();
  if (!absl::IsNotFound(credential.status())) return credential.status();
  absl::StatusOr<v1::Worker> worker;
  RETURN_IF_ERROR(services.engine.Read(
      [&](const State& state) { worker = Named(state.pool.KnownWorkers(), name, "worker"); }));
  // It may be the id of one that is revoked already.
  if (absl::IsNotFound(worker.status())) return name;
  RETURN_IF_ERROR(worker.status());
  if (!worker->credential().empty()) return worker->credential();
  return absl::FailedPreconditionError(
      "that worker has joined without a join string; drain it, or end it with `platy stop`");
}

absl::StatusOr<v1::RevokeResponse> Revoke(Services& services, const v1::RevokeRequest& request,
                                          rpc::Call&) {
  v1::RevokeResponse response;
  ASSIGN_OR_RETURN(const std::string id, CredentialNamed(services, request.name()));
  const auto list_workers = [&](const State& state) {
    for (const v1::Worker& worker : state.pool.Workers()) {
      if (worker.credential() == id) response.add_workers(worker.name());
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(services.engine.Read(list_workers));
  ASSIGN_OR_RETURN(*response.mutable_credential(), services.access.Revoke(id));
  RETURN_IF_ERROR(services.engine.Apply([&](Rules& rules) {
    rules.records.Log({.type = "credential_revoked", .summary = id});
    rules.jobs.CutOff(id);
  }));
  return response;
}

absl::StatusOr<v1::WhoAmIResponse> WhoAmI(Services&, const v1::WhoAmIRequest& request, rpc::Call&) {
  v1::WhoAmIResponse response;
  *response.mutable_credential() = request.caller();
  if (!request.has_caller()) response.mutable_credential()->set_role(v1::ROLE_OWNER);
  response.set_version(kVersion);
  return response;
}

absl::StatusOr<v1::ListWorkersResponse> ListWorkers(Services& services,
                                                    const v1::ListWorkersRequest&, rpc::Call&) {
  v1::ListWorkersResponse response;
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    for (const v1::Worker& worker : state.pool.KnownWorkers()) {
      *response.add_workers() = WorkerStatusOf(state.pool, worker);
    }
  }));
  std::stable_sort(response.mutable_workers()->begin(), response.mutable_workers()->end(),
                   [](const auto& a, const auto& b) { return a.name() < b.name(); });
  for (v1::Credential& credential : services.access.Valid()) {
    *response.add_credentials() = std::move(credential);
  }
  return response;
}

absl::StatusOr<v1::DrainWorkerResponse> DrainWorker(Services& services,
                                                    const v1::DrainWorkerRequest& request,
                                                    rpc::Call&) {
  v1::DrainWorkerResponse response;
  RETURN_IF_ERROR(services.engine.Apply([&](Rules& rules) {
    ASSIGN_OR_RETURN(const v1::Worker worker,
                     Named(rules.state.pool.KnownWorkers(), request.name(), "worker"));
    rules.jobs.Drain(worker.id(), !request.resume());
    *response.mutable_worker() = WorkerStatusOf(rules.state.pool, worker);
    return absl::OkStatus();
  }));
  return response;
}

}  // namespace

void AddFleetService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, Invite);
  Serve(services, handlers, Revoke);
  Serve(services, handlers, WhoAmI);
  Serve(services, handlers, ListWorkers);
  Serve(services, handlers, DrainWorker);
  Serve(services, handlers, GetMetrics);
}

}  // namespace platy
