// Imitation workers that speak the real protocol, each on a connection of its own, and report that
// they changed nothing. Like pgbench's clients they share an event loop, which leaves most of the
// machine to the server.
#ifndef PLATY_TESTS_BENCH_FLEET_H_
#define PLATY_TESTS_BENCH_FLEET_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"

namespace platy::bench {

struct Load {
  int workers = 0;
  int tasks = 0;
  // How long a worker holds each task, with a heartbeat halfway.
  absl::Duration hold;
  absl::Duration duration;
};

// Calls `on_start` once every worker holds a task. Returns, for each task that was finished within
// the duration, the seconds from sending its result to having the answer and the next lease.
std::vector<double> RunFleet(const std::string& socket, const Load& load,
                             absl::FunctionRef<void()> on_start);

}  // namespace platy::bench

#endif  // PLATY_TESTS_BENCH_FLEET_H_
