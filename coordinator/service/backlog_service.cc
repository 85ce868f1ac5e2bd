#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/authoring.h"
#include "coordinator/backlog/scaffold.h"
#include "coordinator/checks/suggest.h"
#include "coordinator/service/services.h"
#include "coordinator/service/work_queue.h"

namespace platy {
namespace {

using Session = v1::InspectSessionResponse;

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

absl::Status ReadQueue(Services& services, const ProjectView& view, int offset, int limit,
                       v1::WorkQueue& queue) {
  return services.engine.Execute([&](State& state) {
    queue = DescribeQueue(view, state, CleanUtf8(services.project.layout().root), offset, limit);
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::InspectWorkQueueResponse> InspectWorkQueue(
    Services& services, const v1::InspectWorkQueueRequest& request, rpc::Call&) {
  const ProjectView view = services.project.View();
  if (!view.config.problems.empty()) {
    return absl::InvalidArgumentError(absl::StrJoin(view.config.problems, "\n"));
  }
  v1::InspectWorkQueueResponse response;
  RETURN_IF_ERROR(
      ReadQueue(services, view, request.offset(), request.limit(), *response.mutable_queue()));
  const v1::WorkQueue& queue = response.queue();
  SetOutcome(
      response.mutable_outcome(),
      view.backlog->items().empty() ? v1::OUTCOME_STATUS_SKIPPED : v1::OUTCOME_STATUS_COMPLETED,
      queue.summary(), absl::StrCat("Call ", queue.recommended_tool(), "."));
  return response;
}

// Adds a check, and its problem if it has one to the session's errors. Returns whether it passed.
bool Check(Session& session, const char* name, const char* passed, const std::string& problem,
           const char* next_action) {
  Session::Check& check = *session.mutable_doctor()->add_checks();
  check.set_name(name);
  check.set_status(problem.empty() ? "pass" : "fail");
  check.set_summary(problem.empty() ? passed : problem);
  if (problem.empty()) return true;
  check.set_next_action(next_action);
  session.add_errors(problem);
  return false;
}

Session::Health Examine(const Layout& layout, const ProjectView& view, Session& session) {
  Strings config_problems = view.config.problems;
  config_problems.MergeFrom(view.config.run_problems);
  const auto& invalid = view.backlog->invalid();
  Session::Health health;
  health.set_scaffold_ok(Check(session, "project_config", "platy.yaml is there",
                               Exists(layout.config()) ? "" : "platy.yaml is missing",
                               "Call init_project."));
  health.set_git_ok(Check(session, "git_readiness", "the branch has a commit",
                          MessageOf(view.tip.status()), "Set git up as the summary says."));
  health.set_workflow_ok(Check(session, "workflow_config", "the configuration is valid",
                               absl::StrJoin(config_problems, "; "), "Correct platy.yaml."));
  const bool items_valid =
      Check(session, "backlog_items", "every open item is valid",
            invalid.empty() ? "" : invalid.front()->problems.front(),
            "Correct the file; inspect_work_queue lists all the invalid items.");
  health.set_backlog_ok(items_valid && !view.backlog->items().empty());
  health.set_scaffold(health.scaffold_ok() ? "ready" : "needs_scaffold");
  health.set_git(health.git_ok() ? "ready" : "needs_git");
  health.set_workflow(health.workflow_ok() ? "ready" : "missing_or_invalid");
  health.set_backlog(health.backlog_ok() ? "ready"
                     : items_valid       ? "empty_or_missing"
                                         : "missing_or_invalid");
  health.set_summary(session.errors().empty()
                         ? "The project is in order."
                         : Count(session.errors_size(), "problem") + " to mend.");
  return health;
}

absl::StatusOr<Session> InspectSession(Services& services, const v1::InspectSessionRequest& request,
                                       rpc::Call&) {
  const Layout& layout = services.project.layout();
  const ProjectView view = services.project.View();
  const bool verbose = request.detail() == v1::DETAIL_VERBOSE;
  Session session;
  RETURN_IF_ERROR(
      ReadQueue(services, view, 0, verbose ? request.limit() : 1, *session.mutable_queue()));
  const v1::WorkQueue& queue = session.queue();
  Session::Compact& compact = *session.mutable_compact();
  const Session::Health& health = *compact.mutable_health() = Examine(layout, view, session);

  session.set_root(queue.root());
  session.set_ok(session.errors().empty());
  session.set_detail(verbose ? v1::DETAIL_VERBOSE : v1::DETAIL_COMPACT);
  const bool usable = health.scaffold_ok() && health.git_ok() && health.workflow_ok();
  session.set_recommended_tool(usable                 ? queue.recommended_tool()
                               : health.scaffold_ok() ? "inspect_session"
                                                      : "init_project");
  session.set_reason(usable ? queue.reason() : session.errors(0));
  session.set_summary(absl::StrCat(health.summary(), " ", queue.summary()));
  *session.mutable_params() = queue.params();

  compact.set_root(session.root());
  compact.set_ok(session.ok());
  compact.set_queue_state(queue.queue_state());
  compact.set_total_items(queue.inventory().total_count());
  compact.set_runnable_items(queue.inventory().runnable_count());
  compact.set_recommended_tool(session.recommended_tool());
  compact.set_reason(session.reason());
  *compact.mutable_errors() = session.errors();

  Session::ProjectStatus& status = *session.mutable_status();
  status.set_root(session.root());
  status.set_platy_yaml(health.scaffold_ok());
  status.set_backlog_dir(IsDir(layout.root + "/backlog"));
  status.set_git_metadata(Exists(layout.root + "/.git"));
  status.set_backlog_items(compact.total_items());
  status.set_runnable_backlog_items(compact.runnable_items());

  session.mutable_doctor()->set_root(session.root());
  session.mutable_doctor()->set_ok(session.ok());
  verbose ? void(*session.mutable_workflow() = view.config.workflow) : session.clear_doctor();
  SetOutcome(
      session.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED, session.summary(),
      absl::StrCat(usable || !health.scaffold_ok() ? "Call " : "Mend what errors lists, then call ",
                   session.recommended_tool(), "."));
  return session;
}

}  // namespace

void AddBacklogService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, InspectSession);
  Serve(services, handlers, InitProject);
  Serve(services, handlers, CreateBacklogItems);
  Serve(services, handlers, InspectWorkQueue);
}

}  // namespace platy
