#include "worker-agent/job_shell.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/strict_shell.h"
#include "worker-agent/agent_watch.h"
#include "worker-agent/agents/adapters.h"
#include "worker-agent/attempt_relay.h"
#include "worker-agent/machine_paths.h"
#include "worker-agent/output_lines.h"
#include "worker-agent/user_models.h"

namespace platy {
namespace {

constexpr size_t kDetailBytes = 8 << 10;
constexpr size_t kAnswerBytes = 8 << 10;
// The answer of a plain command is the end of its output.
constexpr size_t kCommandAnswerBytes = 1000;
constexpr absl::Duration kAsidePatience = absl::Seconds(60);
// The shell's exit status.
constexpr int kNoSuchCommand = 127;
// Between SIGTERM and SIGKILL.
constexpr absl::Duration kTermGrace = absl::Seconds(2);

std::string ResumptionNote(const std::string& dir) {
  return absl::StrCat(
      "This conversation goes on after a break. Your work is now in `", dir,
      "`; use that folder, whichever you used before. Below is the task as it stands, "
      "ending with anything that went wrong.\n\n");
}

}  // namespace

JobShell::JobShell(const v1::Job& job, const v1::Lease& lease, const std::string& dir, int port,
                   Link& link, const Latch& stop)
    : job_(job),
      is_review_(lease.kind() == v1::JOB_KIND_REVIEW),
      link_(link),
      stop_(stop),
      deadline_(TimeAwake() + absl::Milliseconds(job.settings().timeout_ms())),
      command_{.dir = dir, .env = JobEnvironment(job, lease, dir, port), .new_session = true} {
  secrets_.AddFrom(CurrentEnvironment());
  for (const v1::CopiedFile& file : job.files()) secrets_.AddFrom(file.content());
}

JobShell::~JobShell() { EndDescendants(kTermGrace); }

std::optional<v1::Failure> JobShell::Confine(Sandbox sandbox) {
  sandbox.FitToUser(job_.settings(), command_.env);
  sandbox_ = std::move(sandbox);
  // Tools would put their files there, and it is hidden.
  command_.env.erase("XDG_RUNTIME_DIR");
  const absl::Status usable = Sandbox::Check();
  if (usable.ok()) return std::nullopt;
  // A verifier's fault is not the candidate's.
  return WithOutput(job_.brief().empty() ? v1::FAILURE_KIND_LOST : v1::FAILURE_KIND_AGENT_UNUSABLE,
                    "nothing was run, as " + MessageOf(usable));
}

std::vector<std::string> JobShell::Wrapper() const {
  return sandbox_ ? sandbox_->Wrapper(command_.dir, command_.env) : std::vector<std::string>();
}

std::optional<v1::Failure> JobShell::RunSetup() {
  std::optional<v1::Failure> failure = RunEach(job_.settings().setup(), v1::FAILURE_KIND_SETUP);
  for (const pid_t pid : Children()) left_by_setup_.insert(pid);
  return failure;
}

AgentReport JobShell::RunAgent(const std::string& scratch, Chore chore) {
  chore_ = std::move(chore);
  link_.SetActivity("running " + job_.settings().agent().name());
  // The agent's own state is not for the set-up and the checks to write.
  const std::optional<Sandbox> for_commands = sandbox_;
  absl::StatusOr<AgentReport> report = RunOrResume(scratch);
  sandbox_ = for_commands;
  command_.env.erase("PLATY_RESULT");
  RemoveTree(scratch).IgnoreError();
  if (report.ok()) return *std::move(report);
  return {WithOutput(v1::FAILURE_KIND_AGENT_UNUSABLE,
                     "the agent cannot be started in its worktree: " + MessageOf(report.status()))};
}

// A program that only the user's checkout has, as in its node_modules, is run from there.
v1::Agent JobShell::AgentToRun() const {
  v1::Agent agent = job_.settings().agent();
  if (agent.command().empty() || job_.clone().folders().empty() ||
      FindProgram(agent.command(0), Lookup(command_.env, "PATH"), command_.dir))
    return agent;
  const std::string& checkout = job_.clone().folders(0);
  if (const auto program = FindProgram(agent.command(0), GetEnv("PATH"), checkout))
    agent.set_command(0, CleanUtf8((*program)[0] == '/' ? *program : checkout + "/" + *program));
  return agent;
}

absl::StatusOr<AgentReport> JobShell::RunOrResume(const std::string& scratch) {
  const v1::Agent settings = AgentToRun();
  const std::string run_dir = scratch + "/run";
  const std::string tools_dir = scratch + "/tools";
  RETURN_IF_ERROR(RemoveTree(scratch));
  RETURN_IF_ERROR(MakeDirs(tools_dir));
  const ResultFile& result = result_.emplace(tools_dir, is_review_);
  command_.env["PLATY_RESULT"] = result.path();
  AgentSetup setup = {.settings = settings,
                      .limits = job_.limits(),
                      .dollars = job_.allowance().usd(),
                      .worktree = command_.dir,
                      .scratch = run_dir,
                      .env = command_.env,
                      .confined = sandbox_.has_value()};
  setup.longest_silence = absl::Milliseconds(job_.settings().stall_timeout_ms());
  setup.run = [&](const std::vector<std::string>& argv, const Environment& more_env) {
    return RunAside(argv, more_env, run_dir);
  };
  std::unique_ptr<rpc::Server> relay;
  if (settings.kind() != v1::AGENT_KIND_COMMAND) {
    ASSIGN_OR_RETURN(relay, StartRelay(tools_dir, link_, secrets_, result));
    setup.mcp_server = {OwnProgram(), "agent-mcp", tools_dir, command_.dir};
  }
  if (sandbox_) {
    sandbox_->AllowAgent(settings, command_.env);
    sandbox_->writable.insert(sandbox_->writable.end(), {run_dir, tools_dir});
  }

  const v1::Conversation& earlier = job_.conversation();
  if (earlier.agent() == settings.name() && earlier.kind() == settings.kind()) {
    absl::StatusOr<AgentReport> report = RunAgentOnce(setup, earlier);
    const bool never_began =
        !report.ok() || (report->failure.kind() == v1::FAILURE_KIND_AGENT &&
                         TokensOf(report->usage) == 0 && report->conversation.transcript().empty());
    if (!never_began) return report;
    Print(absl::StrCat("the conversation cannot go on (",
                       report.ok() ? report->failure.summary() : MessageOf(report.status()),
                       "); starting a new one\n"));
  }
  return RunAgentOnce(setup, {});
}

absl::StatusOr<AgentReport> JobShell::RunAgentOnce(AgentSetup setup,
                                                   const v1::Conversation& earlier) {
  const AgentFacts& facts = FactsOf(setup.settings);
  const std::string brief_path = setup.scratch + "/brief.md";
  const std::string prompt =
      absl::StrCat(earlier.transcript().empty() ? "" : ResumptionNote(command_.dir), brief_);
  RETURN_IF_ERROR(RemoveTree(setup.scratch));
  RETURN_IF_ERROR(WriteFile(brief_path, prompt));
  if (setup.settings.model().empty() && setup.settings.kind() != v1::AGENT_KIND_COMMAND) {
    ASSIGN_OR_RETURN(UserModels models, LoadUserModels());
    setup.settings.set_model(models[facts.program]);
  }
  const std::unique_ptr<Agent> agent = NewAgent(std::move(setup));
  if (agent == nullptr)
    return absl::UnimplementedError("this worker is too old for that kind of agent");
  ASSIGN_OR_RETURN(Launch launch, agent->Start(prompt, earlier));

  // In the sandbox this would look like a failure of the agent's own.
  if (!FindProgram(launch.argv.at(0), Lookup(command_.env, "PATH"), command_.dir))
    return absl::NotFoundError(
        absl::StrCat("\"", OneLine(launch.argv[0]), "\" is not installed, or not executable"));
  Step step = NewStep(launch.argv);
  for (auto& [name, value] : launch.more_env) step.command.env[name] = std::move(value);
  if (!launch.listens) step.input_path = brief_path;
  step.longest_silence = absl::Milliseconds(job_.settings().stall_timeout_ms());
  AgentWatch watch(*agent, launch.listens, job_, link_, secrets_, step.on_text);
  if (agent->speaks_events()) step.dialogue = &watch;
  // It ends first, since its processes would be taken for the agent's.
  std::optional<Repeater> repeater(chore_);
  ASSIGN_OR_RETURN(const StepEnd end, RunStep(step, stop_));
  repeater.reset();
  link_.StopListening();
  EndAgentsProcesses();
  deadline_ += end.waited;
  agent->OnExit(end.exit_status);

  const AgentProgress& progress = agent->progress();
  const bool succeeded =
      progress.concluded && progress.failure.kind() == v1::FAILURE_KIND_UNSPECIFIED;
  AgentReport report = {.usage = watch.usage()};
  report.answer = Tail(
      absl::StripAsciiWhitespace(agent->speaks_events() ? secrets_.Mask(progress.answer) : output_),
      agent->speaks_events() ? kAnswerBytes : kCommandAnswerBytes);
  if (watch.objection() && !stop_.raised()) {
    // Its last request may have been the one that crossed the line.
    if (!succeeded) report.failure = *watch.objection();
  } else if (end.cause != StepEnd::kExited) {
    report.failure = CutShort(end, "the agent");
  } else if (!progress.concluded) {
    const std::string last = LastTellingLine(output_);
    report.failure = WithOutput(v1::FAILURE_KIND_AGENT,
                                absl::StrCat(facts.title, " exited with status ", end.exit_status,
                                             agent->speaks_events() ? " and no result" : "",
                                             last.empty() ? "" : ": ", last));
  } else if (!succeeded) {
    report.failure = WithOutput(progress.failure.kind(), progress.failure.summary());
    report.failure.set_retry_after_ms(progress.failure.retry_after_ms());
  }
  TakeResult(report);
  if (TokensOf(report.usage) > 0) Print(absl::StrCat("used: ", DescribeUsage(report.usage), "\n"));
  if (progress.began) {
    report.conversation = ConversationOf(*agent, earlier.charged_usd() + report.usage.cost_usd());
  }
  return report;
}

void JobShell::TakeResult(AgentReport& report) const {
  const v1::FailureKind kind = report.failure.kind();
  if (!result_ || (kind != v1::FAILURE_KIND_UNSPECIFIED && kind != v1::FAILURE_KIND_AGENT)) return;
  const absl::StatusOr<AgentResult> result = result_->Read();
  const bool failed = kind == v1::FAILURE_KIND_AGENT;
  if (!result.ok()) {
    if (!failed)
      report.failure =
          WithOutput(v1::FAILURE_KIND_AGENT,
                     "the result in $PLATY_RESULT is malformed: " + MessageOf(result.status()));
    return;
  }
  // A script that stops short often exits with an error as well.
  const bool stops_short = result->ending == v1::ENDING_QUESTION ||
                           result->ending == v1::ENDING_GAVE_UP ||
                           result->ending == v1::ENDING_REVISE;
  if (failed && !stops_short) return;
  report.failure.Clear();
  report.ending = result->ending;
  if (!result->summary.empty()) report.answer = Head(secrets_.Mask(result->summary), kAnswerBytes);
}

v1::Conversation JobShell::ConversationOf(Agent& agent, double charged_usd) {
  absl::StatusOr<v1::Conversation> conversation = agent.SaveConversation();
  if (!conversation.ok()) {
    Print(
        absl::StrCat("the conversation cannot be kept: ", MessageOf(conversation.status()), "\n"));
    return {};
  }
  conversation->set_agent(job_.settings().agent().name());
  conversation->set_kind(job_.settings().agent().kind());
  conversation->set_charged_usd(charged_usd);
  return *std::move(conversation);
}

// It also runs for a job that is stopping, whose conversation is to be kept.
absl::StatusOr<std::string> JobShell::RunAside(const std::vector<std::string>& argv,
                                               const Environment& more_env,
                                               const std::string& scratch) {
  Step step = NewStep(argv);
  for (const auto& [name, value] : more_env) step.command.env[name] = value;
  step.deadline = TimeAwake() + kAsidePatience;
  // Some CLIs exit before a pipe has taken all their output.
  step.output_path = absl::StrCat(scratch, "/", RandomId());
  std::string complaints;
  step.on_text = [&](absl::string_view text) { complaints = secrets_.Mask(text); };
  ASSIGN_OR_RETURN(const StepEnd end, RunStep(step, Latch()));
  EndAgentsProcesses();
  if (end.cause != StepEnd::kExited) return absl::DeadlineExceededError("the CLI did not answer");
  if (end.exit_status != 0) return absl::InternalError("the CLI failed: " + LastLine(complaints));
  return ReadTranscript(scratch, step.output_path);
}

void JobShell::EndAgentsProcesses() {
  EndDescendants(kTermGrace, [&](pid_t pid) { return left_by_setup_.count(pid) != 0; });
}

std::optional<v1::Failure> JobShell::RunChecks() {
  check_output_.clear();
  return RunEach(job_.checks(), v1::FAILURE_KIND_CHECK);
}

std::string JobShell::check_output() const { return Tail(check_output_, kAnswerBytes); }

std::optional<v1::Failure> JobShell::RunEach(
    const google::protobuf::RepeatedPtrField<std::string>& commands, v1::FailureKind kind) {
  for (const std::string& command : commands) {
    const std::string name = absl::StrCat(kind == v1::FAILURE_KIND_SETUP ? "set-up " : "", "`",
                                          OneLine(command, 60), "`");
    Print(absl::StrCat("$ ", command, "\n"));
    absl::StatusOr<StepEnd> end = RunStep(NewStep(StrictShell(command)), stop_);
    if (!end.ok()) return WithOutput(v1::FAILURE_KIND_SETUP, MessageOf(end.status()));
    absl::StrAppend(&check_output_, "$ ", secrets_.Mask(command), "\n", output_);
    if (end->leftover_output.is_open())
      leftover_outputs_.push_back(std::move(end->leftover_output));
    if (end->cause == StepEnd::kExited && end->exit_status == 0) continue;
    const std::string last = LastTellingLine(output_);
    v1::Failure failure =
        end->cause != StepEnd::kExited
            ? CutShort(*end, name)
            : WithOutput(kind, absl::StrCat(name, " failed with status ", end->exit_status,
                                            last.empty() ? "" : ": ", last));
    failure.set_command(command);
    failure.set_may_be_machine(failure.kind() == v1::FAILURE_KIND_SETUP ||
                               end->exit_status == kNoSuchCommand);
    return failure;
  }
  return std::nullopt;
}

Step JobShell::NewStep(const std::vector<std::string>& argv) {
  output_.clear();
  Step step = {.command = command_, .deadline = deadline_};
  step.command.argv = Wrapper();
  step.command.argv.insert(step.command.argv.end(), argv.begin(), argv.end());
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
  const std::string advice = sandbox_ && kind != v1::FAILURE_KIND_INTERRUPTED
                                 ? sandbox_->Explain(output_, command_.env)
                                 : "";
  failure.set_summary(OneLine(secrets_.Mask(summary)) +
                      (advice.empty() ? "" : " (" + OneLine(advice) + ")"));
  failure.set_detail(Tail(output_, kDetailBytes));
  return failure;
}

}  // namespace platy
