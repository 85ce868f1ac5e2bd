// The git command, for what must follow the user's set-up or what it does better than libgit2.
#ifndef PLATY_COMMON_GIT_COMMAND_H_
#define PLATY_COMMON_GIT_COMMAND_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/process/subprocess.h"
#include "platy/v1/model.pb.h"

namespace platy::git {

// Drops the variables that point git at a repository, which are set when Platy is called from a
// hook.
Environment EnvironmentOutsideRepository(Environment env = CurrentEnvironment());

class Git {
 public:
  explicit Git(std::string dir, Environment env = CurrentEnvironment());

  // A copy with one more environment variable.
  Git With(const std::string& name, const std::string& value) const;
  Git As(const v1::Identity& author, const v1::Identity& committer) const;
  // A copy that runs git through this command, such as a sandbox.
  Git Under(const std::vector<std::string>& wrapper) const;

  // A copy that fails where it would start another git, as it does for a repository inside the
  // worktree. It is not for use with Under or Within.
  Git Alone() const;
  // A copy whose commands end with DEADLINE_EXCEEDED after this long, with all that they started.
  // It is for those that run programs of the user's, such as a signer or a filter.
  Git Within(absl::Duration limit) const;

  // Returns the output less its last newline. An exit status other than 0 is an error that quotes
  // git. No hook runs, and paths are never patterns.
  absl::StatusOr<std::string> Run(const std::vector<std::string>& arguments,
                                  Plumbing plumbing = {}) const;

  // For commands whose output does not matter.
  absl::Status Do(const std::vector<std::string>& arguments, std::string input = "") const;

  // For commands that are given `-z`: the entries of the output.
  absl::StatusOr<std::vector<std::string>> List(const std::vector<std::string>& arguments) const;

  // `role` is "AUTHOR" or "COMMITTER". Only a configured identity counts, not one that git guesses.
  absl::StatusOr<v1::Identity> IdentityOf(const std::string& role) const;

 private:
  Command command_;
  absl::Duration limit_ = absl::InfiniteDuration();
};

// The author of snapshots, which must not depend on the user's configuration.
v1::Identity PlatyIdentity();

// 40 lower-case hex digits.
bool IsObjectId(absl::string_view text);

std::string Abbreviate(const std::string& id);

// Each path followed by a NUL, as `-z --stdin` wants them.
std::string NulSeparated(const std::vector<std::string>& paths);

inline constexpr char kWorkRefs[] = "refs/platy/work/";

// Where the project's repository keeps a snapshot. Named by content, so none is ever overwritten.
std::string WorkRef(const std::string& task_id, const std::string& commit);

}  // namespace platy::git

#endif  // PLATY_COMMON_GIT_COMMAND_H_
