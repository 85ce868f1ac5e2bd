#include "coordinator/app/failover.h"

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/thread_pool.h"
#include "common/rpc/join.h"
#include "coordinator/backlog/project.h"
#include "coordinator/landing/remote.h"
#include "coordinator/store/postgres_store.h"
#include "coordinator/store/stores.h"

namespace platy {
namespace {

constexpr absl::Duration kTryInterval = absl::Milliseconds(400);
// After a turn that went wrong, so that another coordinator gets the next.
constexpr absl::Duration kPauseAfterFailure = absl::Seconds(1);
constexpr absl::Duration kLockLinger = absl::Seconds(6);
constexpr absl::Duration kRefreshInterval = absl::Minutes(1);

}  // namespace

absl::StatusOr<std::unique_ptr<Failover>> Failover::Join(const Layout& layout,
                                                         Coordinator::Options options) {
  ASSIGN_OR_RETURN(Fd lock, LockProject(layout));
  return std::unique_ptr<Failover>(new Failover(layout, std::move(options), std::move(lock)));
}

Failover::Failover(Layout layout, Coordinator::Options options, Fd lock)
    : layout_(std::move(layout)), options_(std::move(options)), lock_(std::move(lock)) {}

absl::Status Failover::Run() {
  ThreadPool refresher(1);
  const absl::Cleanup hang_up = [this] { standing_by_.hang_up().Raise(); };
  absl::Time refreshed = absl::Now();
  absl::Status last;
  while (!exit_.raised()) {
    const absl::Status status = TakeTurn();
    const bool standing_by = absl::IsAlreadyExists(status);
    if (status.ok() || absl::IsDataLoss(status)) return status;
    if (!has_reached_store_) {
      if (!standing_by) return status;
      const absl::Status fit = Refresh();
      // The lock may still be this clone's own, from before a crash.
      if (!fit.ok() && absl::Now() - refreshed < kLockLinger && !exit_.WaitFor(kTryInterval))
        continue;
      if (exit_.raised()) break;
      RETURN_IF_ERROR(fit);
      RETURN_IF_ERROR(NoteStore(layout_, options_.store));
      has_reached_store_ = true;
      WarnOfAddresses();
    }
    if (std::exchange(last, status) != status) {
      options_.note("standby", absl::StrCat("Standing by: ", status.message(), "."));
    }
    if (absl::Now() - refreshed > kRefreshInterval) {
      refreshed = absl::Now();
      refresher.Run([this] { Refresh().IgnoreError(); });
    }
    exit_.WaitFor(standing_by ? kTryInterval : kPauseAfterFailure);
  }
  return absl::OkStatus();
}

void Failover::RequestExit() {
  exit_.Raise();
  standing_by_.hang_up().Raise();
  EndTurn(absl::OkStatus());
}

absl::Status Failover::TakeTurn() {
  {
    absl::MutexLock lock(&mutex_);
    if (exit_.raised()) return absl::OkStatus();
    end_of_turn_.reset();
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store,
                   OpenPostgresStore(options_.store, std::bind_front(&Failover::EndTurn, this)));
  RETURN_IF_ERROR(NoteStore(layout_, options_.store));
  ASSIGN_OR_RETURN(const std::unique_ptr<Coordinator> coordinator,
                   Coordinator::StartOnShared(layout_, options_, *store));
  has_reached_store_ = true;
  {
    absl::MutexLock lock(&mutex_);
    if (end_of_turn_) return *end_of_turn_;
    active_ = coordinator.get();
  }
  absl::Status status = coordinator->Wait();
  absl::MutexLock lock(&mutex_);
  active_ = nullptr;
  return status;
}

void Failover::EndTurn(const absl::Status& cause) {
  absl::MutexLock lock(&mutex_);
  end_of_turn_ = cause;
  if (active_ != nullptr) active_->RequestExit(cause);
}

// No error, since the active coordinator may have the port, or the address may move with the lock.
void Failover::WarnOfAddresses() const {
  for (const std::string& text : {options_.listen, options_.http}) {
    const absl::StatusOr<rpc::Address> address = rpc::ParseAddress(text);
    if (!address.ok() || rpc::CanListenOn(*address)) continue;
    options_.note("cannot_listen",
                  absl::StrCat("It cannot listen on ", text, " now: the port is taken, or the ",
                               "host is not this one. If that lasts, it cannot take over."));
  }
}

absl::Status Failover::Refresh() {
  const ProjectView view = Project(layout_).View();
  const std::string& remote = view.config.run.remote();
  if (remote.empty()) {
    return absl::FailedPreconditionError(
        "the store has an active coordinator, and a standby can only take over work that lands on "
        "a remote; set run.remote in this clone's platy.yaml");
  }
  const RemoteBranch branch(standing_by_, remote, view.branch);
  RETURN_IF_ERROR(branch.CheckConfigured());
  return branch.Fetch().status();
}

}  // namespace platy
