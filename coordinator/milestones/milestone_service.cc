#include "absl/strings/match.h"
#include "common/base/text.h"
#include "coordinator/handlers/call_latch.h"
#include "coordinator/handlers/services.h"
#include "coordinator/milestones/archive.h"
#include "coordinator/milestones/handlers.h"
#include "coordinator/milestones/import.h"
#include "coordinator/milestones/review.h"
#include "coordinator/milestones/templates.h"

namespace platy {
namespace {

using milestones::Document;
using milestones::Review;

std::string CallersFolder(const Services& services, const std::string& cwd) {
  const std::string& root = services.project.layout().root;
  const std::string real = cwd.empty() ? root : RealPath(cwd).value_or(root);
  return absl::StartsWith(real, root + "/") ? real : root;
}

absl::StatusOr<std::string> FindRoot(const Services& services, const std::string& cwd) {
  const std::string start = CallersFolder(services, cwd);
  for (std::string dir = start;; dir = DirName(dir)) {
    if (Exists(dir + "/.git") || Exists(absl::StrCat(dir, "/", milestones::kStatusFile)))
      return dir;
    if (dir == "/") break;
  }
  return absl::NotFoundError(
      absl::StrCat("neither ", CleanUtf8(start), " nor a folder above it holds .git or STATUS.md"));
}

absl::StatusOr<Document> LoadTasks(const std::string& root) {
  ASSIGN_OR_RETURN(const Fd turn, milestones::TakeTurn(root));
  return Document::Load(root, milestones::kTasksFile);
}

// Holds no turn while the commands run, which may be for long.
void ReviewWork(Services& services, const std::string& root, const absl::StatusOr<Document>& tasks,
                const Strings& environment, rpc::Call& call, Review& review) {
  const ProjectView view = services.project.View();
  milestones::ReviewTasks(root, tasks, *view.backlog, review);
  milestones::Verify(services.project.layout().root, view.config, EnvironmentFrom(environment),
                     *LatchOf(call), review);
}

absl::StatusOr<v1::GetMilestoneResponse> GetMilestone(Services& services,
                                                      const v1::GetMilestoneRequest& request,
                                                      rpc::Call&) {
  ASSIGN_OR_RETURN(const std::string root, FindRoot(services, request.cwd()));
  ASSIGN_OR_RETURN(const Fd turn, milestones::TakeTurn(root));
  return milestones::DescribeMilestone(root, *services.project.View().backlog);
}

absl::StatusOr<Review> ValidateMilestone(Services& services,
                                         const v1::ValidateMilestoneRequest& request,
                                         rpc::Call& call) {
  ASSIGN_OR_RETURN(const std::string root, FindRoot(services, request.cwd()));
  Review review;
  milestones::ReviewPlanning(root, review);
  ReviewWork(services, root, LoadTasks(root), request.environment(), call, review);
  review.set_passed(review.problems().empty());
  review.set_error(milestones::DescribeProblems(review));
  if (review.passed()) review.set_text("Validation Passed: all task criteria are met.");
  return review;
}

absl::StatusOr<v1::InitMilestonesResponse> InitMilestones(Services& services,
                                                          const v1::InitMilestonesRequest& request,
                                                          rpc::Call&) {
  using Response = v1::InitMilestonesResponse;
  return WriteOnce<Response>(services, request.request_id(), [&]() -> absl::StatusOr<Response> {
    const std::string root = CallersFolder(services, request.cwd());
    ASSIGN_OR_RETURN(const Fd turn, milestones::TakeTurn(root));
    ASSIGN_OR_RETURN(Response response, milestones::CreateTemplates(root, request.ide()));
    response.set_text("PIOS templates successfully initialized.");
    return response;
  });
}

absl::StatusOr<v1::NextMilestoneResponse> CloseMilestone(Services& services,
                                                         const std::string& root,
                                                         const v1::NextMilestoneRequest& request,
                                                         rpc::Call& call) {
  using Response = v1::NextMilestoneResponse;
  const absl::StatusOr<Document> reviewed = LoadTasks(root);
  Review review;
  if (!request.force()) ReviewWork(services, root, reviewed, request.environment(), call, review);
  // A repeated request finds the list emptied, so its earlier answer must be looked for first.
  return WriteOnce<Response>(services, request.request_id(), [&]() -> absl::StatusOr<Response> {
    RETURN_IF_ERROR(reviewed.status());
    if (!review.problems().empty()) {
      return absl::FailedPreconditionError(
          "the milestone is not finished; use force to archive it as it is\n" +
          milestones::DescribeProblems(review));
    }
    ASSIGN_OR_RETURN(const Fd turn, milestones::TakeTurn(root));
    ASSIGN_OR_RETURN(const Document tasks, Document::Load(root, milestones::kTasksFile));
    if (!request.force() && tasks.bytes() != reviewed->bytes()) {
      return absl::AbortedError(
          "templates/tasks.md changed while it was being validated; try again");
    }
    Response response;
    ASSIGN_OR_RETURN(
        *response.mutable_archive(),
        milestones::Archive(root, tasks, *services.project.View().backlog, absl::Now()));
    response.set_text("Snapshot complete. Completed tasks archived. STATUS block reset.");
    return response;
  });
}

absl::StatusOr<v1::NextMilestoneResponse> NextMilestone(Services& services,
                                                        const v1::NextMilestoneRequest& request,
                                                        rpc::Call& call) {
  const absl::StatusOr<std::string> root = FindRoot(services, request.cwd());
  const absl::StatusOr<v1::NextMilestoneResponse> response =
      root.ok() ? CloseMilestone(services, *root, request, call) : root.status();
  if (response.ok()) return response;
  v1::NextMilestoneResponse failure;
  failure.set_error(
      absl::StrCat(root.ok() ? "Milestone snapshot failed: " : "Failed to locate project root: ",
                   response.status().message()));
  return failure;
}

absl::StatusOr<v1::ImportMilestoneResponse> ImportMilestone(
    Services& services, const v1::ImportMilestoneRequest& request, rpc::Call&) {
  using Response = v1::ImportMilestoneResponse;
  ASSIGN_OR_RETURN(const std::string root, FindRoot(services, request.cwd()));
  return WriteOnce<Response>(services, request.request_id(), [&]() -> absl::StatusOr<Response> {
    ASSIGN_OR_RETURN(const Fd turn, milestones::TakeTurn(root));
    return milestones::ImportTasks(services.project, root, request.preview());
  });
}

}  // namespace

void AddMilestoneService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, GetMilestone);
  Serve(services, handlers, ValidateMilestone);
  Serve(services, handlers, InitMilestones);
  Serve(services, handlers, NextMilestone);
  Serve(services, handlers, ImportMilestone);
}

}  // namespace platy
