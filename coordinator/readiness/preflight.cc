#include "coordinator/readiness/preflight.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/slots.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/closure.h"
#include "coordinator/backlog/scaffold.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/readiness/forge_checks.h"
#include "coordinator/readiness/remote_check.h"
#include "coordinator/readiness/sandbox_check.h"
#include "coordinator/rules/budgets/budgets.h"

namespace platy {
namespace {

constexpr size_t kMostBacklogWarnings = 10;

absl::Status SetIdentities(const git::Git& git, v1::Run& run) {
  const auto author = git.IdentityOf("AUTHOR");
  const auto committer = git.IdentityOf("COMMITTER");
  if (!author.ok() || !committer.ok() || author->email().empty() || committer->email().empty()) {
    return absl::FailedPreconditionError(
        "git has no identity to commit with; set one with `git config --global user.name \"Your "
        "Name\"` and `git config --global user.email you@example.com`");
  }
  *run.mutable_author() = *author;
  *run.mutable_committer() = *committer;
  return absl::OkStatus();
}

absl::Status CheckAgent(const std::string& model, v1::Run& run) {
  v1::RunSettings& settings = *run.mutable_settings();
  v1::Agent& agent = *settings.mutable_agent();
  if (const std::string objection = ObjectionTo(settings, ""); !objection.empty()) {
    return absl::InvalidArgumentError(objection);
  }
  if (agent.kind() != v1::AGENT_KIND_COMMAND) {
    if (!model.empty()) agent.set_model(model);
    run.set_model_was_chosen(!model.empty());
  } else if (!model.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the agent \"", agent.name(), "\" is a plain command, which takes no model"));
  } else if (HasLimit(settings.budget()) || HasLimit(settings.task_budget())) {
    run.add_warnings(
        absl::StrCat("the agent \"", agent.name(),
                     "\" is a plain command and reports no usage, so no budget limits it"));
  }
  return absl::OkStatus();
}

absl::Status RefusePartialClone(const git::Repository& repository) {
  for (const std::string& name : ListDir(repository.common_dir() + "objects/pack")) {
    if (!absl::EndsWith(name, ".promisor")) continue;
    return absl::FailedPreconditionError(
        "this is a partial clone, and workers need every object; clone again without --filter");
  }
  return absl::OkStatus();
}

absl::Status CheckFiles(const git::Repository& repository, const std::string& root,
                        const std::string& tip, v1::Run& run) {
  for (const std::string& path : run.settings().copy()) {
    ASSIGN_OR_RETURN(const git::Entry entry, repository.EntryAt(tip, path));
    if (entry.mode != 0 || path == "." || Covers(".git", path) || Covers(".platy", path)) {
      return absl::InvalidArgumentError(
          absl::StrCat("platy.yaml: run.copy names ", path,
                       ", which belongs to git or Platy; list only ignored files"));
    }
    if (!Exists(root + "/" + path))
      run.add_warnings("run.copy names " + path + ", which does not exist");
  }
  for (const std::string name : {"AGENTS.md", "CLAUDE.md"}) {
    const absl::StatusOr<std::string> text = ReadFile(root + "/" + name);
    ASSIGN_OR_RETURN(const git::Entry entry, repository.EntryAt(tip, name));
    if (!text.ok() || entry.mode == git::kModeSymlink || git::HashBlob(*text) == entry.id ||
        git::Git(root).Run({"hash-object", "--", name}).value_or("?") == entry.id) {
      continue;
    }
    run.add_warnings(absl::StrCat(name, " is not committed to ", run.settings().branch(),
                                  " as it is now, and agents see only committed files"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Run> Preflight(Project& project, const ProjectView& view,
                                  const v1::StartRunRequest& request, NeedsAgent needs_agent) {
  const Config& config = view.config;
  const std::string& root = project.layout().root;
  Strings problems = config.problems;
  problems.MergeFrom(config.run_problems);
  if (!problems.empty()) return absl::InvalidArgumentError(absl::StrJoin(problems, "\n"));
  if (request.workers() < 0 || request.workers() > kMostSlots) {
    return absl::InvalidArgumentError(absl::StrCat("workers must be from 0 to ", kMostSlots));
  }
  RETURN_IF_ERROR(view.tip.status());
  if (view.branch.empty()) {
    return absl::FailedPreconditionError(
        "HEAD is detached, so there is no branch to land on; check one out, or set run.branch");
  }
  if (!project.layout().IsProject()) {
    return absl::FailedPreconditionError(
        "this folder has no backlog; run `platy init`, then `platy add \"What to do\"`");
  }

  v1::Run run;
  run.set_attached(request.attached());
  run.set_wait(request.wait());
  run.set_home(project.home());
  v1::RunSettings& settings = *run.mutable_settings() = config.run;
  settings.set_branch(view.branch);
  if (request.has_workers()) settings.set_workers(request.workers());
  if (request.environment().empty() && !request.attached()) settings.set_workers(0);
  if (settings.verifiers() == 0) {
    settings.set_verifiers(settings.workers() > 0 ? settings.workers()
                                                  : std::max(config.run.workers(), 4));
  }
  Environment env = EnvironmentFrom(request.environment());
  RETURN_IF_ERROR(SetIdentities(git::Git(root, env), run));
  if (needs_agent == NeedsAgent::kYes) {
    // Only the caller's own worker has the caller's PATH.
    absl::StatusOr<v1::Agent> agent =
        ChooseAgent(config, request.agent(), root, settings.workers() > 0 ? &env["PATH"] : nullptr);
    if (request.dry_run() && absl::IsFailedPrecondition(agent.status())) {
      run.add_warnings("a real run would be refused: " + MessageOf(agent.status()));
      agent = ChooseAgent(config, request.agent(), root, nullptr);
    }
    ASSIGN_OR_RETURN(*settings.mutable_agent(), std::move(agent));
    RETURN_IF_ERROR(CheckAgent(request.model(), run));
  }
  if (settings.workers() > 0 && !request.dry_run()) RETURN_IF_ERROR(CheckSandbox(env, run));
  RETURN_IF_ERROR(MeetRemote(project, needs_agent, run));
  RETURN_IF_ERROR(MeetForge(project, config, env, run));
  RETURN_IF_ERROR(project.WithRepository([&](const git::Repository& repository) {
    RETURN_IF_ERROR(RefusePartialClone(repository));
    return CheckFiles(repository, root, *view.tip, run);
  }));
  const std::vector<std::string>& warnings = view.backlog->warnings();
  for (size_t i = 0; i < std::min(warnings.size(), kMostBacklogWarnings); ++i)
    run.add_warnings(warnings[i]);
  return run;
}

absl::Status RequireVerification(const std::string& root, bool no_verify, v1::Run& run) {
  if (no_verify) {
    run.mutable_settings()->clear_verify();
    run.add_warnings("work will land WITHOUT VERIFICATION, as was asked");
  }
  if (no_verify || !run.settings().verify().empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("run.verify has no commands, so nothing would check the work; add your test "
                   "command to platy.yaml, such as `verify: [",
                   Or(GuessTestCommand(root, /*with_setup=*/false), "make check"),
                   "]` under `run:`. To land without, use --no-verify (no_verify over MCP)"));
}

absl::Status PrepareBacklogRun(Project& project, const ProjectView& view,
                               const v1::StartRunRequest& request, v1::Run& run) {
  const v1::RunSettings& settings = run.settings();
  Environment env = EnvironmentFrom(request.environment());
  const bool looks = settings.workers() > 0 && !request.dry_run();
  const auto check = [&](const char* key, const std::string& name) -> absl::Status {
    RETURN_IF_ERROR(InContext(
        key, ChooseAgent(view.config, name, project.layout().root, looks ? &env["PATH"] : nullptr)
                 .status()));
    const std::string objection = ObjectionTo(settings, name);
    return objection.empty() ? absl::OkStatus()
                             : absl::InvalidArgumentError(absl::StrCat(key, ": ", objection));
  };
  if (!settings.reviewer().empty()) RETURN_IF_ERROR(check("run.reviewer", settings.reviewer()));
  for (const std::string& name : settings.escalate()) RETURN_IF_ERROR(check("run.escalate", name));
  CatchUpWithForge(project, env, run);
  return project.WithRepository([&](const git::Repository& repository) {
    run.set_checkout_branch(CleanUtf8(repository.CurrentBranch().value_or("")));
    ASSIGN_OR_RETURN(*run.mutable_base_commit(),
                     LandingTip(repository, settings.remote(), settings.branch()));
    return absl::OkStatus();
  });
}

}  // namespace platy
