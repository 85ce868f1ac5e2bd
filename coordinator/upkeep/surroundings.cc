#include "coordinator/upkeep/surroundings.h"

#include <filesystem>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "coordinator/backlog/commit_hook.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/readiness/forge_checks.h"
#include "coordinator/readiness/preflight.h"
#include "coordinator/readiness/setup_checks.h"

namespace platy::upkeep {
namespace {

constexpr uintmax_t kLeastFreeBytes = 1 << 20;
constexpr uintmax_t kComfortableFreeBytes = 500 << 20;

void CheckRun(Project& project, const ProjectView& view, const Environment& env,
              v1::Doctor& doctor) {
  constexpr char kName[] = "run_readiness";
  if (!FindProgram("git", env.count("PATH") != 0 ? env.at("PATH") : "")) {
    return AddCheck(doctor, kName, kFail, "`git` is not on PATH", "Install git.");
  }
  v1::StartRunRequest request;
  for (const auto& [name, value] : env) request.add_environment(absl::StrCat(name, "=", value));
  const absl::StatusOr<v1::Run> run = Preflight(project, view, request);
  if (!run.ok()) return AddCheck(doctor, kName, kFail, MessageOf(run.status()));
  AddCheck(doctor, kName, kPass,
           absl::StrCat("a run would land on ", view.branch, ", with the agent ",
                        run->settings().agent().name()));
  for (const std::string& warning : run->warnings()) AddCheck(doctor, kName, kWarn, warning);
}

void CheckCommitHook(const std::string& root, const v1::RunSettings& run, v1::Doctor& doctor) {
  constexpr char kName[] = "commit_hook";
  const std::optional<CommitHook> hook = FindCommitHook(root);
  if (!hook) return;
  const std::string commands = absl::StrJoin(run.verify(), "\n");
  const std::string copy_it =
      absl::StrCat("Copy ", hook->source, " to ", kHookCopy, ", and commit it.");
  if (!absl::StrContains(commands, hook->keyword)) {
    AddCheck(doctor, kName, kWarn,
             absl::StrCat("Platy runs no commit hooks, and run.verify does not run ", hook->source),
             absl::StrCat(hook->copy.empty() ? "" : copy_it + " ",
                          "Add to run.verify: ", YamlScalar(hook->command)));
  } else if (!hook->copy.empty() && absl::StrContains(commands, kHookCopy) &&
             ReadFile(absl::StrCat(root, "/", kHookCopy)).value_or("") != hook->copy) {
    AddCheck(doctor, kName, kWarn, absl::StrCat(kHookCopy, " differs from ", hook->source),
             copy_it);
  } else {
    AddCheck(doctor, kName, kPass, "run.verify runs " + hook->source);
  }
}

void CheckDisk(const Layout& layout, v1::Doctor& doctor) {
  std::error_code error;
  const uintmax_t free =
      std::filesystem::space(IsDir(layout.state_dir()) ? layout.state_dir() : layout.root, error)
          .available;
  if (error || free >= kComfortableFreeBytes) {
    return AddCheck(doctor, "disk_space", kPass, "the disk has room");
  }
  const bool full = free < kLeastFreeBytes;
  AddCheck(doctor, "disk_space", full ? kFail : kWarn,
           full ? "the disk is full" : absl::StrCat("the disk has only ", free >> 20, " MB free"),
           "Make room; .platy/logs/ can be deleted at any time, and `platy gc` removes more.");
}

}  // namespace

void CheckSurroundings(Project& project, const Environment& env, v1::Doctor& doctor) {
  const ProjectView view = project.View();
  const auto health = CheckSetup(project.layout().root, view, Reader::kPerson, doctor);
  // Otherwise a run would only say the same again.
  if (health.git_ok() && health.workflow_ok() && project.layout().IsProject()) {
    CheckForge(project, view, env, doctor);
    CheckRun(project, view, env, doctor);
    CheckCommitHook(project.layout().root, view.config.run, doctor);
  }
  CheckDisk(project.layout(), doctor);
}

}  // namespace platy::upkeep
