// Whoever starts a task graph, steers it, and lands its branch.
#ifndef PLATY_TESTS_SIMULATION_GRAPH_CALLER_H_
#define PLATY_TESTS_SIMULATION_GRAPH_CALLER_H_

#include "tests/simulation/person.h"

namespace platy::simulation {

class GraphCaller {
 public:
  GraphCaller(Stage& stage, Cluster& cluster, Person& person)
      : stage_(stage), cluster_(cluster), person_(person) {}

  // Takes the graph a step further, or now and then says no to one of its tasks.
  void Meddle();
  void Advance();
  // Also if the scenario has no graph.
  bool IsLanded() const;

 private:
  v1::Run NewRun();
  void Start();
  void Resume();
  void Land();

  Stage& stage_;

  Cluster& cluster_;
  Person& person_;
  v1::Work work_;
};

}  // namespace platy::simulation

#endif  // PLATY_TESTS_SIMULATION_GRAPH_CALLER_H_
