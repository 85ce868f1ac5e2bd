#include "coordinator/app/coordinator.h"

#include <poll.h>
#include <unistd.h>

#include <thread>

#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/folder_identity.h"
#include "common/base/host.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/process/folder_watch.h"
#include "common/process/linux.h"
#include "common/process/signals.h"
#include "common/rpc/join.h"
#include "common/rpc/server.h"
#include "coordinator/access/access.h"
#include "coordinator/app/features.h"
#include "coordinator/dashboard/dashboard.h"
#include "coordinator/engine/backlog_follower.h"
#include "coordinator/engine/notifier.h"
#include "coordinator/handlers/services.h"
#include "coordinator/handlers/tool_call.h"
#include "coordinator/landing/leftovers.h"
#include "coordinator/landing/work_archive.h"
#include "coordinator/store/sqlite_store.h"
#include "coordinator/store/stores.h"
#include "coordinator/upkeep/moving_in.h"
#include "platy/v1/admin.pb.h"

namespace platy {
namespace {

constexpr absl::Duration kIdleLimit = absl::Seconds(60);
// Time to open the address that `platy ui` has printed, perhaps through a tunnel.
constexpr absl::Duration kIdleLimitWithDashboard = absl::Minutes(15);
// For a coordinator that is on its way out.
constexpr absl::Duration kLockPatience = absl::Seconds(10);
// For attempts to save their work when the coordinator is told to stop.
constexpr absl::Duration kStopPatience = absl::Seconds(15);
// For a landing that the last coordinator left half done.
constexpr absl::Duration kLandingPatience = absl::Seconds(10);
// For a fetch or a push that is under way. The next coordinator finds out what became of it.
constexpr absl::Duration kRemotePatience = absl::Seconds(2);

constexpr absl::Duration kLookInterval = absl::Milliseconds(5);
// The kernel does not tell a folder's watcher that one above it has moved.
constexpr int kMoveCheckIntervalMs = 250;

std::string HomeOf(const Layout& layout) { return OneLine(HostName() + ":" + layout.root, 4096); }

absl::StatusOr<std::vector<v1::Landing>> LandedIn(Store& store) {
  std::vector<v1::Landing> landed;
  RETURN_IF_ERROR(store.Scan(RowKind::kLanding, [&](const Row& row) {
    v1::Landing landing;
    if (landing.ParseFromString(row.value) && landing.state() == v1::LANDING_STATE_LANDED)
      landed.push_back(std::move(landing));
    return absl::OkStatus();
  }));
  return landed;
}

class LocalCoordinator : public Coordinator {
 public:
  LocalCoordinator(const Layout& layout, Options options, std::string home = "")
      : options_(std::move(options)), project_(layout, std::move(home)), folder_(layout.root) {}

  ~LocalCoordinator() override {
    Latch done;
    const std::jthread impatient([&] {
      if (!done.WaitFor(kRemotePatience)) project_.hang_up().Raise();
    });

    // The engine closes first, so that the end of a worker's or watcher's call changes nothing.
    if (engine_) engine_->Close();
    if (follower_.joinable()) follower_.join();
    if (dashboard_) dashboard_->Close();
    tls_server_.reset();
    server_.reset();
    if (effects_) effects_->Drain();
    tidier_.Drain();
    done.Raise();
  }

  absl::Status OpenOnSqlite() {
    const Layout& layout = project_.layout();
    if (options_.mode == Mode::kEphemeral) {
      store_file_ = ":memory:";
    } else if (options_.store.empty()) {
      RETURN_IF_ERROR(RefuseIfServedFromElsewhere(layout));
      store_file_ = layout.store();
    } else {
      ASSIGN_OR_RETURN(store_file_, SqlitePathOf(options_.store));
    }
    if (options_.mode != Mode::kEphemeral) {
      ASSIGN_OR_RETURN(lock_, LockProject(layout));
    }
    ASSIGN_OR_RETURN(own_store_, OpenSqliteStore(store_file_));
    if (!options_.store.empty()) RETURN_IF_ERROR(NoteStore(layout, store_file_));
    return Open(*own_store_);
  }

  absl::Status Open(Store& store) {
    // A coordinator that ends in order takes its socket along.
    if (options_.mode != Mode::kEphemeral && Exists(project_.layout().socket())) {
      project_
          .WithRepository([](const git::Repository& repository) {
            RemoveUnfinishedWrites(repository.common_dir());
            return absl::OkStatus();
          })
          .IgnoreError();
    }
    archive_.emplace(store, project_);
    RETURN_IF_ERROR(archive_->Reconcile());
    ASSIGN_OR_RETURN(engine_, Engine::Open(store));
    effects_ = std::make_unique<EffectRunner>(*engine_, project_);
    StopRunsThatCannotGoOn();
    engine_->Start([this](Effect effect) { effects_->CarryOut(std::move(effect)); },
                   std::bind_front(&LocalCoordinator::RequestExit, this),
                   std::bind_front(&LocalCoordinator::Observe, this));
    ASSIGN_OR_RETURN(access_, Access::Open(store, options_.identity, [this](const std::string& id) {
                       engine_->Post([&](Rules& rules) { rules.jobs.CutOff(id); });
                     }));
    services_ = std::make_unique<Services>(project_, store, *engine_, *effects_, *access_,
                                           *archive_, notifier_);
    RETURN_IF_ERROR(MoveIn(project_, *engine_));
    RETURN_IF_ERROR(RecallClosures(store));
    follower_ = std::thread([this] { FollowBacklog(project_, *engine_); });
    if (project_.home().empty()) AwaitInterruptedLandings();

    rpc::Handlers handlers;
    AddFeatures(*services_, handlers);
    AddAdminService(handlers);
    dashboard_.emplace(*services_, options_.interpreter).AddHandlers(handlers);
    return Listen(handlers);
  }

  absl::Status Wait() override {
    FolderWatch watch(project_.layout().state_dir(), FolderWatch::Events::kRemovals);
    while (!exit_.raised()) {
      if (!watch.TakeChanges()) watch.Restart();
      RETURN_IF_ERROR(RefuseIfMoved());
      if ((own_store_ && !Exists(store_file_)) || !Exists(project_.layout().coordinator_lock())) {
        return absl::DataLossError("the coordinator's files in .platy/ were removed");
      }
      const absl::Duration idle = HasRuns() ? absl::ZeroDuration() : server_->IdleTime();
      const absl::Duration limit = dashboard_->listening() ? kIdleLimitWithDashboard : kIdleLimit;
      if (options_.mode == Mode::kOnDemand && idle >= limit) break;
      pollfd fds[] = {{exit_.fd(), POLLIN, 0}, {watch.fd(), POLLIN, 0}};
      poll(fds, 2, kMoveCheckIntervalMs);
    }
    engine_->Close();
    absl::MutexLock lock(&mutex_);
    return failure_;
  }

  void RequestExit(const absl::Status& cause) override {
    absl::MutexLock lock(&mutex_);
    failure_.Update(cause);
    exit_.Raise();
  }

  std::unique_ptr<rpc::Client> NewClient() override { return server_->NewClient(); }

 private:
  // Its socket has moved with the folder, but every path that it knows leads to the old place.
  absl::Status RefuseIfMoved() const {
    if (folder_.IsStillThere()) return absl::OkStatus();
    return absl::AbortedError("the project's folder was moved or removed");
  }

  absl::Status RecallClosures(Store& store) {
    // The landings in a shared store may be other clones', and their commits with them.
    if (options_.mode != Mode::kEphemeral && project_.home().empty())
      RETURN_IF_ERROR(project_.RecallLandings([&] { return LandedIn(store); }));
    ASSIGN_OR_RETURN(const auto completions, engine_->Read([](const State& state) {
      return state.records.completions().all();
    }));
    for (const v1::Completion& completion : completions)
      project_.NoteCompleted(completion.id(), completion.commit());
    return absl::OkStatus();
  }

  absl::Status Listen(const rpc::Handlers& handlers) {
    const Layout& layout = project_.layout();
    if (!options_.listen.empty()) {
      ASSIGN_OR_RETURN(const rpc::Address address, rpc::ParseAddress(options_.listen));
      ASSIGN_OR_RETURN(const TlsIdentity identity, access_->Identity());
      const v1::Certificate& certificate = identity.certificate;
      ASSIGN_OR_RETURN(
          tls_server_,
          rpc::Server::StartTls(handlers, {options_.listen, certificate.key(), certificate.chain()},
                                access_->gate()));
      access_->set_listening(absl::StrCat(address.host, ":", tls_server_->port()));
    }
    ASSIGN_OR_RETURN(
        server_,
        rpc::Server::Start(handlers, options_.mode == Mode::kEphemeral ? "" : layout.socket(),
                           dashboard_->Lending(access_->gate())));
    dashboard_->Connect(*server_);
    if (!options_.http.empty()) {
      ASSIGN_OR_RETURN(const std::string origin, dashboard_->Listen(options_.http));
      options_.note("serving_http", "The dashboard, /mcp and /metrics are at " + origin);
    }
    options_.note("serving", absl::StrCat("Serving ", layout.socket(),
                                          tls_server_ ? " and " + access_->listening() : "",
                                          ". Ctrl-C stops."));
    return absl::OkStatus();
  }

  // Git has their items as closed already, so a command would be told that all is done while the
  // user's checkout still lags behind its branch.
  void AwaitInterruptedLandings() {
    const auto is_calm = [](const State& state) {
      return absl::c_none_of(state.runs.active(), [&](const RunEntry& run) {
        return state.queues.Of(run.settings().branch()).IsMovingFor(run);
      });
    };
    engine_
        ->Await([&] { return engine_->Peek(is_calm); },
                {.limit = kLandingPatience, .longest_pause = kLookInterval})
        .IgnoreError();
  }

  // A run that lands on another clone's own branch must not go on here.
  void StopRunsThatCannotGoOn() {
    engine_->Post([&](Rules& rules) {
      for (const RunEntry& run : rules.state.runs.active()) {
        const std::string& home = run.record.home();
        if (home.empty() || home == HomeOf(project_.layout()) || !run.settings().remote().empty())
          continue;
        rules.runs.Stop(run.id(), "it lands in " + home + ", and has no run.remote");
      }
    });
  }

  void Observe(const v1::Event& event) {
    options_.on_event(event);
    // Whoever has asked for a draft is waiting for it.
    const auto is_of_draft = [&](const State& state) {
      const v1::Run* run = event.has_run_id() ? state.runs.Find(event.run_id()) : nullptr;
      return run != nullptr && run->drafts();
    };
    if (Notifier::IsWorthTelling(event) && !engine_->Peek(is_of_draft)) notifier_.Tell(event);
    if (event.type() != "task_landed" || project_.home().empty()) return;
    // If this fails, the next coordinator does it.
    tidier_.Run([this, id = event.task_id()] { archive_->Drop(id).IgnoreError(); });
  }

  bool HasRuns() {
    return engine_->Peek([](const State& state) { return !state.runs.active().empty(); });
  }

  // Lets attempts save their work, and watchers hear the end, before the calls are closed.
  absl::Status StopRuns() {
    RETURN_IF_ERROR(engine_->Apply([](Rules& rules) {
      for (const RunEntry& run : rules.state.runs.active())
        rules.runs.Stop(run.id(), "by `platy stop`");
    }));
    const auto is_quiet = [&] { return !HasRuns() && services_->watchers == 0; };
    RETURN_IF_ERROR(
        engine_->Await(is_quiet, {.limit = kStopPatience, .longest_pause = kLookInterval})
            .status());
    return engine_->Apply([](Rules& rules) { rules.jobs.DismissWorkers(); });
  }

  void AddAdminService(rpc::Handlers& handlers) {
    handlers.AddQuick<v1::GetInfoRequest>(
        [this](const v1::GetInfoRequest&, const rpc::CallPtr& call) {
          if (const absl::Status moved = RefuseIfMoved(); !moved.ok()) RequestExit(moved);
          // Or a client would spend all its retries on a coordinator that is on its way out.
          if (exit_.raised())
            return call->Finish(absl::UnavailableError("the coordinator is stopping"));
          v1::GetInfoResponse info;
          info.set_version(kVersion);
          info.set_build_time(OwnBuildTime());
          info.set_pid(getpid());
          info.set_on_demand(options_.mode == Mode::kOnDemand);
          call->Reply(info);
        });
    handlers.AddStream<v1::ShutdownRequest>(
        [this](const v1::ShutdownRequest& request, rpc::Call& call) {
          if (!request.hand_over()) RETURN_IF_ERROR(StopRuns());
          call.Reply(v1::ShutdownResponse());
          RequestExit(absl::OkStatus());
          return absl::OkStatus();
        });
  }

  const Options options_;
  Fd lock_;
  Latch exit_;
  absl::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  Project project_;
  const FolderIdentity folder_;
  std::string store_file_;
  // Null if the store is shared.
  std::unique_ptr<Store> own_store_;
  std::optional<WorkArchive> archive_;
  ThreadPool tidier_{1};
  Notifier notifier_{project_.layout().root};
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<EffectRunner> effects_;
  std::unique_ptr<Access> access_;
  std::unique_ptr<Services> services_;
  std::thread follower_;
  std::optional<dashboard::Dashboard> dashboard_;
  std::unique_ptr<rpc::Server> server_;
  std::unique_ptr<rpc::Server> tls_server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Start(const Layout& layout,
                                                                const Options& options) {
  auto coordinator = std::make_unique<LocalCoordinator>(layout, options);
  RETURN_IF_ERROR(WithRepairAdvice(coordinator->OpenOnSqlite()));
  return coordinator;
}

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::StartOnShared(const Layout& layout,
                                                                        const Options& options,
                                                                        Store& store) {
  auto coordinator = std::make_unique<LocalCoordinator>(layout, options, HomeOf(layout));
  RETURN_IF_ERROR(coordinator->Open(store));
  return coordinator;
}

absl::StatusOr<Fd> LockProject(const Layout& layout) {
  RETURN_IF_ERROR(layout.CreateStateDir());
  absl::StatusOr<Fd> lock = LockFile(layout.coordinator_lock(), kLockPatience);
  if (!absl::IsUnavailable(lock.status())) return lock;
  return absl::AlreadyExistsError(absl::StrCat("this project has a coordinator already, process ",
                                               LockHolder(layout.coordinator_lock()).value_or(0),
                                               "; end it with `platy stop`"));
}

}  // namespace platy
