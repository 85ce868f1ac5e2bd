#include "worker-agent/attempt_relay.h"

#include <atomic>

#include "common/base/status.h"
#include "common/base/text.h"
#include "platy/v1/attempt.pb.h"

namespace platy {
namespace {

// Each call is written to the coordinator's store.
constexpr int kMostCalls = 1000;
constexpr size_t kLargestRequest = 64 << 10;
constexpr absl::Duration kCallTimeout = absl::Seconds(30);

// `mask` takes the secrets out of a request.
template <typename Request, typename Response, typename Mask>
void Relay(rpc::Handlers& handlers, Link& link, Mask mask) {
  handlers.Add<Request>([&link, mask, calls = std::make_shared<std::atomic<int>>()](
                            const Request& given, rpc::Call&) -> absl::StatusOr<Response> {
    if (++*calls > kMostCalls || given.ByteSizeLong() > kLargestRequest) {
      return absl::ResourceExhaustedError("an attempt may make 1000 such calls, of 64 kB each");
    }
    Request request = given;
    request.set_lease(link.lease().token());
    mask(request);
    Response response;
    RETURN_IF_ERROR(link.client().Call(request, response, kCallTimeout));
    return response;
  });
}

}  // namespace

std::string RelaySocket(const std::string& dir) { return dir + "/socket"; }

absl::StatusOr<std::unique_ptr<rpc::Server>> StartRelay(const std::string& dir, Link& link,
                                                        const Secrets& secrets,
                                                        const ResultFile& result) {
  const auto hide = [&secrets](std::string* text) { *text = CleanUtf8(secrets.Mask(*text)); };
  rpc::Handlers handlers;
  Relay<v1::ReportProgressRequest, v1::ReportProgressResponse>(
      handlers, link, [hide](auto& request) { hide(request.mutable_summary()); });
  Relay<v1::RecordOwnFindingRequest, v1::FindingResponse>(handlers, link, [hide](auto& request) {
    v1::NewFinding& finding = *request.mutable_finding();
    for (std::string* text :
         {finding.mutable_title(), finding.mutable_summary(), finding.mutable_owner()})
      hide(text);
    for (std::string& reference : *finding.mutable_evidence_refs()) hide(&reference);
  });
  Relay<v1::ReadProjectConfigRequest, v1::ReadProjectConfigResponse>(handlers, link, [](auto&) {});
  handlers.Add<v1::ReportResultRequest>(
      [result](const v1::ReportResultRequest& request,
               rpc::Call&) -> absl::StatusOr<v1::ReportProgressResponse> {
        RETURN_IF_ERROR(result.Write(request.status(), Head(request.summary(), kLargestRequest)));
        v1::ReportProgressResponse response;
        response.mutable_outcome()->set_status(v1::OUTCOME_STATUS_COMPLETED);
        response.mutable_outcome()->set_summary("Noted. End your turn now.");
        return response;
      });
  return rpc::Server::Start(std::move(handlers), RelaySocket(dir));
}

}  // namespace platy
