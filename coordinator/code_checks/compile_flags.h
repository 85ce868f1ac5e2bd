#ifndef PLATY_COORDINATOR_CODE_CHECKS_COMPILE_FLAGS_H_
#define PLATY_COORDINATOR_CODE_CHECKS_COMPILE_FLAGS_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "coordinator/code_checks/shadow.h"

namespace platy::code_checks {

// Gives the flags of compile_commands.json, which it reads again only when the file changes.
// Thread-safe.
class CompileFlags {
 public:
  explicit CompileFlags(std::string project_root) : project_root_(std::move(project_root)) {}

  // The flags for compiling `path` in the shadow: without the compiler, the inputs and whatever
  // writes a file. A header or a new file gets those of the nearest entry. `database` is relative
  // to the project; if it is empty, the usual folders are tried. A worktree without a database
  // uses the project's.
  absl::StatusOr<std::vector<std::string>> For(const Shadow& shadow, const std::string& database,
                                               const std::string& path);

 private:
  struct Database;

  absl::StatusOr<std::shared_ptr<const Database>> Load(const std::string& root,
                                                       const std::string& file);

  const std::string project_root_;
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Database>> databases_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_COMPILE_FLAGS_H_
