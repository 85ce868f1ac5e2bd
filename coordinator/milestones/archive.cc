// An archive is built in a hidden folder, together with the next STATUS.md and task list. Renaming
// that folder decides the matter; whoever has the turn next can put those two files in place.
#include "coordinator/milestones/archive.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "coordinator/milestones/templates.h"

namespace platy::milestones {
namespace {

constexpr char kUnfinished[] = ".unfinished";
constexpr char kNext[] = "/.next/";

std::string ArchiveIn(const std::string& root) { return absl::StrCat(root, "/", kArchiveDir, "/"); }

absl::Status PutNextInPlace(const std::string& root, const std::string& folder) {
  for (const char* path : {kTasksFile, kStatusFile}) {
    const absl::StatusOr<std::string> next = ReadFile(folder + kNext + BaseName(path));
    const absl::StatusOr<std::string> old = ReadFile(folder + "/" + BaseName(path));
    if (!next.ok() || !old.ok()) continue;
    // A file that differs is in place already, or has been edited since.
    const absl::Status replaced = ReplaceIfUnchanged(absl::StrCat(root, "/", path), *old, *next);
    if (!absl::IsAborted(replaced) && !absl::IsNotFound(replaced)) RETURN_IF_ERROR(replaced);
  }
  return RemoveTree(folder + kNext);
}

// A finished task goes with all its lines. Of another, only the criteria that are done go.
std::string WithoutFinished(Document tasks, const Board& board) {
  std::vector<std::string>& lines = tasks.lines();
  std::vector<bool> dropped(lines.size());
  const auto drop = [&](const Box& box) {
    std::fill(dropped.begin() + box.line, dropped.begin() + box.end, true);
  };
  for (const Task& task : board.tasks) {
    if (task.finished()) drop(task.entry.box);
    int next_open_line = INT_MAX;
    for (auto criterion = task.criteria.rbegin(); criterion != task.criteria.rend(); ++criterion) {
      if (!criterion->done()) next_open_line = criterion->box.line;
      if (criterion->box.end <= next_open_line) drop(criterion->box);
    }
  }
  const auto is_blank = [](const std::string& line) {
    return absl::StripAsciiWhitespace(line).empty();
  };
  std::vector<std::string> kept;
  for (size_t i = 0; i < lines.size(); ++i) {
    const bool doubles_gap =
        !kept.empty() && dropped[i - 1] && is_blank(lines[i]) && is_blank(kept.back());
    if (!dropped[i] && !doubles_gap) kept.push_back(std::move(lines[i]));
  }
  lines = std::move(kept);
  return tasks.Encode();
}

absl::StatusOr<std::string> Reset(const Document& status) {
  Document next = status;
  next.Set("current_phase", "Next Milestone Planning");
  next.Set("current_gate", PlanningFiles().front().gate);
  next.Set("status", "Not Started");
  if (status.Values({}).ok() && !next.Values({}).ok()) {
    return absl::FailedPreconditionError(
        "the front matter of STATUS.md must have one `key: value` a line");
  }
  return next.Encode();
}

}  // namespace

absl::StatusOr<Fd> TakeTurn(const std::string& root) {
  ASSIGN_OR_RETURN(Fd turn, OpenFile(root, O_RDONLY | O_DIRECTORY));
  // Where folders cannot be locked, the coordinator's own turns have to do.
  while (flock(turn.get(), LOCK_EX) != 0 && errno == EINTR) continue;
  for (const std::string& name : ListDir(ArchiveIn(root))) {
    const std::string folder = ArchiveIn(root) + name;
    if (name == kUnfinished) RETURN_IF_ERROR(RemoveTree(folder));
    if (IsDir(folder + kNext)) RETURN_IF_ERROR(PutNextInPlace(root, folder));
  }
  return turn;
}

absl::StatusOr<std::string> Archive(const std::string& root, const Document& tasks,
                                    const Backlog& backlog, absl::Time now) {
  ASSIGN_OR_RETURN(const Document status, Document::Load(root, kStatusFile));
  ASSIGN_OR_RETURN(const std::string next_status, Reset(status));
  const std::string staged = ArchiveIn(root) + kUnfinished;
  const absl::Cleanup remove = [&] { RemoveTree(staged).IgnoreError(); };
  std::map<std::string, std::string> files = {
      {"/" + BaseName(kTasksFile), tasks.bytes()},
      {"/" + BaseName(kStatusFile), status.bytes()},
      {kNext + BaseName(kTasksFile), WithoutFinished(tasks, ReadBoard(tasks, backlog))},
      {kNext + BaseName(kStatusFile), next_status}};
  for (const PlanningFile& file : PlanningFiles()) {
    const std::string path = absl::StrCat(root, "/", file.path);
    if (!Exists(path)) continue;
    ASSIGN_OR_RETURN(files["/" + BaseName(path)], ReadFile(path));
  }
  for (const auto& [name, bytes] : files) RETURN_IF_ERROR(CreateFile(staged + name, bytes));

  const std::string stamp = absl::FormatTime("%Y-%m-%d_%H-%M-%S", now, absl::LocalTimeZone());
  std::string name = stamp;
  for (int n = 2; Exists(ArchiveIn(root) + name); ++n) name = absl::StrCat(stamp, "_", n);
  const std::string folder = ArchiveIn(root) + name;
  ASSIGN_OR_RETURN(const Fd archive, OpenFile(ArchiveIn(root), O_RDONLY | O_DIRECTORY));
  if (rename(staged.c_str(), folder.c_str()) != 0 || fsync(archive.get()) != 0)
    return FileError("create", folder);
  RETURN_IF_ERROR(InContext("the archive is made, and the next call will reset the files",
                            PutNextInPlace(root, folder)));
  return absl::StrCat(kArchiveDir, "/", name);
}

std::set<std::string> ArchivedTaskIds(const std::string& root, const Backlog& backlog) {
  std::set<std::string> ids;
  for (const std::string& name : ListDir(ArchiveIn(root))) {
    const absl::StatusOr<Document> tasks =
        Document::Load(ArchiveIn(root) + name, BaseName(kTasksFile));
    if (!tasks.ok()) continue;
    for (const Task& task : ReadBoard(*tasks, backlog).tasks) ids.insert(task.id);
  }
  return ids;
}

}  // namespace platy::milestones
