// Runs the state machine against real time and a real store.
#ifndef PLATY_COORDINATOR_ENGINE_ENGINE_H_
#define PLATY_COORDINATOR_ENGINE_ENGINE_H_

#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <type_traits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "common/base/status.h"
#include "coordinator/rules/sequencer.h"
#include "coordinator/store/store.h"

namespace platy {

namespace rpc {
class Call;
}

// How long to wait for a condition, and how often to look at it.
struct Patience {
  absl::Duration limit = absl::InfiniteDuration();
  // The wait ends with this call, if there is one.
  rpc::Call* call = nullptr;
  // For a condition that can come about without an event.
  absl::Duration longest_pause = absl::InfiniteDuration();
  absl::Duration shortest_pause = absl::ZeroDuration();
};

// Commands take turns on the state. One writer commits all that has gathered in one synced
// transaction, and only then answers and carries out effects. Thread-safe.
class Engine {
 public:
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

  // Runs `commands(Rules&)` as one step, and returns once all up to then is on disk. The result is
  // a Status, or a StatusOr if `commands` returns a value.
  template <typename Function>
  auto Apply(Function commands) {
    using Result = std::invoke_result_t<Function, Rules&>;
    if constexpr (std::is_void_v<Result> || std::is_same_v<Result, absl::Status>) {
      return Execute(WithStatus(commands));
    } else {
      decltype(StatusOrOf(std::declval<Result>())) result;
      const absl::Status status = Execute([&](Rules& rules) {
        result = commands(rules);
        return result.status();
      });
      if (!status.ok()) result = status;
      return result;
    }
  }

  // The same without waiting. `done` gets the status when it is on disk.
  template <typename Function>
  void Post(Function commands, Done done = nullptr) {
    Submit(WithStatus(commands), std::move(done));
  }

  // For a request with an id: applies `commands`, which fill the response, unless the request has
  // been answered before.
  template <typename Response>
  absl::StatusOr<Response> ApplyOnce(const std::string& request_id,
                                     absl::FunctionRef<absl::Status(Rules&, Response&)> commands) {
    Response response;
    RETURN_IF_ERROR(Execute([&](Rules& rules) {
      return rules.Once(request_id, response, [&] { return commands(rules, response); });
    }));
    return response;
  }

  // Whether it has been, for a request that has slow work to do first. If so, fills `response`.
  absl::StatusOr<bool> Recall(const std::string& request_id, google::protobuf::Message& response);

  // As Apply, for `look(const State&)`. What it has seen is never lost afterwards.
  template <typename Function>
  auto Read(Function look) {
    return Apply([&](Rules& rules) { return look(rules.state); });
  }

  // The same without waiting for the disk. After Close the result is empty.
  template <typename Function>
  auto Peek(Function look) {
    std::invoke_result_t<Function, const State&> result{};
    Post([&](Rules& rules) { result = look(rules.state); });
    return result;
  }

  // Asks `holds` at once and after each event, until it says yes or fails. Returns false if the
  // patience runs out first, and an error if the engine closes. `holds` may change the pauses.
  absl::StatusOr<bool> Await(absl::FunctionRef<absl::StatusOr<bool>()> holds,
                             const Patience& patience = {});

  Totals totals();

 private:
  Engine(Store& store, std::unique_ptr<State> state);

  template <typename Value>
  static absl::StatusOr<Value> StatusOrOf(Value);
  template <typename Value>
  static absl::StatusOr<Value> StatusOrOf(absl::StatusOr<Value>);

  template <typename Function>
  static auto WithStatus(Function& commands) {
    return [&commands](Rules& rules) -> absl::Status {
      if constexpr (std::is_void_v<decltype(commands(rules))>) {
        commands(rules);
        return absl::OkStatus();
      } else {
        return commands(rules);
      }
    };
  }

  void Submit(Sequencer::Command command, Done done);
  absl::Status Execute(Sequencer::Command command);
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

#endif  // PLATY_COORDINATOR_ENGINE_ENGINE_H_
