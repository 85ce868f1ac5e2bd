// Walks a worktree without git, to learn what has changed since a moment. A change is known by an
// entry's ctime, which no program can set. Paths are relative to the root, and links are not
// followed. The root's own .git is left out.
#ifndef PLATY_WORKER_AGENT_FOLDER_WALK_H_
#define PLATY_WORKER_AGENT_FOLDER_WALK_H_

#include <sys/stat.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace platy {

using PathTest = std::function<bool(const std::string& path)>;

// Accepts the paths that one of the patterns matches. `*` matches no slash, and a leading `**/`
// stands for any folders.
PathTest MatchingAny(std::vector<std::string> patterns);

absl::Time ChangeTimeOf(const struct stat& info);

// A moment on the clock of the folder's file system: what was written before the call is older,
// and what is written after it is not. It waits for that clock's next tick, a few milliseconds.
absl::StatusOr<absl::Time> MarkTime(const std::string& folder);

struct Visitor {
  // For a folder, returns whether to go into it.
  std::function<bool(const std::string& path, const struct stat& info)> enter;
  // After the entries of a folder that was gone into.
  std::function<void(const std::string& path, const struct stat& info)> leave;
};

// Visits `path` and all that is under it. With an empty path, all that is under the root. Fails at
// the end if a folder could not be read.
absl::Status Walk(const std::string& root, const std::string& path, const Visitor& visitor);

// Removes every file that has changed since then, and the folders that this leaves empty, and gives
// changed folders their usual mode. Returns whether anything had changed or was removed meanwhile.
absl::StatusOr<bool> RemoveChanged(const std::string& root, absl::Time since, const PathTest& keep);

struct Survey {
  // The files that have changed. A folder that holds only such files stands for them all.
  std::vector<std::string> changed;
  // Whether something had to be made readable.
  bool opened_up = false;
};

// Also lets the owner read everything, since git passes over a folder that it cannot read.
absl::StatusOr<Survey> SurveyChanges(const std::string& root, absl::Time since);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_FOLDER_WALK_H_
