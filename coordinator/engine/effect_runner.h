// Carries out the state machine's effects, and feeds the answers back to it.
#ifndef PLATY_COORDINATOR_ENGINE_EFFECT_RUNNER_H_
#define PLATY_COORDINATOR_ENGINE_EFFECT_RUNNER_H_

#include <set>

#include "absl/container/flat_hash_map.h"
#include "common/base/thread_pool.h"
#include "common/rpc/handlers.h"
#include "coordinator/engine/engine.h"
#include "coordinator/engine/forge_runner.h"
#include "coordinator/landing/lander.h"

namespace platy {

// Thread-safe.
class EffectRunner {
 public:
  EffectRunner(Engine& engine, Project& project)
      : engine_(engine),
        project_(project),
        lander_(project),
        forge_(engine, project, std::bind_front(&EffectRunner::FollowMerge, this)) {}

  // Orders for the returned session go to this Attend call.
  int64_t AddSession(rpc::CallPtr call);
  // Returns the call, or null if it was removed before.
  rpc::CallPtr RemoveSession(int64_t session);

  // Does not block: work in git is done in order on a thread of its own.
  void CarryOut(Effect effect);

  // Waits for that work.
  void Drain() {
    forge_.Drain();
    git_thread_.Drain();
  }

  ForgeRunner& forge() { return forge_; }

 private:
  void Run(const SendOrder& effect);
  void Run(const DropSession& effect);
  void Run(BuildCandidate effect);
  void Run(MoveBranch effect);
  void Run(ProbeLanding effect);
  void Run(AskForge effect) { forge_.Run(std::move(effect)); }
  void Run(TellIssues effect) { forge_.Run(std::move(effect)); }
  // Brings the user's own branch up to a merge on the forge, and waits for that.
  void FollowMerge(const v1::Landing& landing, const std::string& tip);
  // Whether an item that is about to land has been rewritten or removed since it was last read.
  bool IsOutdated(const MoveBranch& order);

  Engine& engine_;
  Project& project_;
  Lander lander_;

  absl::Mutex mutex_;
  absl::flat_hash_map<int64_t, rpc::CallPtr> sessions_ ABSL_GUARDED_BY(mutex_);
  int64_t last_session_ ABSL_GUARDED_BY(mutex_) = 0;
  // Tasks whose probe waits its turn, so that slow probes do not pile up.
  std::set<std::string> probing_ ABSL_GUARDED_BY(mutex_);

  ThreadPool git_thread_{1};
  ForgeRunner forge_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_ENGINE_EFFECT_RUNNER_H_
