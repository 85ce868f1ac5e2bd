#include <unistd.h>

#include <atomic>

#include "absl/time/clock.h"
#include "cli/agent_mcp_command.h"
#include "cli/commands.h"
#include "cli/config_command.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "cli/plan_command.h"
#include "cli/run_display.h"
#include "common/base/slots.h"
#include "common/base/text.h"
#include "common/process/background.h"
#include "common/process/signals.h"

namespace platy::cli {
namespace {

struct RunArguments : Arguments {
  std::vector<std::string> items;
  std::optional<int> workers;
  std::string agent;
  std::string model;
  bool dry_run = false;
  bool wait = false;
  bool detach = false;
  bool no_verify = false;
};

constexpr int kMostWorkerStarts = 4;
constexpr int kMostFruitlessReconnects = 5;
constexpr absl::Duration kWorkerExitPatience = absl::Seconds(20);

// The run's own worker. It has this command's environment, and stops when this process ends.
class OwnWorker {
 public:
  OwnWorker(const Layout& layout, const v1::StartRunResponse& started)
      : layout_(layout),
        arguments_(WorkerArguments(started.run_id(), started.workers(), started.verifiers())) {
    arguments_.emplace_back("--until-input-ends");
  }

  // Returns once it has gone, so that no process outlives the command.
  ~OwnWorker() {
    input_.Close();
    if (exited_ != nullptr) exited_->WaitFor(kWorkerExitPatience);
  }

  // Starts it, and again if it has died.
  absl::Status Keep() {
    if (exited_ != nullptr && !exited_->raised()) return absl::OkStatus();
    if (++starts_ > kMostWorkerStarts) {
      return absl::InternalError("the worker keeps dying; see .platy/platy.log");
    }
    ASSIGN_OR_RETURN(Pipe input, MakePipe());
    auto exited = std::make_shared<Latch>();
    RETURN_IF_ERROR(StartInBackground(layout_, {.argv = arguments_}, {.in = input.read.get()},
                                      [exited] { exited->Raise(); }));
    input_ = std::move(input.write);
    exited_ = std::move(exited);
    return absl::OkStatus();
  }

 private:
  const Layout& layout_;
  std::vector<std::string> arguments_;
  Fd input_;
  std::shared_ptr<Latch> exited_;
  int starts_ = 0;
};

// Shows the run until it ends, through any restart of the coordinator.
absl::StatusOr<v1::RunReport> Follow(Connection& connection, const v1::StartRunResponse& started) {
  OwnWorker worker(connection.layout(), started);
  if (started.workers() > 0) RETURN_IF_ERROR(worker.Keep());
  RunDisplay display;
  v1::WatchRunRequest watch;
  watch.set_run_id(started.run_id());
  watch.set_cursor(started.cursor());
  watch.set_may_return(connection.remote());
  for (int fruitless = 0; true; ++fruitless) {
    ASSIGN_OR_RETURN(const std::shared_ptr<rpc::Client> client, connection.Reconnect());
    const std::unique_ptr<rpc::Stream> stream = client->Open(watch);
    for (v1::RunUpdate update; stream->Read(update);) {
      display.Show(update);
      if (update.has_report()) return update.report();
      if (!update.events().empty()) {
        watch.set_cursor(update.events().rbegin()->sequence());
        fruitless = 0;
      }
      if (started.workers() > 0 && update.progress().state() == v1::RUN_STATE_RUNNING) {
        RETURN_IF_ERROR(worker.Keep());
      }
    }
    const absl::Status status = stream->Finish();
    if (!absl::IsUnavailable(status) || fruitless == kMostFruitlessReconnects) {
      return absl::InternalError(
          absl::StrCat("lost the run: ", status.message(),
                       "; see .platy/platy.log. `platy run` goes on from the saved work"));
    }
  }
}

ExitStatus ShowDryRun(const v1::StartRunResponse& planned, bool json) {
  if (json) return PrintJson(planned);
  Print(absl::StrCat(planned.outcome().summary(), " Agent: ", planned.agent(),
                     "; workers: ", planned.workers(), "; branch: ", planned.branch(), ".\n"));
  std::vector<std::vector<std::string>> rows;
  int wave = 0;
  for (const v1::StartRunResponse::Step& step : planned.steps()) {
    const bool is_first = std::exchange(wave, step.wave()) != step.wave();
    rows.push_back({is_first ? absl::StrCat("wave ", wave) : "",
                    ShortName(step.item_id(), step.task_id()), OneLine(step.title(), 80)});
  }
  for (const v1::ItemReason& entry : planned.blocked())
    rows.push_back({"blocked", entry.item_id(), entry.reason()});
  Print(Table(rows, "  "));
  return kDone;
}

Result Run(const RunArguments& arguments) {
  BlockStopSignals();
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  Connection connection(layout);
  v1::StartRunRequest request;
  for (const std::string& id : arguments.items) request.add_item_ids(CleanUtf8(id));
  if (connection.remote() && arguments.workers.value_or(0) > 0) {
    return absl::InvalidArgumentError(
        "a run on another machine uses the workers that have joined it; leave --workers out, and "
        "start one here with `platy worker`");
  }
  if (arguments.workers || connection.remote()) request.set_workers(arguments.workers.value_or(0));
  request.set_agent(CleanUtf8(arguments.agent));
  request.set_model(CleanUtf8(arguments.model));
  request.set_dry_run(arguments.dry_run);
  request.set_wait(arguments.wait);
  request.set_no_verify(arguments.no_verify);
  request.set_attached(!arguments.detach);

  v1::StartRunResponse started;
  RETURN_IF_ERROR(connection.Call(request, started));
  Warn(started.warnings());
  if (arguments.dry_run) return ShowDryRun(started, arguments.json);
  if (arguments.detach && started.has_run_id()) {
    if (arguments.json) return PrintJson(started);
    Print(started.outcome().summary() + " Follow it with `platy status` or `platy events -f`.\n");
    return kDone;
  }

  v1::RunReport report;
  if (started.has_run_id()) {
    ASSIGN_OR_RETURN(const std::shared_ptr<rpc::Client> client, connection.Client());
    Say(absl::StrCat(
        "Working ", Count(started.item_count(), "item"), " for ", started.branch(), " with ",
        started.agent(),
        started.workers() == 0 ? "" : absl::StrCat(", ", started.workers(), " at a time"), "."));
    std::atomic<int> interrupts = 0;
    const SignalWatcher signals([&] {
      // The worker saves the work by itself when this process is gone.
      if (++interrupts > 1) _exit(kFailed);
      v1::StopRunRequest stop;
      stop.set_run_id(started.run_id());
      v1::StopRunResponse response;
      const rpc::Client fresh = connection.remote() ? *client : rpc::Client(layout.socket());
      if (!fresh.Call(stop, response, absl::Seconds(5)).ok()) _exit(kFailed);
    });
    ASSIGN_OR_RETURN(report, Follow(connection, started));
    const auto& warnings = report.warnings();
    Warn({warnings.begin() + std::min(started.warnings_size(), warnings.size()), warnings.end()});
  } else {
    report.set_state(v1::RUN_STATE_FINISHED);
    report.set_branch(started.branch());
    *report.mutable_warnings() = started.warnings();
  }

  if (arguments.json) {
    PrintJson(report);
  } else {
    Print(started.has_run_id()
              ? DescribeReport(report)
              : started.outcome().summary() + " Add work with `platy add \"What to do\"`.\n");
  }
  return report.failed().empty() && report.blocked().empty() ? kDone : kFailed;
}

}  // namespace

void AddRunCommand(const Command& platy) {
  const Command run =
      platy.Add("run", "Have agents work the backlog, and land what passes",
                "Runs until nothing more can move. Ctrl-C saves the agents' work, and the same\n"
                "command goes on from there.");
  RunArguments& flags = run.Runs(Run);
  run.Value("items", &flags.items, "These and their open dependencies. Default: all open items")
      .Named("ID");
  run.Value("-j,--workers", &flags.workers, "Agents at once; 0 uses only workers that have joined")
      .Between(0, kMostSlots);
  run.Value("--agent", &flags.agent,
            "claude, codex, opencode, pi, gemini, copilot, or a name under run.agents")
      .Named("NAME");
  run.Value("--model", &flags.model, "The model of that agent").Named("NAME");
  run.Flag("--dry-run", flags.dry_run, "Only show what would be worked, wave by wave");
  run.Flag("--wait", flags.wait, "Keep going while items wait for a person");
  run.Flag("--detach", flags.detach, "Start the run and return; it does not need this command");
  run.Flag("--no-verify", flags.no_verify, "Land work without running run.verify");
  run.JsonFlag(flags);
  AddConfigCommand(platy);
  AddPlanCommand(platy);
  AddAgentMcpCommand(platy);
}

}  // namespace platy::cli
