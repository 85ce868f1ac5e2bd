// An MCP host that takes tasks as handoffs. Its requests come late, twice and out of turn.
#ifndef PLATY_TESTS_SIMULATION_HOST_H_
#define PLATY_TESTS_SIMULATION_HOST_H_

#include "tests/simulation/person.h"

namespace platy::simulation {

class Host {
 public:
  Host(Stage& stage, Cluster& cluster, Person& person)
      : stage_(stage), cluster_(cluster), person_(person) {}

  // Asks for a new handoff, or takes one a step further.
  void Meddle();
  void GiveAllBack();

 private:
  void Queue();
  void Assign(const std::string& task_id);
  void Attach(const std::string& task_id);
  void Finish(const v1::Handoff& handoff);
  void Integrate(const v1::Handoff& handoff);

  Stage& stage_;
  Cluster& cluster_;
  Person& person_;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_HOST_H_
