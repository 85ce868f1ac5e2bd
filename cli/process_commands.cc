#include <unistd.h>

#include <csignal>

#include "absl/time/clock.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/joined.h"
#include "cli/output.h"
#include "cli/service_log.h"
#include "common/base/files.h"
#include "common/base/labels.h"
#include "common/base/slots.h"
#include "common/base/text.h"
#include "common/base/worker_home.h"
#include "common/process/signals.h"
#include "common/process/subprocess.h"
#include "common/rpc/join.h"
#include "platy/v1/admin.pb.h"
#include "worker-agent/handoff.h"
#include "worker-agent/supervisor.h"
#include "worker-agent/worker.h"

namespace platy::cli {
namespace {

struct WorkerAgentFlags : Arguments {
  std::string agent;
};

struct WorkerFlags : Arguments {
  std::string dir, run_id, join_file;
  std::vector<std::string> labels;
  ServiceLog log;
  int slots = 4;
  std::optional<int> verify_slots;
  bool until_input_ends = false;
};

constexpr absl::Duration kShutdownPatience = absl::Seconds(20);
constexpr absl::Duration kSignalPatience = absl::Seconds(10);

std::string LockOf(const std::string& dir) { return dir + "/lock"; }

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
absl::StatusOr<ClaimedDir> ClaimAmong(const std::string& workers_dir) {
  for (int number = 1; true; ++number) {
    absl::StatusOr<ClaimedDir> dir = Claim(absl::StrCat(workers_dir, "/", number));
    if (!absl::IsUnavailable(dir.status())) return dir;
  }
}

// The lock files of the project's workers, and after each those of its worker-agents.
std::vector<std::string> WorkerLocks(const Layout& layout) {
  std::vector<std::string> locks;
  for (const std::string& dir : WorkerFolders(layout)) {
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
    const absl::Time deadline = absl::Now() + kSignalPatience;
    while (LockHolder(lock) == holder && absl::Now() < deadline)
      absl::SleepFor(absl::Milliseconds(5));
  }
  return true;
}

// Where a worker without a project keeps its directories.
absl::StatusOr<std::string> OwnWorkersDir() {
  if (const std::string state = UserStateDir(); !state.empty()) return state + "/workers";
  return absl::FailedPreconditionError("$HOME is not set; give the worker a directory with --dir");
}

// Fills in the way to the coordinator. Returns the folder for a worker that was given no directory.
absl::StatusOr<std::string> ChooseCoordinator(const WorkerFlags& flags, Worker::Options& options) {
  UseJoinFile(flags.join_file);
  if (HasJoin()) {
    ASSIGN_OR_RETURN(const v1::Join join, GivenJoin());
    if (join.role() != v1::ROLE_WORKER) {
      return absl::InvalidArgumentError(
          absl::StrCat("this join string has the role ", Spell(join.role()),
                       "; a worker needs one from `platy invite --role worker`"));
    }
    options.join = rpc::FormatJoin(join);
    options.join_file = JoinFile();
    return flags.dir.empty() ? OwnWorkersDir() : "";
  }
  ASSIGN_OR_RETURN(const Layout layout, FindProject(flags.root));
  if (!layout.IsProject()) {
    return absl::FailedPreconditionError(
        layout.root +
        " is no Platy project; start the worker in one, or name it with --root, or "
        "join another machine with a string from `platy invite` in PLATY_JOIN");
  }
  options.project = layout;
  options.connect = [connection = std::make_shared<Connection>(layout)](const rpc::Pause& pause) {
    return connection->Reconnect(pause);
  };
  RETURN_IF_ERROR(layout.CreateStateDir());
  return MakeWorkerHome(layout);
}

Result ServeWorker(const WorkerFlags& flags) {
  BlockStopSignals();
  Worker::Options options;
  options.offer.mutable_labels()->Add(flags.labels.begin(), flags.labels.end());
  RETURN_IF_ERROR(InContext("--label", NormalizeLabels(*options.offer.mutable_labels())));
  ASSIGN_OR_RETURN(const std::string workers_dir, ChooseCoordinator(flags, options));
  ASSIGN_OR_RETURN(const ClaimedDir dir,
                   flags.dir.empty() ? ClaimAmong(workers_dir) : Claim(flags.dir));
  options.dir = dir.path;
  options.offer.set_slots(flags.slots);
  options.offer.set_verify_slots(flags.verify_slots.value_or(flags.slots));
  options.offer.set_run_id(flags.run_id);
  if (flags.run_id.empty()) {
    options.on_join = [&] {
      flags.log.Note("joined", absl::StrCat("Joined with ", Count(flags.slots, "slot"), " in ",
                                            dir.path, "."));
    };
    options.on_trouble = [&](const absl::Status& cause) {
      flags.log.Note("reconnecting", absl::StrCat("Trying again: ", cause.message(), "."));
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
  Connection connection = Connection::Local(layout);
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
  const Command worker = platy.Add(
      "worker", "Run a worker in the foreground",
      "It takes work from any run, with its own environment. `platy run` starts a worker\n"
      "of its own unless it is given --workers 0. With a join string in PLATY_JOIN, it works for\n"
      "the coordinator on another machine, and needs no checkout.");
  WorkerFlags& flags = worker.Runs(ServeWorker);
  worker.Value("--slots", &flags.slots, "Agents at once. Default: 4").Between(0, kMostSlots);
  worker.Value("--verify-slots", &flags.verify_slots, "Verifications at once. Default: as --slots")
      .Between(1, kMostSlots);
  worker
      .Value("--dir", &flags.dir,
             "For its mirror and worktrees. Default: under ~/.local/state/platy")
      .Named("DIR");
  worker.Value("--label", &flags.labels, "What items may ask for under worker_labels. Repeatable")
      .Named("LABEL")
      .SplitAtCommas();
  worker.Value("--join-file", &flags.join_file, "A file with the join string").Named("FILE");
  flags.log.AddFlag(worker);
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
