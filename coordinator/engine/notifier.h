// Tells the commands of `run.notify` when something needs a person, and when a run ends.
#ifndef PLATY_COORDINATOR_ENGINE_NOTIFIER_H_
#define PLATY_COORDINATOR_ENGINE_NOTIFIER_H_

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "common/base/thread_pool.h"
#include "common/process/signals.h"
#include "common/process/subprocess.h"
#include "platy/v1/model.pb.h"

namespace platy {

// Each command hears of events in order, on a thread of its own, so a slow one holds up nothing
// else. Failures go to the coordinator's log.
class Notifier {
 public:
  explicit Notifier(std::string root) : root_(std::move(root)) {}
  // Gives the commands a few seconds to finish.
  ~Notifier();

  // Whether it says that a person is needed, or that a run has ended.
  static bool IsWorthTelling(const v1::Event& event);
  // Later events are told with the environment of whoever has started this run, if they gave one.
  void NoteCaller(Environment env);
  // Does not block. Calls must take turns.
  void Tell(const v1::Event& event);

 private:
  struct Listener {
    std::atomic<int> waiting = 0;
    ThreadPool thread{1};
  };

  void Distribute(const std::string& json);
  void Run(const std::string& command, const Environment& env, const std::string& json);

  const std::string root_;
  Latch cancel_;
  // Only `distributor_` uses these two. The listeners are by command.
  std::shared_ptr<const Environment> env_ = std::make_shared<Environment>(CurrentEnvironment());
  std::map<std::string, Listener> listeners_;
  ThreadPool distributor_{1};
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_ENGINE_NOTIFIER_H_
