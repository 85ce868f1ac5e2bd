// Advisory leases.
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/platypus/tool_call.h"
#include "platy/v1/recording.pb.h"

namespace platy::platypus {
namespace {

constexpr int64_t kMillisPerSecond = 1000;

// An item's id counts in any letter case.
std::string CleanTarget(const std::string& typed) {
  return IsNumberedId(CleanId(typed)) ? CleanId(typed) : Or(typed, "");
}

absl::Status AcquireLease(ToolCall& call, const v1::AcquireLeaseRequest& request,
                          v1::LeaseResponse& response) {
  v1::AdvisoryLease lease;
  lease.set_scope(request.scope());
  ASSIGN_OR_RETURN(*lease.mutable_target_id(),
                   NotBlank("target_id", CleanTarget(request.target_id())));
  ASSIGN_OR_RETURN(*lease.mutable_owner(), NotBlank("owner", request.owner()));
  lease.set_status(v1::LEASE_STATUS_ACTIVE);
  lease.set_metadata(Or(request.metadata(), "{}"));
  return call.Conclude([&](State& state) {
    if (const v1::AdvisoryLease* held =
            state.records().LiveLease(lease.scope(), lease.target_id())) {
      return Skipped(absl::AlreadyExistsError(
                         absl::StrCat(OneLine(lease.target_id(), 80), " is leased to ",
                                      OneLine(held->owner(), 80), " as ", held->id(), ".")),
                     "Wait until that lease is released or expires.");
    }
    lease.set_id(state.records().leases().NextId("LSE-"));
    lease.set_acquired_at(state.ledger().now().wall_ms);
    lease.set_expires_at(lease.acquired_at() + request.ttl_seconds() * kMillisPerSecond);
    *response.mutable_lease() = state.records().Put(lease);
    return call.Done("Acquired " + lease.id() + ".",
                     "Call renew_lease before it expires, and release_lease when done.");
  });
}

template <typename Request>
absl::StatusOr<v1::AdvisoryLease> OwnLease(State& state, const Request& request) {
  const v1::AdvisoryLease* lease = state.records().leases().Find(CleanId(request.lease_id()));
  if (lease == nullptr)
    return Skipped(absl::NotFoundError("There is no lease " + CleanId(request.lease_id()) + "."),
                   "Call list_leases.");
  if (lease->owner() != Or(request.owner(), "")) {
    return Skipped(absl::PermissionDeniedError(
        absl::StrCat(lease->id(), " belongs to ", OneLine(lease->owner(), 80), ".")));
  }
  if (lease->status() == v1::LEASE_STATUS_RELEASED)
    return Skipped(NotNow(lease->id(), " was released."));
  return *lease;
}

absl::Status RenewLease(ToolCall& call, const v1::RenewLeaseRequest& request,
                        v1::LeaseResponse& response) {
  return call.Conclude([&](State& state) {
    ASSIGN_OR_RETURN(v1::AdvisoryLease lease, OwnLease(state, request));
    if (lease.status() == v1::LEASE_STATUS_EXPIRED)
      return Skipped(NotNow(lease.id(), " has expired."), "Call acquire_lease.");
    lease.set_renewed_at(state.ledger().now().wall_ms);
    lease.set_expires_at(lease.renewed_at() + request.ttl_seconds() * kMillisPerSecond);
    *response.mutable_lease() = state.records().Put(lease);
    return call.Done("Renewed " + lease.id() + ".");
  });
}

absl::Status ReleaseLease(ToolCall& call, const v1::ReleaseLeaseRequest& request,
                          v1::LeaseResponse& response) {
  return call.Conclude([&](State& state) {
    ASSIGN_OR_RETURN(v1::AdvisoryLease lease, OwnLease(state, request));
    lease.set_status(v1::LEASE_STATUS_RELEASED);
    lease.set_released_at(state.ledger().now().wall_ms);
    *response.mutable_lease() = state.records().Put(lease);
    return call.Done("Released " + lease.id() + ".");
  });
}

absl::Status ListLeases(ToolCall& call, const v1::ListLeasesRequest& request,
                        v1::ListLeasesResponse& response) {
  const std::string target = CleanTarget(request.target_id());
  const auto matches = [&](const v1::AdvisoryLease& lease) {
    return (request.scope() == 0 || request.scope() == lease.scope()) &&
           (target.empty() || target == lease.target_id()) &&
           (request.status() != 0
                ? request.status() == lease.status()
                : request.include_expired() || lease.status() != v1::LEASE_STATUS_EXPIRED);
  };
  Pager pager(request, response.mutable_page());
  RETURN_IF_ERROR(call.Look([&](State& state) {
    for (const v1::AdvisoryLease& lease : state.records().leases().all()) {
      if (matches(lease) && pager.Takes()) *response.add_leases() = lease;
    }
  }));
  return Listed(call, response.page(), "lease");
}

}  // namespace

void AddLeaseTools(Services& services, rpc::Handlers& handlers) {
  ServeTool(services, handlers, AcquireLease);
  ServeTool(services, handlers, RenewLease);
  ServeTool(services, handlers, ReleaseLease);
  ServeTool(services, handlers, ListLeases);
}

}  // namespace platy::platypus
