// Usage: platy_bench [NAME...]. Without names, all are run.
#include "tests/bench/bench.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/str_split.h"

namespace platy::bench {

void Report(const std::string& work, const std::string& platy, const std::string& baseline,
            const std::string& target, Verdict verdict) {
  const char* word = verdict == Verdict::kMet ? "met" : verdict == Verdict::kMissed ? "MISSED" : "";
  std::cout << "| " << work << " | " << platy << " | " << baseline << " | " << target << " | "
            << word << " |" << std::endl;
}

double Seconds(absl::FunctionRef<void()> work) {
  const absl::Time start = absl::Now();
  work();
  return absl::ToDoubleSeconds(absl::Now() - start);
}

double Percentile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  return values.at(static_cast<size_t>(fraction * static_cast<double>(values.size())));
}

pid_t CoordinatorOf(const TestProject& project) {
  return LockHolder(project.root() + "/.platy/coordinator.lock").value();
}

double ProcessFigure(pid_t pid, const std::string& name) {
  const std::string status = Must(ReadFile(absl::StrCat("/proc/", pid, "/status")));
  return std::stod(status.substr(status.find("\n" + name + ":") + name.size() + 2));
}

double CpuSeconds(pid_t pid) {
  clockid_t clock = 0;
  timespec used{};
  clock_getcpuclockid(pid, &clock);
  clock_gettime(clock, &used);
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(used));
}

}  // namespace platy::bench

int main(int argc, char** argv) {
  namespace bench = platy::bench;
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const std::pair<std::string, void (*)()> benchmarks[] = {
      {"makespan", bench::Makespan}, {"night", bench::Night},
      {"sandbox", bench::Sandbox},   {"import", bench::Import},
      {"chain", bench::Chain},       {"claims", bench::Claims},
      {"reads", bench::Reads},       {"scale", bench::Scale},
      {"idle", bench::Idle},         {"checks", bench::Checks},
      {"takeover", bench::Takeover}, {"large", bench::LargeRepository}};
  std::cout << "Agents are scripted.\n\n| Work | Platy | Baseline | Target | |\n| --- | --- | --- "
               "| --- | --- |\n";
  int exit_status = 0;
  for (const auto& [name, run] : benchmarks) {
    if (argc > 1 && std::count(argv + 1, argv + argc, name) == 0) continue;
    try {
      run();
    } catch (const std::exception& error) {
      std::cerr << name << " could not be measured: " << error.what() << "\n";
      exit_status = 1;
    }
  }
  return exit_status;
}
