#include "coordinator/landing/remote.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/large_files.h"
#include "common/git/repository.h"
#include "re2/re2.h"

namespace platy {
namespace {

constexpr absl::Duration kHangUpCheck = absl::Milliseconds(100);

// How servers and git word a lack of rights.
constexpr LazyRE2 kRefusal = {
    R"((?i)permission|denied|not allowed|forbidden|unauthorized|authentication|read.only|error: 40[134]|could not read Username|does not appear to be a git)"};

// One talk at a time, or a slow fetch could put an older tip in the place of one that has been
// pushed since.
class Turn {
 public:
  Turn(absl::Time deadline, const Latch& hang_up) {
    absl::MutexLock lock(&mutex);
    while (!is_free && !hang_up.raised() && absl::Now() < deadline) {
      mutex.AwaitWithTimeout(absl::Condition(&is_free), kHangUpCheck);
    }
    taken_ = std::exchange(is_free, false);
  }
  Turn(const Turn&) = delete;
  ~Turn() {
    absl::MutexLock lock(&mutex);
    is_free |= taken_;
  }

  absl::Status status() const {
    return taken_ ? absl::OkStatus()
                  : absl::UnavailableError("an earlier fetch or push still hangs");
  }

 private:
  ABSL_CONST_INIT static inline absl::Mutex mutex{absl::kConstInit};
  static inline bool is_free = true;
  bool taken_ = false;
};

}  // namespace

RemoteBranch::RemoteBranch(Project& project, std::string remote, std::string branch)
    : git_(git::Git(project.layout().root)
               .With("LC_ALL", "C")
               .With("GIT_HTTP_LOW_SPEED_LIMIT", "1")
               .With("GIT_HTTP_LOW_SPEED_TIME", "60")),
      hang_up_(project.hang_up()),
      remote_(std::move(remote)),
      branch_(std::move(branch)) {}

absl::Status RemoteBranch::CheckConfigured() const {
  if (git_.Do({"remote", "get-url", "--", remote_}).ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "run.remote names ", remote_,
      ", which this clone does not have; add it with `git remote add ", remote_, " URL`"));
}

absl::StatusOr<std::string> RemoteBranch::Fetch(absl::Duration patience) const {
  const absl::Time deadline = absl::Now() + patience;
  const Turn turn(deadline, hang_up_);
  const std::string ref = git::RemoteRef(branch_);
  const auto fetch = [&] {
    RETURN_IF_ERROR(turn.status());
    return Talk({"-c", "core.fsync=objects,pack-metadata", "fetch", "--quiet", "--no-tags",
                 "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules",
                 "--refmap=", "--", remote_, absl::StrCat("+refs/heads/", branch_, ":", ref)},
                deadline);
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
  const Turn turn(absl::Now() + kLongestTalk, hang_up_);
  RETURN_IF_ERROR(turn.status());
  // The pre-push hook would do this, but no hook runs.
  ASSIGN_OR_RETURN(const git::LargeFileStore large_files, git::LargeFileStore::Of(git_));
  if (!large_files.empty())
    RETURN_IF_ERROR(Talk({"lfs", "push", "--", remote_, to}, absl::Now() + kLongestTalk));
  const std::string head = "refs/heads/" + branch_;
  std::string report;
  const auto collect = [&](absl::string_view text) {
    absl::StrAppend(&report, text);
    return true;
  };
  const absl::Status pushed =
      Talk({"push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no",
            absl::StrCat("--force-with-lease=", head, ":", from), "--", remote_,
            absl::StrCat(to, ":", head)},
           absl::Now() + kLongestTalk, {.on_output = collect});
  if (pushed.ok()) return git_.Do({"update-ref", git::RemoteRef(branch_), to});
  // A refused ref has the line "!<tab>from:to<tab>why".
  std::string why;
  for (const absl::string_view line : absl::StrSplit(report, '\n')) {
    if (absl::StartsWith(line, "!\t")) why = OneLine(line.substr(line.rfind('\t') + 1)) + "; ";
  }
  const std::string message = absl::StrCat(why, pushed.message());
  const bool was_refused = !why.empty() || RE2::PartialMatch(message, *kRefusal);
  return was_refused ? absl::AbortedError(message) : absl::UnavailableError(message);
}

absl::Status RemoteBranch::Talk(const std::vector<std::string>& arguments, absl::Time deadline,
                                Plumbing plumbing) const {
  const absl::Status hung_up = absl::UnavailableError("the coordinator is stopping");
  if (hang_up_.raised()) return hung_up;
  plumbing.cancel_fd = hang_up_.fd();
  const absl::Status status = git_.Within(std::max(deadline - absl::Now(), absl::Seconds(1)))
                                  .Run(arguments, std::move(plumbing))
                                  .status();
  return !status.ok() && hang_up_.raised() ? hung_up : status;
}

// Only the coordinator writes this ref, so a lock on it is from one that was killed.
void RemoteBranch::RemoveStaleLock() const {
  const auto path = git_.Run(
      {"rev-parse", "--path-format=absolute", "--git-path", git::RemoteRef(branch_) + ".lock"});
  if (path.ok()) unlink(path->c_str());
}

}  // namespace platy
