#include "coordinator/readiness/forge_checks.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/forge/access.h"
#include "coordinator/forge/merges.h"
#include "coordinator/readiness/setup_checks.h"

namespace platy {
namespace {

// A person waits for these answers.
constexpr absl::Duration kPatience = absl::Seconds(15);

std::string NameOf(const v1::ForgeSettings& settings) {
  return absl::StrCat(settings.url(), "/", settings.repository());
}

absl::StatusOr<forge::BranchRules> RulesOf(Project& project, const v1::ForgeSettings& settings,
                                           const Environment& env, const std::string& branch) {
  ASSIGN_OR_RETURN(const auto forge, forge::Connect(project, settings, env, kPatience));
  absl::StatusOr<forge::BranchRules> rules = forge->RulesOf(branch);
  if (!absl::IsNotFound(rules.status())) return rules;
  return absl::NotFoundError(absl::StrCat("the token cannot see ", NameOf(settings),
                                          " with a branch ", branch, " (", rules.status().message(),
                                          "); check its scopes and forge.repository"));
}

std::string CannotPush(const v1::ForgeSettings& settings) {
  return absl::StrCat("the token may not write to ", NameOf(settings),
                      ", so it can open no pull request; give its user write access");
}

std::string Describe(const std::string& branch, const forge::BranchRules& rules) {
  std::vector<std::string> needs;
  if (!rules.required_checks.empty())
    needs.push_back("the checks " + OneLine(ListSome(rules.required_checks)));
  if (rules.required_approvals > 0) needs.push_back(Count(rules.required_approvals, "approval"));
  if (rules.has_merge_queue) needs.emplace_back("the merge queue");
  return absl::StrCat(branch, rules.is_protected ? " is protected" : " is not protected",
                      needs.empty() ? "" : ", and needs ", absl::StrJoin(needs, " and "));
}

void CheckRules(const ProjectView& view, const v1::ForgeSettings& settings,
                const forge::BranchRules& rules, v1::Doctor& doctor) {
  constexpr char kName[] = "forge_branch";
  const std::string standing = Describe(view.branch, rules);
  if (!view.config.pull_requests && rules.is_protected) {
    return AddCheck(doctor, kName, kWarn, standing + ", so a push to it may be refused",
                    "Set `land: pull_request` under `run:` in platy.yaml.");
  }
  AddCheck(doctor, kName, kPass, standing);
  if (view.config.pull_requests && settings.auto_merge() && !rules.guards_base &&
      !rules.has_merge_queue) {
    AddCheck(doctor, kName, kWarn,
             "as far as the token can see, nothing keeps a merge from meeting a push to " +
                 view.branch + " at the last moment; Platy then verifies the result afterwards",
             "Allow fast-forward merges, or require branches to be up to date.");
  }
}

}  // namespace

absl::Status MeetForge(Project& project, const Config& config, const Environment& env,
                       v1::Run& run) {
  run.set_commit_subject(config.commit_subject);
  run.set_pull_requests(config.pull_requests);
  const bool needs_forge = config.pull_requests || config.forge.report();
  if (!needs_forge && run.settings().remote().empty()) return absl::OkStatus();
  const absl::StatusOr<v1::ForgeSettings> settings = forge::ForgeOf(project.layout().root, config);
  if (settings.ok()) *run.mutable_forge() = *settings;
  if (!needs_forge) return absl::OkStatus();
  RETURN_IF_ERROR(settings.status());

  const std::string& branch = run.settings().branch();
  const absl::StatusOr<forge::BranchRules> rules = RulesOf(project, *settings, env, branch);
  if (absl::IsUnavailable(rules.status())) {
    run.add_warnings(absl::StrCat(rules.status().message(), "; the work waits for it"));
  } else if (!rules.ok() && (config.pull_requests || !absl::IsNotFound(rules.status()))) {
    return absl::FailedPreconditionError(rules.status().message());
  } else if (config.pull_requests && !rules->can_push) {
    return absl::FailedPreconditionError(CannotPush(*settings));
  }
  return absl::OkStatus();
}

void CatchUpWithForge(Project& project, const Environment& env, v1::Run& run) {
  if (!run.pull_requests()) return;
  const auto forge = forge::Connect(project, run.forge(), env, kPatience);
  const absl::Status status =
      forge.ok() ? forge::RememberRecentMerges(project, **forge, run.settings()) : forge.status();
  if (!status.ok())
    run.add_warnings("the merged pull requests could not be read: " + MessageOf(status));
}

void CheckForge(Project& project, const ProjectView& view, const Environment& env,
                v1::Doctor& doctor) {
  if (!view.config.pull_requests && view.config.forge.ByteSizeLong() == 0) return;
  const std::string& root = project.layout().root;
  const absl::StatusOr<v1::ForgeSettings> settings = forge::ForgeOf(root, view.config);
  if (!settings.ok()) return AddCheck(doctor, "forge", kFail, MessageOf(settings.status()));
  const absl::StatusOr<forge::Token> token = forge::FindToken(*settings, root, env);
  if (!token.ok()) return AddCheck(doctor, "forge_token", kFail, MessageOf(token.status()));
  const absl::StatusOr<forge::BranchRules> rules = RulesOf(project, *settings, env, view.branch);
  if (!rules.ok()) {
    return AddCheck(
        doctor, "forge_token", kFail,
        absl::StrCat("with the token from ", token->source, ": ", rules.status().message()));
  }
  AddCheck(doctor, "forge_token", kPass,
           absl::StrCat("the token from ", token->source, " opens ", NameOf(*settings)));
  const http::Url url = http::Url::Parse(settings->url()).value_or(http::Url());
  if (!url.is_secure && url.host != "localhost" && !absl::StartsWith(url.host, "127.")) {
    AddCheck(doctor, "forge_token", kWarn, "the token travels without TLS",
             "Use an https address in forge.url.");
  }
  if (rules->can_push) {
    AddCheck(doctor, "forge_rights", kPass, "its user may write to the repository");
  } else {
    AddCheck(doctor, "forge_rights", view.config.pull_requests ? kFail : kWarn,
             CannotPush(*settings));
  }
  CheckRules(view, *settings, *rules, doctor);
}

}  // namespace platy
