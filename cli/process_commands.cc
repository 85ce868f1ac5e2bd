#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "absl/time/clock.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/background.h"
#include "common/process/linux.h"
#include "common/process/signals.h"
#include "coordinator/service/coordinator.h"
#include "platy/v1/admin.pb.h"
#include "worker-agent/handoff.h"
#include "worker-agent/supervisor.h"
#include "worker-agent/worker.h"

namespace platy::cli {
namespace {

struct CoordinatorArguments : Arguments {
  bool on_demand = false;
};

struct WorkerAgentFlags : Arguments {
  std::string agent;
};

struct WorkerFlags : Arguments {
  std::string dir, run_id;
  int slots = 4;
  std::optional<int> verify_slots;
  bool until_input_ends = false;
};

constexpr absl::Duration kShutdownPatience = absl::Seconds(20);
constexpr absl::Duration kExitPatience = absl::Seconds(10);

std::string LockOf(const std::string& dir) { return dir + "/lock"; }

// Each worker and worker-agent takes a connection.
void AllowManyFiles() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

struct ClaimedDir {
  std::string path;
  Fd lock;
};

absl::StatusOr<ClaimedDir> Claim(const std::string& dir) {
  RETURN_IF_ERROR(MakeDirs(dir));
  ASSIGN_OR_RETURN(std::string path, RealPath(dir));
  ASSIGN_OR_RETURN(Fd lock, LockFile(LockOf(path), absl::ZeroDuration()));
  return ClaimedDir{std::move(path), std::move(lock)};
}

// The lowest free one has the warmest worktrees, and whatever a killed worker left unsaved.
absl::StatusOr<ClaimedDir> ClaimWorkerDir(const Layout& layout) {
  RETURN_IF_ERROR(layout.CreateStateDir());
  for (int number = 1; true; ++number) {
    absl::StatusOr<ClaimedDir> dir = Claim(absl::StrCat(layout.workers_dir(), "/", number));
    if (!absl::IsUnavailable(dir.status())) return dir;
  }
}

// The lock files of the project's workers, and after each those of its worker-agents.
std::vector<std::string> WorkerLocks(const Layout& layout) {
  std::vector<std::string> locks;
  for (const std::string& worker : ListDir(layout.workers_dir())) {
    const std::string dir = layout.workers_dir() + "/" + worker;
    locks.push_back(LockOf(dir));
    for (const std::string& slot : ListDir(dir)) locks.push_back(LockOf(dir + "/" + slot));
  }
  return locks;
}

// Ends the process that holds the lock. Returns whether there was one.
bool EndHolder(const std::string& lock) {
  const std::optional<pid_t> holder = LockHolder(lock);
  // In another PID namespace the holder has no number here.
  if (!holder || *holder <= 0) return false;
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (LockHolder(lock) == holder) kill(*holder, signal);
    const absl::Time deadline = absl::Now() + kExitPatience;
    while (LockHolder(lock) == holder && absl::Now() < deadline)
      absl::SleepFor(absl::Milliseconds(5));
  }
  return true;
}

Result ServeCoordinator(const CoordinatorArguments& arguments) {
  BlockStopSignals();
  AllowManyFiles();
  ShareOneHeap();
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  Fd turn;
  if (!arguments.on_demand) {
    // One that was started on demand makes way, and no command starts another meanwhile.
    RETURN_IF_ERROR(layout.CreateStateDir());
    ASSIGN_OR_RETURN(turn, LockFile(layout.start_lock(), absl::InfiniteDuration()));
    RETURN_IF_ERROR(TakeOverFromOnDemand(layout));
  }
  const auto coordinator = Coordinator::Start(
      layout, arguments.on_demand ? Coordinator::Mode::kOnDemand : Coordinator::Mode::kForeground);
  turn.Close();
  if (arguments.on_demand) {
    WriteAll(STDOUT_FILENO, EncodeStartReport(coordinator.status())).IgnoreError();
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  RETURN_IF_ERROR(coordinator.status());
  if (!arguments.on_demand) Say("Serving " + layout.socket() + ". Ctrl-C stops.");
  const SignalWatcher signals([&] { (*coordinator)->RequestExit(); });
  const absl::Status status = (*coordinator)->Wait();
  // Closing the server would unlink the socket, which by now may be a successor's.
  if (absl::IsDataLoss(status)) _exit(ReportError(status));
  RETURN_IF_ERROR(status);
  return kDone;
}

Result ServeWorker(const WorkerFlags& flags) {
  BlockStopSignals();
  ASSIGN_OR_RETURN(const Layout layout, FindProject(flags.root));
  if (!layout.IsProject()) {
    return absl::FailedPreconditionError(
        layout.root + " is no Platy project; start the worker in one, or name it with --root");
  }
  ASSIGN_OR_RETURN(const ClaimedDir dir,
                   flags.dir.empty() ? ClaimWorkerDir(layout) : Claim(flags.dir));
  Connection connection(layout);
  Worker::Options options = {.dir = dir.path, .project = layout};
  options.offer.set_slots(flags.slots);
  options.offer.set_verify_slots(flags.verify_slots.value_or(flags.slots));
  options.offer.set_run_id(flags.run_id);
  options.connect = [&] { return connection.Reconnect(); };
  if (flags.run_id.empty()) {
    options.on_join = [&] {
      Say(absl::StrCat("Joined with ", Count(flags.slots, "slot"), " in ", dir.path, "."));
    };
  }
  Worker worker(std::move(options));
  const SignalWatcher signals([&] { worker.Stop(); });
  std::optional<InputWatcher> input;
  if (flags.until_input_ends) input.emplace([&] { worker.Stop(); });
  RETURN_IF_ERROR(worker.Run());
  return kDone;
}

Result ServeWorkerAgent(const WorkerAgentFlags& flags) {
  BlockStopSignals();
  const std::string worktree = HandoffWorktreeAround(flags.root.empty() ? "." : flags.root);
  if (worktree.empty()) {
    RETURN_IF_ERROR(Supervise());
    return kDone;
  }
  ASSIGN_OR_RETURN(const Layout layout, FindProject(worktree));
  Connection connection(layout);
  const auto call = [&](rpc::Message& request, rpc::Message& response) {
    return connection.Call(request, response);
  };
  ASSIGN_OR_RETURN(const bool ready, TakeOver({layout, CleanUtf8(BaseName(worktree)), worktree,
                                               flags.agent, call, Say}));
  return ready ? kDone : kFailed;
}

Result Stop(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  bool any = LockHolder(layout.coordinator_lock()).has_value();
  if (any) {
    v1::ShutdownResponse response;
    rpc::Client(layout.socket())
        .Call(v1::ShutdownRequest(), response, kShutdownPatience)
        .IgnoreError();
  }
  // Workers go before the coordinator, since they would start another.
  for (const std::string& lock : WorkerLocks(layout)) any |= EndHolder(lock);
  EndHolder(layout.coordinator_lock());
  Print(any ? "Stopped.\n" : "Nothing is running.\n");
  return kDone;
}

}  // namespace

void AddProcessCommands(const Command& platy) {
  const Command coordinator = platy.Add(
      "coordinator", "Run the coordinator in the foreground",
      "Other commands start one when they need it. It serves gRPC, with reflection, on the\n"
      "socket .platy/coordinator.sock.");
  coordinator.Flag("--on-demand", coordinator.Runs(ServeCoordinator).on_demand, "").Hidden();
  const Command worker = platy.Add(
      "worker", "Run a worker in the foreground",
      "It takes work from any run, with its own environment. `platy run` starts a worker\n"
      "of its own unless it is given --workers 0.");
  WorkerFlags& flags = worker.Runs(ServeWorker);
  worker.Value("--slots", &flags.slots, "Agents at once. Default: 4").Between(0, kMostSlots);
  worker.Value("--verify-slots", &flags.verify_slots, "Verifications at once. Default: as --slots")
      .Between(1, kMostSlots);
  worker.Value("--dir", &flags.dir, "For its mirror and worktrees. Default: under .platy/workers")
      .Named("DIR");
  worker.Value("--run", &flags.run_id, "").Hidden();
  worker.Flag("--until-input-ends", flags.until_input_ends, "").Hidden();
  const Command agent = platy.Add(
      "worker-agent", "Supervise one attempt in one worktree",
      "A worker starts one for each job. Start one yourself in a worktree from prepare_work, and\n"
      "an agent does that assignment; it is verified and handed in, but not integrated.");
  agent.Value("--agent", &agent.Runs(ServeWorkerAgent).agent, "Default: run.agent")
      .Named("NAME")
      .Text();
  platy
      .Add("stop", "Stop this project's runs, workers and coordinator",
           "Agents' work is saved first, and the next run goes on from there.")
      .Runs(Stop);
}

}  // namespace platy::cli
