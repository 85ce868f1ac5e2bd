#include "cli/background.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/git/command.h"
#include "common/process/linux.h"

namespace platy::cli {
namespace {

constexpr off_t kServiceLogBytes = 1 << 20;

}  // namespace

absl::Status StartInBackground(const Layout& layout, std::vector<std::string> arguments,
                               Streams streams, std::function<void()> on_exit) {
  struct stat info {};
  const bool full =
      stat(layout.service_log().c_str(), &info) == 0 && info.st_size > kServiceLogBytes;
  ASSIGN_OR_RETURN(const Fd log, OpenFile(layout.service_log(),
                                          O_WRONLY | O_CREAT | O_APPEND | (full ? O_TRUNC : 0)));
  streams.err = log.get();
  arguments.insert(arguments.begin(), {OwnProgram(), "--root", layout.root});
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn({.argv = std::move(arguments), .dir = "/", .new_session = true}, streams));
  std::thread([pid, on_exit = std::move(on_exit)] {
    WaitForExit(pid);
    if (on_exit) on_exit();
  }).detach();
  return absl::OkStatus();
}

std::string EncodeStartReport(const absl::Status& status) {
  return absl::StrCat(status.raw_code(), " ", status.message());
}

absl::Status DecodeStartReport(const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits(' ', 1));
  if (int code = 0; absl::SimpleAtoi(parts.first, &code)) {
    return {static_cast<absl::StatusCode>(code), parts.second};
  }
  return absl::InternalError("the coordinator died as it started; see .platy/platy.log");
}

v1::Caller DescribeCaller(const Layout& layout) {
  const git::Git git(layout.root);
  v1::Caller caller;
  *caller.mutable_author() = git.IdentityOf("AUTHOR").value_or(v1::Identity());
  *caller.mutable_committer() = git.IdentityOf("COMMITTER").value_or(v1::Identity());
  caller.set_path(GetEnv("PATH"));
  return caller;
}

bool NeedsLocalWorker(const v1::StartRunResponse& started) {
  return started.has_run_id() && started.workers() > 0;
}

std::vector<std::string> WorkerArguments(const v1::StartRunResponse& started) {
  return {"worker",
          "--run",
          started.run_id(),
          "--slots",
          absl::StrCat(started.workers()),
          "--verify-slots",
          absl::StrCat(started.verifiers())};
}

}  // namespace platy::cli
