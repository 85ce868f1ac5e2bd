#include "coordinator/readiness/remote_check.h"

#include "common/base/status.h"
#include "common/git/command.h"
#include "coordinator/backlog/trailers.h"
#include "coordinator/landing/remote.h"

namespace platy {
namespace {

// Their items would count as closed while agents start without their work, and then be worked
// again.
absl::Status RefuseUnpushedLandings(const git::Repository& repository, const std::string& local,
                                    const std::string& remote_tip,
                                    const v1::RunSettings& settings) {
  std::string found;
  RETURN_IF_ERROR(
      repository.Walk(local, remote_tip, [&](const std::string& id, const char* message) {
        const v1::MarkedCommit marks = ReadMarks(message);
        if ((!marks.closes().empty() || !marks.tasks().empty()) && found.empty() &&
            !repository.Contains(remote_tip, id)) {
          found = id;
        }
      }));
  if (found.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      settings.branch(), " has landed work that is not on ", settings.remote(), ", such as ",
      git::Abbreviate(found),
      ", and agents would start without it; `git pull --rebase` and `git push` first"));
}

}  // namespace

absl::Status MeetRemote(Project& project, NeedsAgent needs_agent, v1::Run& run) {
  const v1::RunSettings& settings = run.settings();
  if (settings.remote().empty()) {
    if (!project.home().empty()) {
      run.add_warnings("without run.remote, no standby can take this run over");
    }
    return project.WithRepository([&](git::Repository& repository) {
      return repository.RemoveRef(git::RemoteRef(settings.branch()));
    });
  }
  const RemoteBranch remote(project, settings.remote(), settings.branch());
  RETURN_IF_ERROR(remote.CheckConfigured());
  const absl::StatusOr<std::string> tip = remote.Fetch();
  if (!tip.ok()) return absl::FailedPreconditionError(tip.status().message());
  return project.WithRepository([&](git::Repository& repository) {
    const absl::StatusOr<std::string> local = repository.LocalTip(settings.branch());
    if (tip->empty()) {
      run.add_warnings(absl::StrCat(settings.remote(), " has no branch ", settings.branch(),
                                    "; the first landing pushes all of yours"));
    } else if (local.ok() && !repository.Contains(*tip, *local)) {
      if (needs_agent == NeedsAgent::kYes) {
        RETURN_IF_ERROR(RefuseUnpushedLandings(repository, *local, *tip, settings));
      }
      run.add_warnings(absl::StrCat(settings.branch(), " has commits that are not on ",
                                    settings.remote(), "; agents do not see them, and Platy does ",
                                    "not push them. `git pull --rebase` and `git push` do"));
    }
    return absl::OkStatus();
  });
}

}  // namespace platy
