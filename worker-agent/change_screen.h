// Finds what a snapshot must not hold: secrets, and plain text that a filter should have converted.
#ifndef PLATY_WORKER_AGENT_CHANGE_SCREEN_H_
#define PLATY_WORKER_AGENT_CHANGE_SCREEN_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/repository.h"
#include "platy/v1/slot.pb.h"
#include "worker-agent/mirror.h"
#include "worker-agent/secret_search.h"

namespace platy {

struct Correction {
  std::string path;
  // What the snapshot gets at that path instead.
  git::Entry entry;
  // For the agent. They name the path and the cause, and never hold a secret.
  std::string cause;
  std::string remedy;
};

class ChangeScreen {
 public:
  // `checkout` reads the worktree's attributes. Text that the commit `base` holds is no secret.
  ChangeScreen(const Mirror& mirror, git::Git checkout, const v1::ScreeningRules& rules,
               std::string base);

  // For changes since `base`, whose objects are in the mirror.
  absl::StatusOr<std::vector<Correction>> Check(const std::vector<git::Change>& changes);

  // Whether these objects of `repository` are all harmless. Each is given as `git rev-list
  // --objects` lists it.
  absl::StatusOr<bool> Passes(const git::Git& repository, const std::vector<std::string>& objects);

  // The text with a note in the place of each secret.
  std::string Mask(const std::string& text) const;

 private:
  struct Content {
    NamedSecrets secrets;
    // It is small, and no binary or Git LFS file.
    bool is_text = false;
  };

  // By id, for those that hold a secret.
  absl::StatusOr<std::map<std::string, Content>> Search(const git::Git& repository,
                                                        const std::vector<std::string>& ids);
  NamedSecrets NewAmong(NamedSecrets secrets);
  absl::StatusOr<std::optional<Correction>> CheckSecrets(const git::Change& change,
                                                         Content content);
  std::optional<Correction> CheckFilter(const git::Change& change, const std::string& name) const;

  const Mirror& mirror_;
  const git::Git checkout_;
  const v1::ScreeningRules& rules_;
  const std::string base_;
  const SecretSearch search_;
  std::map<std::string, bool> is_on_branch_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_CHANGE_SCREEN_H_
