// Advisory leases.
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/handlers/tool_call.h"
#include "coordinator/records/handlers.h"
#include "platy/v1/recording.pb.h"

namespace platy {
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

  lease.set_metadata(Or(request.metadata(), "{}"));
  return call.Conclude([&](Rules& rules) {
    ASSIGN_OR_RETURN(*response.mutable_lease(),
                     rules.records.AcquireLease(lease, request.ttl_seconds() * kMillisPerSecond));
    return call.Done("Acquired " + response.lease().id() + ".",
                     "Call renew_lease before it expires, and release_lease when done.");
  });
}

absl::Status RenewLease(ToolCall& call, const v1::RenewLeaseRequest& request,
                        v1::LeaseResponse& response) {
  return call.Conclude([&](Rules& rules) {
    ASSIGN_OR_RETURN(*response.mutable_lease(),
                     rules.records.RenewLease(CleanId(request.lease_id()), Or(request.owner(), ""),
                                              request.ttl_seconds() * kMillisPerSecond));
    return call.Done("Renewed " + response.lease().id() + ".");
  });
}

absl::Status ReleaseLease(ToolCall& call, const v1::ReleaseLeaseRequest& request,
                          v1::LeaseResponse& response) {
  return call.Conclude([&](Rules& rules) {
    ASSIGN_OR_RETURN(
        *response.mutable_lease(),
        rules.records.ReleaseLease(CleanId(request.lease_id()), Or(request.owner(), "")));
    return call.Done("Released " + response.lease().id() + ".");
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
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    for (const v1::AdvisoryLease& lease : state.records.leases().all()) {
      if (matches(lease) && pager.Takes()) *response.add_leases() = lease;
    }
  }));
  return Listed(call, response.page(), "lease");
}

}  // namespace

void AddLeaseTools(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, AcquireLease);
  Serve(services, handlers, RenewLease);
  Serve(services, handlers, ReleaseLease);
  Serve(services, handlers, ListLeases);
}

}  // namespace platy
