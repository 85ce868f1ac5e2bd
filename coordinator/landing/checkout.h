// Bringing a working tree along when its branch moves, as `git merge --ff-only` would.
#ifndef PLATY_COORDINATOR_LANDING_CHECKOUT_H_
#define PLATY_COORDINATOR_LANDING_CHECKOUT_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/command.h"
#include "common/git/repository.h"

namespace platy {

// Each file is replaced whole, so after a kill it is either old or new, and the same steps finish
// the update.
class Checkout {
 public:
  // The working tree, main or linked, that has the branch checked out or is rebasing it.
  static std::optional<Checkout> Of(const std::string& branch, const std::string& common_dir,
                                    const std::string& root);

  // The project's own working tree, whatever it has checked out; and the folders of all of them.
  static Checkout Main(const git::Repository& repository);
  static std::vector<std::string> AllDirs(const git::Repository& repository);

  const std::string& dir() const { return dir_; }

  // What git is in the middle of, such as "a rebase", or "".
  std::string Operation() const;
  bool IsLockedByOther() const;

  // Takes git's index lock, as a second name of a file of ours. That proves whose it is, so one
  // that a killed coordinator left is taken over. Another's is only if it has been abandoned.
  // ABORTED if a person's command is under way: one such as `git stash` takes the lock several
  // times, and would stop half done if it lost it in between.
  absl::Status Lock();
  void Unlock();

  struct Survey {
    // Paths at which the user has something of their own.
    std::set<std::string> clashes;
    // The other changes: those whose files are still old, and those that need only the index.
    std::vector<git::Change> to_write;
    std::vector<git::Change> to_index;
    // Of the latter, those that a sparse checkout leaves out.
    std::vector<std::string> sparse;
  };
  absl::StatusOr<Survey> Examine(const std::vector<git::Change>& changes) const;

  // Requires the lock.
  absl::Status Apply(const Survey& survey);

 private:
  Checkout(std::string dir, std::string git_dir);

  absl::Status WriteFiles(const std::vector<git::Change>& changes);
  absl::Status UpdateIndex(const Survey& survey);

  std::string dir_;
  std::string git_dir_;
  git::Git git_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_CHECKOUT_H_
