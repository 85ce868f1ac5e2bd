// One repository on GitHub, GitLab or Gitea, as far as Platy needs it.
#ifndef PLATY_COORDINATOR_FORGE_FORGE_H_
#define PLATY_COORDINATOR_FORGE_FORGE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/http/client.h"
#include "coordinator/rules/merge_queue/pull_orders.h"
#include "platy/v1/forge.pb.h"

namespace platy::forge {

struct Pull {
  enum State { kOpen, kMerged, kClosed };
  int64_t number = 0;
  State state = kOpen;
  std::string url;
  std::string body;
  // Its own branch. Empty if that is in a fork.
  std::string branch;
  std::string head;
  std::string base;
  // Once it is merged: where that left the base.
  std::string merge_commit;
  // Differs after a push, a review, a merge or an edit, but not after a check.
  std::string stamp;
  // Why the forge would not merge it now, if it says.
  std::string hindrance;
};

struct PullText {
  std::string base;
  std::string title;
  std::string body;
};

struct CheckRun {
  enum State { kRunning, kPassed, kFailed };
  std::string name;
  State state = kRunning;
  // What it says of itself.
  std::string summary;
  std::string url;
  // Differs each time that it runs.
  int64_t id = 0;
  // The forge may have a log of it.
  bool is_job = false;
};

struct Reviews {
  int approvals = 0;
  // Those that still stand, by people with write access.
  std::vector<ChangeRequest> requests;
};

// What the token may do, and what a branch demands, as far as the token can see.
struct BranchRules {
  bool can_push = false;
  bool is_protected = false;
  // Names, or on Gitea patterns.
  std::vector<std::string> required_checks;
  int required_approvals = 0;
  // The forge itself keeps a merge by Platy from any base but the verified one.
  bool guards_base = false;
  bool has_merge_queue = false;
  // In the forge's own words.
  std::vector<std::string> merge_methods;
};

struct MergeWish {
  int64_t number = 0;
  std::string head;
  // For a squash.
  std::string subject;
  std::string body;
  bool is_one_commit = true;
};

enum class MergeOutcome { kMerged, kEnqueued, kStillQueued };

struct Issue {
  int64_t number = 0;
  bool is_open = false;
  std::string url;
  std::string title;
  std::string body;
  std::vector<std::string> labels;
  std::string author;
  int64_t author_id = 0;
  // False if the forge says that it has no blockers.
  bool may_be_blocked = true;
};

// The errors are UNAVAILABLE if it is worth asking again (the forge is down, slow, limits the rate
// or answers nonsense), UNAUTHENTICATED, PERMISSION_DENIED, NOT_FOUND, and FAILED_PRECONDITION for
// any other refusal. Not thread-safe.
class Forge {
 public:
  virtual ~Forge() = default;

  virtual absl::StatusOr<BranchRules> RulesOf(const std::string& branch) = 0;

  // One page of those that changed last, in any state.
  virtual absl::StatusOr<std::vector<Pull>> RecentPulls() = 0;
  // The last few hundred that were merged or closed.
  virtual absl::StatusOr<std::vector<Pull>> EndedPulls() = 0;
  // Those from the branch, and perhaps others.
  virtual absl::StatusOr<std::vector<Pull>> PullsFrom(const std::string& branch) = 0;
  virtual absl::StatusOr<Pull> GetPull(int64_t number) = 0;
  virtual absl::StatusOr<Pull> OpenPull(const std::string& branch, const PullText& text) = 0;
  // An empty field stays as it is.
  virtual absl::Status EditPull(int64_t number, const PullText& text) = 0;
  // `heard` has the ids of requests whose text is not needed.
  virtual absl::StatusOr<Reviews> ReviewsOf(int64_t number,
                                            const std::vector<std::string>& heard) = 0;
  virtual absl::StatusOr<MergeOutcome> Merge(const MergeWish& wish, const BranchRules& rules) = 0;

  // The newest run of each check.
  virtual absl::StatusOr<std::vector<CheckRun>> ChecksOf(const std::string& commit) = 0;
  // Requires `is_job`.
  virtual absl::StatusOr<std::string> LogOf(const CheckRun& check, const std::string& commit) = 0;
  // Fails unless all of them run again on the same commit.
  virtual absl::Status Rerun(const std::vector<CheckRun>& failed) = 0;

  virtual absl::StatusOr<std::vector<Issue>> OpenIssues(const std::string& label) = 0;
  // NOT_FOUND for a pull request.
  virtual absl::StatusOr<Issue> GetIssue(int64_t number) = 0;
  // The open issues of this repository that the forge knows to block it.
  virtual absl::StatusOr<std::vector<int64_t>> BlockersOf(int64_t number) = 0;
  virtual absl::StatusOr<bool> CanWrite(const std::string& user, int64_t user_id) = 0;
  virtual absl::Status CloseIssue(int64_t number) = 0;
  // Rewrites the token's own comment that has `marker`. If there is none, adds one if `may_add`.
  virtual absl::Status Comment(int64_t number, const std::string& marker, const std::string& text,
                               bool may_add) = 0;
};

struct Connection {
  // With its kind, url and repository.
  v1::ForgeSettings settings;
  std::string token;
  // For proxies.
  Environment env;
  const Latch& hang_up;
  http::Client::Limits limits;
};

std::unique_ptr<Forge> NewGitea(const Connection& connection);
std::unique_ptr<Forge> NewGithub(const Connection& connection);
std::unique_ptr<Forge> NewGitlab(const Connection& connection);

}  // namespace platy::forge

#endif  // PLATY_COORDINATOR_FORGE_FORGE_H_
