#include "coordinator/code_checks/validator.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/code_checks/own_files.h"
#include "coordinator/code_checks/trial.h"
#include "coordinator/code_checks/truncation.h"

namespace platy::code_checks {
namespace {

// Change::before or Change::after.
using Side = std::optional<std::string> Change::*;

// Puts one side of the changes into a shadow, and runs checks on it.
struct Stage {
  Project& project;
  std::vector<Change>& changes;
  const Check& own_check;
  // Null if only Platy's own files are checked.
  std::shared_ptr<Shadow> shadow;
  CompileFlags& compile_flags;
  const Environment environment;
  const Latch& stop;

  absl::Status Show(Side side) const {
    if (shadow == nullptr) return absl::OkStatus();
    RETURN_IF_ERROR(InContext("the project cannot be copied", shadow->Sync()));
    for (Change& change : changes) {
      if (change.path.empty()) continue;
      if (shadow->IsBehindLink(change.path)) {
        Decline(change.verdict, Verdict::REASON_IGNORED,
                "The file is in a large folder that git ignores, so it was not checked.");
      } else if (const absl::Status put = shadow->Put(change.path, change.*side); !put.ok()) {
        Decline(change.verdict, Verdict::REASON_INTERNAL_ERROR, put.message());
      } else {
        continue;
      }
      change.path.clear();
    }
    return absl::OkStatus();
  }

  void Perform(std::vector<Run*> runs, Side side) const {
    std::map<std::string, const std::string*> buffers, own_files;
    for (const Change& change : changes) {
      const std::string* content = change.*side ? &*(change.*side) : nullptr;
      if (content != nullptr) buffers[change.path] = content;
      if (own_check.Takes(change.path)) own_files[change.path] = content;
    }
    for (Run* run : runs) {
      if (run->check == &own_check) run->report = CheckOwnFiles(project, own_files);
    }
    std::erase_if(runs, [&](const Run* run) { return run->check == &own_check; });
    if (!runs.empty())
      RunAll({*shadow, compile_flags, environment, stop, std::move(buffers)}, runs);
  }
};

absl::Status Try(const Stage& stage, const std::vector<Check>& checks, bool with_impact) {
  Trial trial(stage.changes, checks, with_impact);
  RETURN_IF_ERROR(stage.Show(&Change::after));
  if (stage.shadow != nullptr)
    trial.FindDependants(stage.shadow->mentions(), stage.shadow->source());
  stage.Perform(trial.PlanRuns(), &Change::after);
  const std::vector<Run*> baselines = trial.PlanBaselines();
  if (!baselines.empty()) {
    RETURN_IF_ERROR(stage.Show(&Change::before));
    stage.Perform(baselines, &Change::before);
  }
  trial.Judge();
  return absl::OkStatus();
}

// While the checks cannot be read, nobody knows which files they are for.
void BlameConfiguration(const Strings& problems, std::vector<Change>& changes) {
  for (Change& change : changes) {
    if (change.verdict.not_applicable_reason() != Verdict::REASON_UNSUPPORTED_TYPE) continue;
    Decline(change.verdict, Verdict::REASON_INTERNAL_ERROR,
            "Correct the configuration: " + absl::StrJoin(problems, "; "),
            Verdict::CAUSE_INVALID_CONFIGURATION);
  }
}

v1::ValidateCodeResponse Respond(const v1::ValidateCodeRequest& request, Changeset set) {
  std::vector<Verdict*> verdicts;
  for (Change& change : set.changes) verdicts.push_back(&change.verdict);
  Truncate(verdicts);
  v1::ValidateCodeResponse response;
  Verdict& whole = *response.mutable_verdict();
  if (!request.has_files()) whole = *verdicts[0];
  if (!set.refusal.empty()) whole.set_next_step(set.refusal);
  for (int i = 0; i < request.files().list_size(); ++i) {
    auto& file = *response.add_files();
    file.set_file_path(request.files().list(i).file_path());
    *file.mutable_result() = std::move(*verdicts[i]);
    if (file.result().must_fix_before_write()) whole.set_must_fix_before_write(true);
  }
  return response;
}

}  // namespace

absl::StatusOr<v1::ValidateCodeResponse> Validator::Validate(const v1::ValidateCodeRequest& request,
                                                             const std::string& source,
                                                             const Latch& stop) {
  ASSIGN_OR_RETURN(const std::vector<v1::CodeBuffer> buffers, BuffersOf(request));
  if (buffers.empty()) {
    v1::ValidateCodeResponse response;
    Decline(*response.mutable_verdict(), Verdict::REASON_INTERNAL_ERROR,
            "Send either file_path with content, or files.", Verdict::CAUSE_INVALID_REQUEST);
    return response;
  }
  const absl::StatusOr<std::string> yaml =
      ReadFile(project_.layout().config(), kMaxProjectFileBytes);
  CheckConfig config = ParseChecks(yaml.value_or(""), source);
  if (!yaml.ok() && !absl::IsNotFound(yaml.status())) config.problems.Add(MessageOf(yaml.status()));
  if (!config.problems.empty()) config.checks.clear();
  std::vector<Check>& checks = config.checks;
  const Check& own_check = checks.emplace_back(OwnCheck(ParseConfig(yaml.value_or(""))));

  Changeset set = Admit(buffers, source, checks);
  if (!config.problems.empty()) BlameConfiguration(config.problems, set.changes);
  Stage stage = {project_, set.changes,    own_check,
                 nullptr,  compile_flags_, EnvironmentFrom(request.environment()),
                 stop};
  const auto needs_shadow = [&](const Change& change) {
    return !change.declined() && absl::c_any_of(checks, [&](const Check& check) {
      return &check != &own_check && check.Takes(change.path);
    });
  };
  if (absl::c_any_of(set.changes, needs_shadow)) {
    ASSIGN_OR_RETURN(stage.shadow, shadows_.Borrow(source, stop));
  }
  if (const absl::Status tried = Try(stage, checks, !request.no_impact()); !tried.ok()) {
    for (Change& change : set.changes) {
      if (!change.declined())
        Decline(change.verdict, Verdict::REASON_INTERNAL_ERROR, tried.message());
    }
  }
  return Respond(request, std::move(set));
}

}  // namespace platy::code_checks
