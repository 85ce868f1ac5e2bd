// One life of one coordinator: the product's Sequencer and State, with imitations of the threads
// that write to the store, work in git and send orders.
#ifndef PLATY_TESTS_SIMULATION_NODE_H_
#define PLATY_TESTS_SIMULATION_NODE_H_

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "coordinator/rules/sequencer.h"
#include "tests/simulation/auditor.h"
#include "tests/simulation/stage.h"

namespace platy::simulation {

// A call that stays open, such as a worker's Attend. It delivers in order until it breaks.
struct Stream {
  Process* client = nullptr;
  // These run at the coordinator, with the session's number.
  std::function<absl::Status(Rules&, int64_t)> open;
  std::function<void(Rules&, int64_t)> close;
  // These run at the client.
  std::function<void(const v1::Order&)> on_order;
  std::function<void(const absl::Status&)> on_end;

  bool broken = false;
  int64_t last_delivery_ms = 0;
};

class Node : public Process {
 public:
  // Takes the store over. It calls `replace` when another is to be started, at most once.
  Node(Stage& stage, Auditor& auditor, Action replace);

  // Whether no later coordinator has started.
  bool is_active() const { return epoch_ == stage_.disk.epoch(); }
  const State& state() const { return sequencer_.state(); }

  void Post(Sequencer::Command command, Sequencer::Done done = nullptr);
  // For a client. The request takes time to arrive.
  void Open(const std::shared_ptr<Stream>& stream);
  // Each end hears of it in its own time.
  void Break(const std::shared_ptr<Stream>& stream, const absl::Status& why);
  void BreakAnyStream();

  void Crash();
  // A standby takes over. This one stands still for a time, and then goes on unawares.
  void Depose();

 private:
  Now ReadClocks() const;
  void NoteExpiries();
  void Pump();
  void Write(const Batch& batch);
  void Release(const absl::Status& status);
  void SetAlarm();
  void CarryOut(Effect effect);
  // Carries out the orders from `next` on, one after another.
  void WorkOnForge(const std::shared_ptr<const AskForge>& ask, size_t next);
  void WorkInGit();
  void DoInGit(const Effect& effect);
  MoveResult Move(const MoveBranch& order);
  void Answer(absl::FunctionRef<void(QueueCommands&)> answer);

  Stage& stage_;
  Auditor& auditor_;
  Action replace_;
  const int epoch_;
  // No two machines' steady clocks agree.
  const int64_t steady_offset_ms_;
  Sequencer sequencer_;

  bool writing_ = false;
  std::optional<int64_t> alarm_ms_;
  std::map<int64_t, std::shared_ptr<Stream>> sessions_;
  int64_t last_session_ = 0;
  // The first is being done.
  std::deque<Effect> git_work_;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_NODE_H_
