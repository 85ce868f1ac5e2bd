#include "common/process/background.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/process/linux.h"

namespace platy {
namespace {

constexpr off_t kServiceLogBytes = 1 << 20;

}  // namespace

absl::Status StartInBackground(const Layout& layout, Command command, Streams streams,
                               std::function<void()> on_exit) {
  struct stat info {};
  const bool full =
      stat(layout.service_log().c_str(), &info) == 0 && info.st_size > kServiceLogBytes;
  ASSIGN_OR_RETURN(const Fd log, OpenFile(layout.service_log(),
                                          O_WRONLY | O_CREAT | O_APPEND | (full ? O_TRUNC : 0)));
  streams.err = log.get();
  command.argv.insert(command.argv.begin(), {OwnProgram(), "--root", layout.root});
  command.dir = "/";
  command.new_session = true;
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(command, streams));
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

std::vector<std::string> WorkerArguments(const std::string& run_id, int slots, int verify_slots) {
  return {"worker",
          "--run",
          run_id,
          "--slots",
          absl::StrCat(slots),
          "--verify-slots",
          absl::StrCat(verify_slots)};
}

}  // namespace platy
