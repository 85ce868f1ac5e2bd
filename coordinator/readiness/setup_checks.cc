#include "coordinator/readiness/setup_checks.h"

#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {

void AddCheck(v1::Doctor& doctor, const std::string& name, const std::string& status,
              const std::string& summary, const std::string& next_action) {
  v1::Doctor::Check& check = *doctor.add_checks();
  check.set_name(name);
  check.set_status(status);
  check.set_summary(CleanUtf8(summary));
  check.set_next_action(CleanUtf8(next_action));
  if (status == kFail) doctor.set_ok(false);
}

v1::InspectSessionResponse::Health CheckSetup(const std::string& root, const ProjectView& view,
                                              Reader reader, v1::Doctor& doctor) {
  // Returns whether it passed, which it does if there is no problem.
  const auto check = [&](const char* name, const char* passed, const std::string& problem,
                         const char* severity, const char* next_action) {
    problem.empty() ? AddCheck(doctor, name, kPass, passed)
                    : AddCheck(doctor, name, severity, problem, next_action);
    return problem.empty();
  };
  const auto missing = [&](const std::string& path) {
    return Exists(root + "/" + path) ? "" : path + " is missing";
  };
  doctor.set_root(CleanUtf8(root));
  doctor.set_ok(true);
  const bool host = reader == Reader::kHost;
  const char* init = host ? "Call init_project." : "Run `platy init`.";
  bool scaffold_ok =
      check("project_config", "platy.yaml is there", missing("platy.yaml"), kFail, init);
  // Git keeps no empty folder, so only one that platy.yaml names has to be there.
  const auto lacking = [&, has_config = scaffold_ok](const std::string& dir,
                                                     const std::string& usual) {
    return has_config && dir == usual ? "" : missing(dir);
  };
  scaffold_ok &= check("backlog_items", "the items' folder is in order",
                       lacking(view.config.items_dir, Config().items_dir), kFail, init);
  check("backlog_epics", "the epics' folder is in order",
        lacking(view.config.epics_dir, Config().epics_dir), scaffold_ok ? kWarn : kFail, init);

  v1::InspectSessionResponse::Health health;
  health.set_scaffold_ok(scaffold_ok);
  health.set_git_ok(check("git_readiness", "the branch has a commit", MessageOf(view.tip.status()),
                          kFail, "Set git up as the summary says."));
  const bool any = check("backlog_items_count", "the backlog has items",
                         view.backlog->items().empty() ? "the backlog has no items" : "", kWarn,
                         host ? "Call create_backlog_items." : "Run `platy add \"What to do\"`.");
  const auto& invalid = view.backlog->invalid();
  const bool valid = check("backlog_validity", "every open item is valid",
                           invalid.empty() ? "" : invalid.front()->problems.front(), kFail,
                           host ? "Correct the file; validate_backlog lists every problem."
                                : "Correct the file; `platy status` names every broken item.");
  Strings config_problems = view.config.problems;
  config_problems.MergeFrom(view.config.run_problems);
  health.set_workflow_ok(check("workflow_config", "the configuration is valid",
                               absl::StrJoin(config_problems, "; "), kFail, "Correct platy.yaml."));
  health.set_backlog_ok(any && valid);
  health.set_scaffold(scaffold_ok ? "ready" : "needs_scaffold");
  health.set_git(health.git_ok() ? "ready" : "needs_git");
  health.set_workflow(health.workflow_ok() ? "ready" : "missing_or_invalid");
  health.set_backlog(health.backlog_ok() ? "ready"
                     : valid             ? "empty_or_missing"
                                         : "missing_or_invalid");
  return health;
}

}  // namespace platy
