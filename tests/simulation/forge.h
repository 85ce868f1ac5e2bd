// An imitation of a forge, with its checks and the people who use it.
#ifndef PLATY_TESTS_SIMULATION_FORGE_H_
#define PLATY_TESTS_SIMULATION_FORGE_H_

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/rules/merge_queue/pull_orders.h"
#include "tests/simulation/branch.h"
#include "tests/simulation/faults.h"

namespace platy::simulation {

// It checks that only verified commits are proposed, each with all that it depends on, and that
// Platy merges only what has passed the forge's checks and that nobody objects to.
class Forge {
 public:
  Forge(Random& random, const Timeline& timeline, Faults& faults, Branch& branch)
      : random_(random), timeline_(timeline), faults_(faults), branch_(branch) {}

  PullNews CarryOut(const PullOrder& order);

  // Somebody may merge, close, review or push to a pull request.
  void Meddle();
  // Somebody merges each pull request that is aimed at the branch.
  void MergeAll();

 private:
  struct Pull {
    enum State { kOpen, kMerged, kFolded, kClosed };
    int64_t number = 0;
    std::string branch;
    std::string base;
    std::string head;
    State state = kOpen;
    std::string merge_commit;
    // A person's commit is its head.
    bool was_pushed_to = false;
    std::vector<ChangeRequest> requests;
    int changes = 0;
  };
  struct CheckRun {
    int64_t ends_ms = 0;
    bool fails = false;
    int number = 0;
  };

  PullNews Try(const PullOrder& order);
  PullNews Publish(const PullOrder& order);
  PullNews Look(const PullOrder& order, const Pull& pull);
  PullNews Merge(const PullOrder& order, Pull& pull);
  std::optional<PullNews> Surprise(const PullOrder& order, const Pull& pull);
  void StartCheck(const std::string& commit);
  void MergeByHand(Pull& pull);
  static PullNews About(const Pull& pull, PullNews::Kind kind);

  Random& random_;
  const Timeline& timeline_;
  Faults& faults_;
  Branch& branch_;
  // Numbered from 1.
  std::deque<Pull> pulls_;
  // By commit.
  std::map<std::string, CheckRun> checks_;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_FORGE_H_
