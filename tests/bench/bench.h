// The benchmarks of docs/performance.md. Each adds rows to one table.
#ifndef PLATY_TESTS_BENCH_BENCH_H_
#define PLATY_TESTS_BENCH_BENCH_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tests/support/test_project.h"

namespace platy::bench {

enum class Verdict { kMet, kMissed, kNoTarget };

inline Verdict Met(bool met) { return met ? Verdict::kMet : Verdict::kMissed; }

void Report(const std::string& work, const std::string& platy, const std::string& baseline,
            const std::string& target, Verdict verdict);

double Seconds(absl::FunctionRef<void()> work);
// `fraction` is 0.5 for the median.
double Percentile(std::vector<double> values, double fraction);

pid_t CoordinatorOf(const TestProject& project);
// A number from /proc/<pid>/status, such as "VmRSS", which is in kB.
double ProcessFigure(pid_t pid, const std::string& name);
double CpuSeconds(pid_t pid);

// runs_bench.cc
void Makespan();
void Night();
void Sandbox();
void Chain();
void Idle();
void Checks();

// reads_bench.cc
void Reads();
void Import();

// claims_bench.cc
void Claims();
void Scale();

// machines_bench.cc
void Takeover();
void LargeRepository();

}  // namespace platy::bench

#endif  // PLATY_TESTS_BENCH_BENCH_H_
