#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/authoring/handlers.h"
#include "coordinator/backlog/authoring.h"
#include "coordinator/backlog/scaffold.h"
#include "coordinator/code_checks/suggest.h"
#include "coordinator/handlers/services.h"

namespace platy {
namespace {

absl::StatusOr<v1::InitProjectResponse> InitProject(Services& services,
                                                    const v1::InitProjectRequest& request,
                                                    rpc::Call&) {
  using Response = v1::InitProjectResponse;
  return WriteOnce<Response>(services, request.request_id(), [&]() -> absl::StatusOr<Response> {
    const std::string& root = services.project.layout().root;
    ASSIGN_OR_RETURN(Response response, Scaffold(root, request, SuggestChecks(root)));
    SetOutcome(
        response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
        absl::StrCat("Created ", response.created(), " files and folders; kept ",
                     response.skipped(), "."),
        "Check run.verify in platy.yaml, commit these files, then call create_backlog_items.");
    return response;
  });
}

absl::StatusOr<v1::CreateBacklogItemsResponse> CreateBacklogItems(
    Services& services, const v1::CreateBacklogItemsRequest& request, rpc::Call&) {
  using Response = v1::CreateBacklogItemsResponse;
  return WriteOnce<Response>(services, request.request_id(), [&]() -> absl::StatusOr<Response> {
    ASSIGN_OR_RETURN(Response response, CreateItems(services.project, request));
    std::vector<std::string> ids;
    for (const auto& entry : response.items()) ids.push_back(entry.item_id());
    SetOutcome(
        response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
        absl::StrCat(request.preview() ? "Would create " : "Created ", ListSome(ids), "."),
        request.preview() ? "Call again without preview." : "Call start_run to have them worked.");
    return response;
  });
}

}  // namespace

void AddBacklogService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, InitProject);
  Serve(services, handlers, CreateBacklogItems);
}

}  // namespace platy
