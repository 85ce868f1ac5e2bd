// Runs the state machine against real time and a real store.
#ifndef PLATY_COORDINATOR_SERVICE_ENGINE_H_
#define PLATY_COORDINATOR_SERVICE_ENGINE_H_

#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "common/base/status.h"
#include "coordinator/state/sequencer.h"
#include "coordinator/store/store.h"

namespace platy {

// Commands take turns on the state. One writer commits all that has gathered in one synced
// transaction, and only then answers and carries out effects. Thread-safe.
class Engine {
 public:
  using Command = Sequencer::Command;
  using Done = Sequencer::Done;

  // Since the start.
  struct Totals {
    int64_t commits = 0;
    absl::Duration commit_time;
    // By type.
    std::map<std::string, int64_t> events;
  };

  static absl::StatusOr<std::unique_ptr<Engine>> Open(Store& store);
  ~Engine() { Close(); }

  // `carry_out` and `on_event`, which is told of each committed event, must not block. After a
  // failed commit every command fails, and `on_failure` is told.
  void Start(std::function<void(Effect)> carry_out, Done on_failure,
             std::function<void(const v1::Event&)> on_event = nullptr);
  // Commits what is pending. Later commands fail with UNAVAILABLE.
  void Close();

  // Runs the command at once. `done` gets its status when everything up to it is on disk.
  void Post(Command command, Done done = nullptr);
  // The same, waiting for `done`. So what a command reads is never lost afterwards either.
  absl::Status Execute(Command command);

  // For a request with an id: runs `command` unless the request has been answered before.
  template <typename Response>
  absl::StatusOr<Response> ExecuteOnce(const std::string& request_id,
                                       absl::FunctionRef<absl::Status(State&, Response&)> command) {
    Response response;
    RETURN_IF_ERROR(Execute([&](State& state) {
      if (state.receipts().Recall(request_id, response)) return absl::OkStatus();
      RETURN_IF_ERROR(command(state, response));
      state.receipts().Keep(request_id, response);
      return absl::OkStatus();
    }));
    return response;
  }

  // Returns when the log has grown past `sequence`, the time is up, the engine has closed, or
  // `give_up` holds. That is looked at again after each Wake.
  void AwaitEvents(int64_t sequence, absl::Duration timeout, absl::FunctionRef<bool()> give_up);
  void Wake();

  Totals totals();

 private:
  Engine(Store& store, std::unique_ptr<State> state);

  void Write();
  // Waits for something to commit, firing deadlines meanwhile. Nothing when no more comes.
  std::optional<Batch> AwaitBatch();

  Store& store_;
  std::function<void(Effect)> carry_out_;
  Done on_failure_;
  std::function<void(const v1::Event&)> on_event_;
  std::thread writer_;

  absl::Mutex mutex_;
  absl::CondVar wake_writer_;
  absl::CondVar committed_;
  Sequencer sequencer_ ABSL_GUARDED_BY(mutex_);
  int64_t last_committed_event_ ABSL_GUARDED_BY(mutex_);
  // When the sleeping writer will wake by itself.
  std::optional<int64_t> alarm_ms_ ABSL_GUARDED_BY(mutex_);
  Totals totals_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_SERVICE_ENGINE_H_
