// One life of one worker, with its worker-agents and their agents.
#ifndef PLATY_TESTS_SIMULATION_MACHINE_H_
#define PLATY_TESTS_SIMULATION_MACHINE_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/cluster.h"

namespace platy::simulation {

// A result that a killed worker left in a slot.
struct Journal {
  v1::Lease lease;
  v1::FinishJobRequest result;
};

class Machine : public Process {
 public:
  Machine(Stage& stage, Auditor& auditor, Cluster& cluster, v1::Worker offer,
          const std::vector<Journal>& journals = {});

  const v1::Worker& offer() const { return offer_; }
  std::vector<Journal> Crash();

 private:
  struct Job : Journal {
    // What it builds on, and its newest snapshot.
    v1::Work work;
    // The tool request that its agent waits on.
    std::string question;
    int64_t heartbeats = 0;
    bool begun = false;
    bool ended = false;
  };

  void Attend();
  void Obey(const v1::Order& order);
  void Begin(Job& job);
  void Beat(Job& job);
  void Hear(Job& job, const Reply& reply);
  void Verify(Job& job);
  void Review(Job& job);
  // Does one of the agent's steps after another.
  void Work(Job& job);
  void TakeSnapshot(Job& job);
  void KeepProgress(Job& job);
  // Unless it has ended already.
  void End(Job& job, v1::FailureKind failure);
  void Deliver(const Journal& journal);
  void Retire();

  Stage& stage_;
  Auditor& auditor_;
  Cluster& cluster_;
  const v1::Worker offer_;
  std::deque<Job> jobs_;
  // Those whose results have not been delivered, by lease.
  std::map<std::string, Job*> held_;
  Node* node_ = nullptr;
  std::shared_ptr<Stream> orders_;
  bool retired_ = false;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_MACHINE_H_
