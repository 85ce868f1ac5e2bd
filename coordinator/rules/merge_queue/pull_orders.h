// What the merge queue asks of a forge, and what it hears back.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_PULL_ORDERS_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_PULL_ORDERS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "platy/v1/model.pb.h"

namespace platy {

// Each step is safe to repeat.
struct PullOrder {
  enum Step {
    // Pushes the landing's candidate, and opens or updates the pull request.
    kPublish,
    // Runs the checks that have failed again.
    kRerun,
    // Merges the task's `head`, unless the branch has moved on from what that holds.
    kMerge,
    // Finds out how the pull request stands.
    kLook,
  };
  int64_t id = 0;
  Step step = kLook;
  v1::Task task;
  v1::Landing landing;

  // With kPublish: the branch to aim at, the item's earlier tasks, and the addresses of the open
  // pull requests under it.
  std::string base;
  std::vector<v1::Task> earlier_parts;
  std::vector<std::string> stacked_on;

  // With kLook: unless it is due, it is looked at only if the forge's stamp for it is another, or
  // if the branch has left `tip` and now conflicts with it.
  bool is_due = true;
  std::string stamp;
  std::string tip;
};

// An effect. Each order is answered by MergeQueue::Heard, and then the whole by RoundEnded.
struct AskForge {
  // Only its settings, its forge and its identities.
  v1::Run run;
  std::vector<PullOrder> orders;
};

struct ChangeRequest {
  std::string id;
  std::string author;
  // With its comments on lines. It may be empty for one that was heard before.
  std::string text;
};

// How an open pull request stands at the head that Platy knows.
struct PullStanding {
  // The names of checks: those under way, those that the branch requires and that have not begun,
  // and those that fail on the commit under it too.
  std::vector<std::string> running;
  std::vector<std::string> not_started;
  std::vector<std::string> inherited;
  bool has_checks = false;
  // Has a kind if any other check has failed. `failed_runs` differs once they have run again.
  v1::Failure failure;
  std::string failed_runs;
  // Jobs are still running, and the forge may not run the failed ones again before those end.
  bool has_running_jobs = false;
  // Those that still stand, by people with write access.
  std::vector<ChangeRequest> requests;
  // What else a person has to do before it can be merged.
  std::string hindrance;
  bool is_behind = false;
};

struct PullNews {
  enum Kind {
    kUnchanged,
    kOpen,
    kPublished,
    // Somebody else has pushed `commit`. `work` has their changes too, and `failure` has a kind if
    // those conflict with work that was not yet pushed.
    kPushedTo,
    // It is on the branch, as `commit`.
    kMerged,
    // It was merged into another branch.
    kFolded,
    kClosed,
    // It has ended through nobody's wish, and the work needs another.
    kLost,
    // It has to be built again: it conflicts with the branch, or this clone lacks its commit.
    kStale,
    kRerunning,
    kCannotRerun,
    kBehind,
    // The forge does not merge it: see `note`.
    kRefused,
    // It has been put into the forge's own merge queue, or is still there.
    kEnqueued,
    kStillQueued,
    // The forge or the remote cannot be used just now, or not until a person acts: see `note`.
    kOutage,
    kFault,
  };
  Kind kind = kUnchanged;
  std::string note;
  std::string commit;
  // Of the pull request, if one was found.
  int64_t number = 0;
  std::string url;
  std::string stamp;
  // Of the target branch.
  std::string tip;

  PullStanding standing;
  // With kPushedTo. `parent` is what the pushed commits build on.
  v1::Work work;
  std::string parent;
  v1::Failure failure;
  // With kMerged: `commit` has exactly the files that were verified.
  bool is_as_verified = false;
  // With kMerged: that happened before the work that was to be published could be pushed.
  bool lacks_newest_work = false;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_PULL_ORDERS_H_
