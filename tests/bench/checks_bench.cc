// Platy's own share of a validate_code call, with a checker that does nothing.
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "tests/bench/bench.h"

namespace platy::bench {
namespace {

constexpr int kFiles = 10'000;
constexpr int kCalls = 200;

std::string PathOf(int number, const char* extension) {
  return absl::StrFormat("src/part%d/unit%d.%s", number / 50, number, extension);
}

// Sources of about 2 kB. Each includes its own header and two others.
void AddSources(const TestProject& project) {
  constexpr int kUnits = kFiles / 2;
  for (int unit = 0; unit < kUnits; ++unit) {
    std::string header, source;
    for (int i = 0; i < 3; ++i) {
      absl::StrAppendFormat(&source, "#include \"%s\"\n", PathOf((unit + i * 1000) % kUnits, "h"));
    }
    for (int i = 0; i < 40; ++i) {
      absl::StrAppendFormat(&header, "int unit%d_step%d(int width, int height);\n", unit, i);
      absl::StrAppendFormat(&source, "int unit%d_step%d(int w, int h) { return w * h; }\n", unit,
                            i);
    }
    project.Write(PathOf(unit, "h"), header);
    project.Write(PathOf(unit, "c"), source);
  }
}

}  // namespace

void Checks() {
  TestProject project;
  AddSources(project);
  project.Write(
      "platy.yaml",
      R"(checks: [{name: none, files: ["**/*.{c,h}"], command: ["true", "{files}"], format: gcc}])");
  project.Sh("git add -A && git -c gc.auto=0 commit -qm Sources");
  Pipe in = Must(MakePipe());
  Pipe out = Must(MakePipe());
  const pid_t bridge = Must(
      Spawn({{kBinary, "mcp"}, project.root(), project.env()}, {in.read.get(), out.write.get()}));
  out.write.Close();
  const auto time_call = [&](int unit) {
    const Json arguments = {{"file_path", PathOf(unit, "h")}, {"content", "int changed;\n"}};
    const std::string request =
        mcp::Dump({{"jsonrpc", "2.0"},
                   {"id", 1},
                   {"method", "tools/call"},
                   {"params", {{"name", "validate_code"}, {"arguments", arguments}}}});
    std::string reply;
    const double seconds = Seconds([&] {
      Must(WriteAll(in.write.get(), request + "\n"));
      while (!absl::EndsWith(reply, "\n") && ReadSome(out.read.get(), reply) > 0) continue;
    });
    if (!absl::StrContains(reply, "computed")) throw std::runtime_error("a wrong answer: " + reply);
    return seconds * 1000;
  };

  const double first = time_call(0);
  const double cpu_before = CpuSeconds(CoordinatorOf(project));
  std::vector<double> warm;
  for (int call = 1; call <= kCalls; ++call) {
    project.Write(PathOf(call, "c"), project.Read(PathOf(call, "c")) + "int edited;\n");
    warm.push_back(time_call(call));
  }
  const double cpu = (CpuSeconds(CoordinatorOf(project)) - cpu_before) * 1000 / kCalls;
  project.Platy({"stop"});
  const double restarted = time_call(0);
  in.write.Close();
  WaitForExit(bridge);

  const double median = Percentile(warm, 0.5);
  Report("validate_code with impact, 10,000 files, after an edit, the checker being `true`",
         absl::StrFormat("%.1f ms median, %.1f ms p95; %.1f ms of coordinator CPU", median,
                         Percentile(warm, 0.95), cpu),
         "", "20 ms", Met(median <= 20));
  Report("The same call: the first ever; the first after a restart",
         absl::StrFormat("%.0f ms; %.0f ms", first, restarted), "", "", Verdict::kNoTarget);
}

}  // namespace platy::bench
