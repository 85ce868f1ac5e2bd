#include "coordinator/landing/remote.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/large_files.h"
#include "common/git/repository.h"

namespace platy {
namespace {

// A connection that hangs must not hold up the merge queue for ever.
constexpr char kLongestTalk[] = "600";

// Or a slow fetch could put an older tip in the place of one that has been pushed since.
ABSL_CONST_INIT absl::Mutex one_at_a_time(absl::kConstInit);

}  // namespace

RemoteBranch::RemoteBranch(const std::string& root, std::string remote, std::string branch)
    : git_(git::Git(root)
               .With("LC_ALL", "C")
               .With("GIT_HTTP_LOW_SPEED_LIMIT", "1")
               .With("GIT_HTTP_LOW_SPEED_TIME", "60")
               .Under({"timeout", "--kill-after=5", kLongestTalk})),
      remote_(std::move(remote)),
      branch_(std::move(branch)) {}

absl::Status RemoteBranch::CheckConfigured() const {
  if (git_.Do({"remote", "get-url", "--", remote_}).ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "run.remote names ", remote_,
      ", which this clone does not have; add it with `git remote add ", remote_, " URL`"));
}

absl::StatusOr<std::string> RemoteBranch::Fetch() const {
  absl::MutexLock lock(&one_at_a_time);
  const std::string ref = git::RemoteRef(branch_);
  const auto fetch = [&] {
    return git_.Do({"-c", "core.fsync=objects,pack-metadata", "fetch", "--quiet", "--no-tags",
                    "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules",
                    "--refmap=", "--", remote_, absl::StrCat("+refs/heads/", branch_, ":", ref)});
  };
  absl::Status fetched = fetch();
  if (absl::StrContains(fetched.message(), ".lock")) {
    RemoveStaleLock();
    fetched = fetch();
  }
  if (fetched.ok()) return git_.Run({"rev-parse", "--verify", ref});
  if (!absl::StrContains(fetched.message(), "couldn't find remote ref")) {
    return absl::UnavailableError(
        absl::StrCat("the remote ", remote_, " cannot be read: ", fetched.message()));
  }
  RETURN_IF_ERROR(git_.Do({"update-ref", "-d", ref}));
  return "";
}

absl::Status RemoteBranch::Push(const std::string& from, const std::string& to) const {
  absl::MutexLock lock(&one_at_a_time);
  // The pre-push hook would do this, but no hook runs.
  ASSIGN_OR_RETURN(const git::LargeFileStore large_files, git::LargeFileStore::Of(git_));
  if (!large_files.empty()) RETURN_IF_ERROR(git_.Do({"lfs", "push", "--", remote_, to}));
  const std::string head = "refs/heads/" + branch_;
  std::string report;
  const auto collect = [&](absl::string_view text) {
    absl::StrAppend(&report, text);
    return true;
  };
  const absl::Status pushed =
      git_.Run({"push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no",
                absl::StrCat("--force-with-lease=", head, ":", from), "--", remote_,
                absl::StrCat(to, ":", head)},
               {.on_output = collect})
          .status();
  if (pushed.ok()) return git_.Do({"update-ref", git::RemoteRef(branch_), to});
  // A refused ref has the line "!<tab>from:to<tab>why".
  std::string why;
  for (const absl::string_view line : absl::StrSplit(report, '\n')) {
    if (absl::StartsWith(line, "!\t")) why = OneLine(line.substr(line.rfind('\t') + 1)) + "; ";
  }
  return absl::AbortedError(absl::StrCat(why, pushed.message()));
}

// Only the coordinator writes this ref, so a lock on it is from one that was killed.
void RemoteBranch::RemoveStaleLock() const {
  const auto path = git_.Run(
      {"rev-parse", "--path-format=absolute", "--git-path", git::RemoteRef(branch_) + ".lock"});
  if (path.ok()) unlink(path->c_str());
}

}  // namespace platy
