#include <sys/resource.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "cli/service_log.h"
#include "common/process/background.h"
#include "common/process/linux.h"
#include "common/process/signals.h"
#include "common/rpc/join.h"
#include "coordinator/app/coordinator.h"
#include "coordinator/app/failover.h"
#include "coordinator/store/stores.h"
#include "mcp-bridge/streamable_http.h"

namespace platy::cli {
namespace {

struct CoordinatorFlags : Arguments {
  bool on_demand = false;
  std::string listen, http, store;
  TlsFiles tls;
  ServiceLog log;
};

// Each worker and worker-agent takes a connection.
void AllowManyFiles() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

absl::StatusOr<Coordinator::Options> OptionsFrom(const CoordinatorFlags& flags) {
  Coordinator::Options options = {
      .mode = flags.on_demand ? Coordinator::Mode::kOnDemand : Coordinator::Mode::kForeground,
      .store = flags.store,
      .listen = flags.listen,
      .interpreter = mcp::NewHttpInterpreter(),
      .http = flags.http};
  if (flags.on_demand) return options;
  if (!flags.http.empty()) {
    RETURN_IF_ERROR(InContext("--http", rpc::ParseAddress(flags.http).status()));
  }
  if (!flags.listen.empty()) {
    RETURN_IF_ERROR(InContext("--listen", rpc::ParseAddress(flags.listen).status()));
  }
  if (!(flags.tls.certificate + flags.tls.key + flags.tls.authority).empty()) {
    ASSIGN_OR_RETURN(options.identity, LoadIdentity(flags.tls));
  }
  options.note = std::bind_front(&ServiceLog::Note, &flags.log);
  options.on_event = std::bind_front(&ServiceLog::Record, &flags.log);
  return options;
}

Result ServeCoordinator(const CoordinatorFlags& flags) {
  BlockStopSignals();
  AllowManyFiles();
  ShareOneHeap();
  ASSIGN_OR_RETURN(const Layout layout, FindProject(flags.root));
  ASSIGN_OR_RETURN(const Coordinator::Options options, OptionsFrom(flags));
  Fd turn;
  if (!flags.on_demand) {
    // One that was started on demand makes way, and no command starts another meanwhile.
    RETURN_IF_ERROR(layout.CreateStateDir());
    ASSIGN_OR_RETURN(turn, LockFile(layout.start_lock(), absl::InfiniteDuration()));
    RETURN_IF_ERROR(TakeOverFromOnDemand(layout));
  }
  absl::Status status;
  if (IsShared(flags.store)) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Failover> failover, Failover::Join(layout, options));
    turn.Close();
    const SignalWatcher signals([&] { failover->RequestExit(); });
    status = failover->Run();
  } else {
    const auto coordinator = Coordinator::Start(layout, options);
    turn.Close();
    if (flags.on_demand) {
      WriteAll(STDOUT_FILENO, EncodeStartReport(coordinator.status())).IgnoreError();
      dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    RETURN_IF_ERROR(coordinator.status());
    const SignalWatcher signals([&] { (*coordinator)->RequestExit(absl::OkStatus()); });
    status = (*coordinator)->Wait();
    // Closing the server would unlink the socket, which by now may be a successor's.
    if (absl::IsDataLoss(status)) _exit(ReportError(status));
  }
  RETURN_IF_ERROR(status);
  options.note("stopped", "Stopped. Runs go on with the next coordinator.");
  return kDone;
}

}  // namespace

void AddCoordinatorCommand(const Command& platy) {
  const Command command = platy.Add(
      "coordinator", "Run the coordinator in the foreground",
      "Other commands start one when they need it. It serves gRPC, with reflection, on the\n"
      "socket .platy/coordinator.sock. With --listen, other machines can join: see `platy "
      "invite`.");
  CoordinatorFlags& flags = command.Runs(ServeCoordinator);
  command.Value("--listen", &flags.listen, "Also serve there, with TLS, such as 0.0.0.0:7420")
      .Named("HOST:PORT");
  command
      .Value("--http", &flags.http,
             "Serve the dashboard, /mcp and /metrics there: plain on loopback, else with TLS")
      .Named("HOST:PORT");
  command
      .Value("--store", &flags.store,
             "postgresql://..., which standbys can share, or a file. Default: .platy/platy.db")
      .Named("URL");
  command.Value("--tls-cert", &flags.tls.certificate, "Your own certificate chain, in PEM")
      .Named("FILE");
  command.Value("--tls-key", &flags.tls.key, "Its key").Named("FILE");
  command.Value("--tls-ca", &flags.tls.authority, "Its authority, for join strings to trust")
      .Named("FILE");
  flags.log.AddFlag(command);
  command.Flag("--on-demand", flags.on_demand, "").Hidden();
}

}  // namespace platy::cli
