// Carries out the effects that need a forge, and feeds the answers back.
#ifndef PLATY_COORDINATOR_ENGINE_FORGE_RUNNER_H_
#define PLATY_COORDINATOR_ENGINE_FORGE_RUNNER_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/synchronization/mutex.h"
#include "common/base/thread_pool.h"
#include "coordinator/engine/engine.h"
#include "coordinator/forge/forge.h"

namespace platy {

class Project;

// Pull requests have a thread of their own, and so have issues, so a slow forge holds up nothing
// else. Thread-safe.
class ForgeRunner {
 public:
  // `on_merged` is told, before the rules are, of a landing and the tip that its merge left.
  ForgeRunner(Engine& engine, Project& project,
              std::function<void(const v1::Landing&, const std::string& tip)> on_merged)
      : engine_(engine), project_(project), on_merged_(std::move(on_merged)) {}
  ~ForgeRunner() { Drain(); }

  // The token is looked for in this environment from now on, and not in the coordinator's own.
  // Neither is stored.
  void NoteCaller(Environment env);

  // Neither blocks.
  void Run(AskForge effect);
  void Run(TellIssues effect);

  void Drain();

 private:
  // One thread's way to the forge. It is kept for its cache and its knowledge of rate limits.
  struct Line {
    std::unique_ptr<forge::Forge> forge;
    std::string settings;
    int caller = 0;
  };

  absl::StatusOr<forge::Forge*> Connect(Line& line, const v1::ForgeSettings& settings);
  void Ask(const AskForge& ask);
  // Whether the order's item still reads as it did.
  bool MayMerge(const PullOrder& order);
  // Makes lasting what the news refers to, before the rules hear it.
  absl::Status Prepare(const PullOrder& order, const PullNews& news);
  void Tell(const TellIssues& effect);

  Engine& engine_;
  Project& project_;
  const std::function<void(const v1::Landing&, const std::string&)> on_merged_;
  Latch closing_;

  absl::Mutex mutex_;
  Environment env_ ABSL_GUARDED_BY(mutex_) = CurrentEnvironment();
  int caller_ ABSL_GUARDED_BY(mutex_) = 0;

  Line pulls_line_, issues_line_;
  ThreadPool pulls_thread_{1}, issues_thread_{1};
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_ENGINE_FORGE_RUNNER_H_
