// Whoever starts runs and steers them, and the coordinator's own following of the backlog.
#ifndef PLATY_TESTS_SIMULATION_PERSON_H_
#define PLATY_TESTS_SIMULATION_PERSON_H_

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "tests/simulation/machine.h"

namespace platy::simulation {

class Person : public Process {
 public:
  // Starts the first workers.
  Person(Stage& stage, Auditor& auditor, Cluster& cluster);

  // One command of any kind, about anything.
  void Meddle();
  // Each of these picks a worker.
  void PauseWorker();
  void KillWorker();

  // Works all open items, or some of them.
  void StartRun(bool all);
  // Tells each active run what the backlog says now.
  void Replan();
  // Leaves the fleet able to run anything, and no run that would wait for a person.
  void RepairFleetAndStopWaiting();
  // Approves what is asked: only agents' requests, or everything.
  void ApproveAll(bool only_tools);
  void ResumeAll();

  // With a request id, as every command of a person has.
  void Ask(const std::string& words, const std::function<absl::Status(Rules&, Reply&)>& command,
           std::function<void(const Reply&)> on_reply = nullptr);
  // What the backlog says now of these items, and of those that they depend on.
  std::vector<ItemWork> Plan(std::vector<std::string> item_ids);
  // Has the project's settings, for the target branch.
  v1::Run NewRun();
  // Gives a run that has started the watcher and the worker that it expects.
  void Follow(const v1::Run& run, const std::string& run_id);

 private:
  void Watch(const std::string& run_id);
  void Answer(const std::string& approval_id, bool approve);
  void Steer();
  void Drain(const std::string& worker_id, bool draining);
  void Revoke();
  void AddWorker(const std::string& run_id, bool has_label);
  Machine* AnyWorker();
  std::vector<const v1::Approval*> Questions();

  Stage& stage_;
  Auditor& auditor_;
  Cluster& cluster_;
  std::deque<Machine> machines_;
  int requests_ = 0;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_PERSON_H_
