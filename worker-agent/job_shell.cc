#include "worker-agent/job_shell.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "common/git/repository.h"

namespace platy {
namespace {

constexpr size_t kDetailBytes = 8 << 10;
// Between SIGTERM and SIGKILL.
constexpr absl::Duration kTermGrace = absl::Seconds(2);

std::string LastLine(absl::string_view text) {
  text = absl::StripTrailingAsciiWhitespace(text);
  return OneLine(text.substr(text.find_last_of("\r\n") + 1), 160);
}

}  // namespace

std::string JobMark(const std::string& lease) { return "PLATY_JOB=" + git::HashBlob(lease); }

JobShell::JobShell(const v1::Job& job, const v1::Lease& lease, const std::string& dir, int port,
                   Link& link, const Latch& stop)
    : job_(job),
      link_(link),
      stop_(stop),
      deadline_(absl::Now() + absl::Milliseconds(job.settings().timeout_ms())),
      command_{.dir = dir, .env = git::EnvironmentOutsideRepository(), .new_session = true} {
  Environment& env = command_.env;
  for (const char* name : {"PLATY_JOIN", "PLATY_JOB", "PLATYPUS_MCP_ROOT", "OLDPWD"})
    env.erase(name);
  env.insert(absl::StrSplit(JobMark(lease.token()), '='));
  env["PLATY_ITEM_ID"] = job.item_id();
  env["PLATY_TASK_ID"] = lease.task_id();
  env["PLATY_ATTEMPT"] = absl::StrCat(job.attempt());
  env["PLATY_PORT"] = absl::StrCat(port);
  env["PWD"] = dir;
  // If the job removes its .git, git must not find the user's repository further up.
  env["GIT_CEILING_DIRECTORIES"] = DirName(dir);
  secrets_.AddFrom(env);
  for (const v1::CopiedFile& file : job.files()) secrets_.AddFrom(file.content());
}

JobShell::~JobShell() { EndDescendants(kTermGrace); }

std::optional<v1::Failure> JobShell::RunSetup() {
  std::optional<v1::Failure> failure = RunEach(job_.settings().setup(), v1::FAILURE_KIND_SETUP);
  for (const pid_t pid : Children()) left_by_setup_.insert(pid);
  return failure;
}

AgentReport JobShell::RunAgent(const std::string& brief_path) {
  const v1::Agent& settings = job_.settings().agent();
  const std::unique_ptr<Agent> agent = NewAgent(settings);
  if (agent == nullptr) {
    return {WithOutput(v1::FAILURE_KIND_AGENT_UNUSABLE,
                       "this worker is too old for that kind of agent")};
  }
  link_.SetActivity("running " + settings.name());
  Step step = NewStep(agent->CommandLine());
  step.input_path = brief_path;
  step.longest_silence = absl::Milliseconds(job_.settings().stall_timeout_ms());
  if (agent->speaks_events()) {
    step.on_event = [&](absl::string_view line) {
      Print(agent->OnEvent(line));
      return agent->concluded();
    };
  }
  const absl::StatusOr<StepEnd> end = RunStep(step, stop_);
  EndDescendants(kTermGrace, [&](pid_t pid) { return left_by_setup_.count(pid) != 0; });
  if (!end.ok()) {
    return {WithOutput(v1::FAILURE_KIND_AGENT_UNUSABLE,
                       "the agent cannot be started in its worktree: " + MessageOf(end.status()))};
  }
  AgentReport report = agent->Report(end->exit_status);
  report.answer = CleanUtf8(secrets_.Mask(report.answer));
  if (end->cause != StepEnd::kExited) {
    report.failure = CutShort(*end, "the agent");
  } else if (report.failure.kind() != v1::FAILURE_KIND_UNSPECIFIED) {
    const std::string last = agent->concluded() ? "" : LastLine(output_);
    report.failure =
        WithOutput(report.failure.kind(),
                   absl::StrCat(report.failure.summary(), last.empty() ? "" : ": ", last));
  }
  return report;
}

std::optional<v1::Failure> JobShell::RunChecks() {
  return RunEach(job_.checks(), v1::FAILURE_KIND_CHECK);
}

std::optional<v1::Failure> JobShell::RunEach(
    const google::protobuf::RepeatedPtrField<std::string>& commands, v1::FailureKind kind) {
  for (const std::string& command : commands) {
    const std::string name = absl::StrCat(kind == v1::FAILURE_KIND_SETUP ? "set-up " : "", "`",
                                          OneLine(command, 60), "`");
    Print(absl::StrCat("$ ", command, "\n"));
    absl::StatusOr<StepEnd> end = RunStep(NewStep({"/bin/sh", "-c", command}), stop_);
    if (!end.ok()) return WithOutput(v1::FAILURE_KIND_SETUP, MessageOf(end.status()));
    if (end->leftover_output.is_open())
      leftover_outputs_.push_back(std::move(end->leftover_output));
    if (end->cause != StepEnd::kExited) return CutShort(*end, name);
    if (end->exit_status == 0) continue;
    const std::string last = LastLine(output_);
    return WithOutput(kind, absl::StrCat(name, " failed with status ", end->exit_status,
                                         last.empty() ? "" : ": ", last));
  }
  return std::nullopt;
}

Step JobShell::NewStep(std::vector<std::string> argv) {
  output_.clear();
  Step step = {.command = command_, .deadline = deadline_};
  step.command.argv = std::move(argv);
  step.on_text = [this](absl::string_view text) { Print(text); };
  for (const Fd& output : leftover_outputs_) step.to_drain.push_back(output.get());
  return step;
}

void JobShell::Print(absl::string_view text) {
  if (text.empty()) return;
  const std::string masked = secrets_.Mask(text);
  link_.Log(masked);
  if (std::string line = LastLine(masked); !line.empty()) link_.SetActivity(std::move(line));
  output_ += masked;
  if (output_.size() > 4 * kDetailBytes) output_.erase(0, output_.size() - 2 * kDetailBytes);
}

v1::Failure JobShell::CutShort(const StepEnd& end, const std::string& what) const {
  const v1::RunSettings& settings = job_.settings();
  if (end.cause == StepEnd::kStopped)
    return WithOutput(v1::FAILURE_KIND_INTERRUPTED, "interrupted");
  return WithOutput(
      v1::FAILURE_KIND_TIMEOUT,
      end.cause == StepEnd::kTimedOut
          ? absl::StrCat(what, " timed out after ", FormatMillis(settings.timeout_ms()),
                         " (run.timeout)")
          : absl::StrCat(what, " stalled: no output for ",
                         FormatMillis(settings.stall_timeout_ms()), " (run.stall_timeout)"));
}

v1::Failure JobShell::WithOutput(v1::FailureKind kind, const std::string& summary) const {
  v1::Failure failure;
  failure.set_kind(kind);
  failure.set_summary(OneLine(secrets_.Mask(summary)));
  failure.set_detail(Tail(output_, kDetailBytes));
  return failure;
}

}  // namespace platy
