#include "coordinator/jobs/task_logs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/trailers.h"

namespace platy {
namespace {

constexpr off_t kFileBytes = 4 << 20;
constexpr char kEarlier[] = ".old";

std::string LogPath(const std::string& dir, const std::string& task_id) {
  return absl::StrCat(dir, "/", task_id, ".log");
}

}  // namespace

void AppendToLog(const std::string& dir, const std::string& task_id, absl::string_view text) {
  const std::string path = LogPath(dir, task_id);
  mkdir(dir.c_str(), 0777);
  if (struct stat info{}; stat(path.c_str(), &info) == 0 && info.st_size >= kFileBytes) {
    rename(path.c_str(), (path + kEarlier).c_str());
  }
  // A log is worth less than the work: a full disk is reported by whatever needs it next.
  const absl::StatusOr<Fd> file = OpenFile(path, O_WRONLY | O_CREAT | O_APPEND);
  if (file.ok()) WriteAll(file->get(), text).IgnoreError();
}

std::vector<std::string> TasksWithLogs(const std::string& dir, const std::string& id) {
  std::vector<std::string> tasks;
  for (const std::string& name : ListDir(dir)) {
    absl::string_view task = name;
    if (absl::ConsumeSuffix(&task, ".log") && (task == id || ItemOfTask(std::string(task)) == id)) {
      tasks.emplace_back(task);
    }
  }
  return tasks;
}

LogReader::LogReader(const std::string& dir, const std::string& task_id)
    : path_(LogPath(dir, task_id)), file_(OpenFile(path_ + kEarlier, O_RDONLY).value_or(Fd())) {}

std::string LogReader::Next() {
  // Whether the file has been replaced is settled first, so that none of its end is missed.
  struct stat current {
  }, opened{};
  const bool replaced = stat(path_.c_str(), &current) == 0 &&
                        (fstat(file_.get(), &opened) != 0 || opened.st_ino != current.st_ino);
  std::string piece;
  if (ReadSome(file_.get(), piece) <= 0 && replaced) {
    file_ = OpenFile(path_, O_RDONLY).value_or(Fd());
    ReadSome(file_.get(), piece);
  }
  return piece;
}

}  // namespace platy
