// What it costs to work across machines, and to lose one.
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "absl/strings/str_format.h"
#include "common/rpc/client.h"
#include "common/rpc/join.h"
#include "tests/bench/bench.h"
#include "tests/support/postgres_server.h"
#include "tests/support/test_fleet.h"

namespace platy::bench {
namespace {

constexpr int kTakeovers = 5;

// The slowest of several: from the signal to the standby's first answer to a join string's holder.
double SecondsToTakeOver(int signal) {
  TestFleet fleet;
  fleet.AddItems(1000);
  fleet.Configure("true", {{"remote", "origin"}});
  fleet.AddOrigin();
  fleet.CloneOn("spare");
  const PostgresServer server(fleet);
  const std::string machines[] = {"home", "spare"};
  const std::string addresses[] = {fleet.NewAddress(), fleet.NewAddress()};
  const auto start = [&](int index) {
    return fleet.StartCoordinator(machines[index], addresses[index], {"--store", server.url()});
  };
  Running active = start(0);
  const v1::Join join =
      Must(rpc::ParseJoin(fleet.Invite("viewer", addresses[0] + "," + addresses[1])));
  fleet.Ask({"run", "--workers", "0", "--detach"});
  double slowest = 0;
  for (int round = 1; round <= kTakeovers; ++round) {
    const Running standby = start(round % 2);
    kill(active.pid(), signal);
    waitpid(active.pid(), nullptr, WUNTRACED);
    slowest = std::max(slowest, Seconds([&] {
                         WaitUntil("the standby answers", [&] {
                           v1::ListWorkersResponse response;
                           return rpc::Client(join).Call(v1::ListWorkersRequest(), response).ok();
                         });
                       }));
    fleet.Kill(machines[1 - round % 2]);
    active = standby;
  }
  return slowest;
}

// The largest resident size of the process, or of any that it has waited for.
double StopAndMeasureMegabytes(const Running& process) {
  kill(process.pid(), SIGTERM);
  rusage usage{};
  wait4(process.pid(), nullptr, 0, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

}  // namespace

void Takeover() {
  for (const auto& [signal, what] : {std::pair(SIGKILL, "is killed"), {SIGSTOP, "goes silent"}}) {
    const double seconds = SecondsToTakeOver(signal);
    Report(absl::StrCat("A standby takes over 1,000 items from a coordinator that ", what),
           absl::StrFormat("%.1f s", seconds), "", "10 s", Met(seconds < 10));
  }
}

void LargeRepository() {
  TestFleet fleet;
  fleet.AddItems(1);
  fleet.Sh(R"(git config core.compression 0; head -c 256M /dev/urandom > large
              head -c 768M /dev/urandom | split -b 1M - part-)");
  fleet.Configure();
  fleet.Sh("git -c pack.window=0 repack -adq");
  const std::string address = fleet.NewAddress();
  const Running coordinator = fleet.StartCoordinator("home", address);
  const Running worker = fleet.StartWorker("far", fleet.Invite("worker", address));
  if (fleet.Ask({"run", "--workers", "0"})["landed"].empty())
    throw std::runtime_error("no landing");
  const double at_worker = StopAndMeasureMegabytes(worker);
  const double at_coordinator = StopAndMeasureMegabytes(coordinator);
  Report("A worker joins a 1 GB repository: the largest process, git included",
         absl::StrFormat("%.0f MB there, %.0f MB at the coordinator", at_worker, at_coordinator),
         "", "under 1 GB", Met(std::max(at_worker, at_coordinator) < 1024));
}

}  // namespace platy::bench
