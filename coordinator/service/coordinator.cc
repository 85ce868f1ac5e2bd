#include "coordinator/service/coordinator.h"

#include <poll.h>
#include <unistd.h>

#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/version.h"
#include "common/process/folder_watch.h"
#include "common/process/linux.h"
#include "common/process/signals.h"
#include "common/rpc/server.h"
#include "coordinator/plato/service.h"
#include "coordinator/platypus/moving_in.h"
#include "coordinator/platypus/tool_call.h"
#include "coordinator/service/backlog_follower.h"
#include "coordinator/service/services.h"
#include "coordinator/store/sqlite_store.h"
#include "platy/v1/admin.pb.h"

namespace platy {
namespace {

constexpr absl::Duration kIdleLimit = absl::Seconds(60);
// For a coordinator that is on its way out.
constexpr absl::Duration kLockPatience = absl::Seconds(10);
// For attempts to save their work when the coordinator is told to stop.
constexpr absl::Duration kStopPatience = absl::Seconds(15);

class LocalCoordinator : public Coordinator {
 public:
  LocalCoordinator(const Layout& layout, Mode mode) : mode_(mode), project_(layout) {}

  ~LocalCoordinator() override {
    follower_.reset();
    // The engine closes first, so that the end of a worker's or watcher's call changes nothing.
    if (engine_) engine_->Close();
    server_.reset();
    if (effects_) effects_->Drain();
  }

  absl::Status Open() {
    const Layout& layout = project_.layout();
    const bool lasting = mode_ != Mode::kEphemeral;
    if (lasting) RETURN_IF_ERROR(TakeLock());
    ASSIGN_OR_RETURN(store_, OpenSqliteStore(lasting ? layout.store() : ":memory:"));
    ASSIGN_OR_RETURN(engine_, Engine::Open(*store_));
    effects_ = std::make_unique<EffectRunner>(*engine_, project_);
    services_ = std::make_unique<Services>(project_, *store_, *engine_, *effects_);
    engine_->Start([this](Effect effect) { effects_->CarryOut(std::move(effect)); },
                   [this](const absl::Status& failure) {
                     failure_ = failure;
                     RequestExit();
                   });
    RETURN_IF_ERROR(platypus::MoveIn(project_, *engine_));
    RETURN_IF_ERROR(engine_->Execute([&](State& state) {
      for (const v1::Completion& completion : state.records().completions().all())
        project_.NoteCompleted(completion.id(), completion.commit());
      return absl::OkStatus();
    }));
    follower_.emplace(project_, *engine_);

    rpc::Handlers handlers;
    AddBacklogService(*services_, handlers);
    AddCheckService(*services_, handlers);
    AddInspectService(*services_, handlers);
    AddMilestoneService(*services_, handlers);
    AddPlannerService(*services_, handlers);
    plato::AddTools(*services_, handlers);
    platypus::AddTools(*services_, handlers);
    AddRunService(*services_, handlers);
    AddWorkerService(*services_, handlers);
    AddAdminService(handlers);
    ASSIGN_OR_RETURN(server_,
                     rpc::Server::Start(std::move(handlers), lasting ? layout.socket() : ""));
    return absl::OkStatus();
  }

  absl::Status Wait() override {
    FolderWatch watch(project_.layout().state_dir(), FolderWatch::Events::kRemovals);
    while (!exit_.raised()) {
      watch.TakeChanges();
      if (!Exists(project_.layout().store()) || !Exists(project_.layout().coordinator_lock())) {
        return absl::DataLossError("the coordinator's files in .platy/ were removed");
      }
      const absl::Duration idle = HasRuns() ? absl::ZeroDuration() : server_->IdleTime();
      if (mode_ == Mode::kOnDemand && idle >= kIdleLimit) break;
      pollfd fds[] = {{exit_.fd(), POLLIN, 0}, {watch.fd(), POLLIN, 0}};
      const auto patience = static_cast<int>(absl::ToInt64Milliseconds(kIdleLimit - idle)) + 1;
      poll(fds, 2, mode_ == Mode::kOnDemand ? patience : -1);
    }
    engine_->Close();
    return failure_;
  }

  void RequestExit() override { exit_.Raise(); }

  std::unique_ptr<rpc::Client> NewClient() override { return server_->NewClient(); }

 private:
  absl::Status TakeLock() {
    const Layout& layout = project_.layout();
    RETURN_IF_ERROR(layout.CreateStateDir());
    absl::StatusOr<Fd> lock = LockFile(layout.coordinator_lock(), kLockPatience);
    if (absl::IsUnavailable(lock.status())) {
      return absl::AlreadyExistsError(absl::StrCat(
          "this project has a coordinator already, process ",
          LockHolder(layout.coordinator_lock()).value_or(0), "; end it with `platy stop`"));
    }
    ASSIGN_OR_RETURN(lock_, std::move(lock));
    return absl::OkStatus();
  }

  bool HasRuns() {
    bool any = false;
    engine_->Post([&](State& state) {
      any = !state.active_runs().empty();
      return absl::OkStatus();
    });
    return any;
  }

  // Lets attempts save their work, and watchers hear the end, before the calls are closed.
  absl::Status StopRuns() {
    RETURN_IF_ERROR(engine_->Execute([](State& state) {
      for (const auto& run : state.active_runs()) state.StopRun(run->id(), "by `platy stop`");
      return absl::OkStatus();
    }));
    const absl::Time deadline = absl::Now() + kStopPatience;
    while ((HasRuns() || services_->watchers > 0) && absl::Now() < deadline) {
      absl::SleepFor(absl::Milliseconds(10));
    }
    return engine_->Execute([](State& state) {
      state.DismissWorkers();
      return absl::OkStatus();
    });
  }

  void AddAdminService(rpc::Handlers& handlers) {
    handlers.AddQuick<v1::GetInfoRequest>(
        [this](const v1::GetInfoRequest&, const rpc::CallPtr& call) {
          // Or a client would spend all its retries on a coordinator that is on its way out.
          if (exit_.raised())
            return call->Finish(absl::UnavailableError("the coordinator is stopping"));
          v1::GetInfoResponse info;
          info.set_version(kVersion);
          info.set_build_time(OwnBuildTime());
          info.set_pid(getpid());
          info.set_on_demand(mode_ == Mode::kOnDemand);
          call->Reply(info);
        });
    handlers.AddStream<v1::ShutdownRequest>(
        [this](const v1::ShutdownRequest& request, rpc::Call& call) {
          if (!request.hand_over()) RETURN_IF_ERROR(StopRuns());
          call.Reply(v1::ShutdownResponse());
          RequestExit();
          return absl::OkStatus();
        });
  }

  const Mode mode_;
  Fd lock_;
  Latch exit_;
  // Written by the engine's writer, and read after that has ended.
  absl::Status failure_;
  Project project_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<EffectRunner> effects_;
  std::unique_ptr<Services> services_;
  std::optional<BacklogFollower> follower_;
  std::unique_ptr<rpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Start(const Layout& layout, Mode mode) {
  auto coordinator = std::make_unique<LocalCoordinator>(layout, mode);
  RETURN_IF_ERROR(coordinator->Open());
  return coordinator;
}

}  // namespace platy
