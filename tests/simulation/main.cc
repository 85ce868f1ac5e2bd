// platy_simulation COUNT [FIRST]: runs that many seeds, and prints how often each thing happened.
// A single seed is traced.
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "tests/simulation/simulation.h"

namespace platy::simulation {
namespace {

constexpr uint64_t kReplayedEvery = 100;
// With this many seeds, a fault that never struck is a defect of the simulation.
constexpr uint64_t kSeedsThatMeetEverything = 1000;
constexpr unsigned kMostSecondsPerSeed = 60;

// Ready beforehand, since a signal handler may do little more than write.
char replay_advice[100];

void OnFatalSignal(int signal) {
  [[maybe_unused]] const ssize_t size = write(STDOUT_FILENO, replay_advice, strlen(replay_advice));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

int RunSeeds(uint64_t first, uint64_t count) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGALRM}) {
    std::signal(signal, OnFatalSignal);
  }
  Tally tally = EmptyTally();
  for (uint64_t seed = first; seed < first + count; ++seed) {
    absl::SNPrintF(replay_advice, sizeof replay_advice,
                   "Seed %d failed. Replay it with: make simulate SEED=%d\n", seed, seed);
    alarm(kMostSecondsPerSeed);
    try {
      const size_t fingerprint = Simulate(seed, tally, /*trace=*/count == 1);
      if (Tally again; seed % kReplayedEvery == 0) {
        Require(Simulate(seed, again, /*trace=*/false) == fingerprint, "the seed does not replay");
      }
    } catch (const std::exception& broken) {
      absl::PrintF("%s\n%s", broken.what(), replay_advice);
      return 1;
    }
  }
  bool met_everything = true;
  for (const auto& [what, times] : tally) {
    if (count > 1) absl::PrintF("%12d  %s\n", times, what);
    met_everything &= times > 0;
  }
  if (!met_everything && count >= kSeedsThatMeetEverything) {
    absl::PrintF("Some of these never happened, so the simulation proves too little.\n");
    return 1;
  }
  absl::PrintF("Every invariant held for seeds %d to %d.\n", first, first + count - 1);
  return 0;
}

}  // namespace
}  // namespace platy::simulation

int main(int argc, char** argv) {
  uint64_t count = 0, first = 1;
  if (argc < 2 || argc > 3 || !absl::SimpleAtoi(argv[1], &count) || count == 0 ||
      (argc == 3 && !absl::SimpleAtoi(argv[2], &first))) {
    absl::FPrintF(stderr, "usage: platy_simulation COUNT [FIRST]\n");
    return 2;
  }
  return platy::simulation::RunSeeds(first, count);
}
