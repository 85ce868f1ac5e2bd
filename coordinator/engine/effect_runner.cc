#include "coordinator/engine/effect_runner.h"

#include "absl/synchronization/notification.h"
#include "coordinator/engine/backlog_follower.h"
#include "coordinator/forge/stacked_commits.h"

namespace platy {

int64_t EffectRunner::AddSession(rpc::CallPtr call) {
  absl::MutexLock lock(&mutex_);
  sessions_[++last_session_] = std::move(call);
  return last_session_;
}

rpc::CallPtr EffectRunner::RemoveSession(int64_t session) {
  absl::MutexLock lock(&mutex_);
  auto removed = sessions_.extract(session);
  return removed.empty() ? nullptr : std::move(removed.mapped());
}

void EffectRunner::CarryOut(Effect effect) {
  std::visit([this](auto& each) { Run(std::move(each)); }, effect);
}

void EffectRunner::Run(const SendOrder& effect) {
  absl::MutexLock lock(&mutex_);
  const auto session = sessions_.find(effect.session);
  if (session != sessions_.end()) session->second->Send(effect.order);
}

void EffectRunner::Run(const DropSession& effect) {
  if (const rpc::CallPtr call = RemoveSession(effect.session)) {
    call->Finish(
        effect.displaced
            ? absl::AlreadyExistsError("another worker has joined with a copy of this one's "
                                       "directory; remove the file `id` from the copy")
            : absl::UnavailableError("a lease of this worker expired; it must attend again"));
  }
}

void EffectRunner::Run(BuildCandidate effect) {
  git_thread_.Run([this, order = std::move(effect)] {
    // The branch's tip may have lost what the work depends on.
    if (order.landing.parent().empty()) CatchUpWithBacklog(project_, engine_);
    const BuildResult result = order.landing.has_proposal()
                                   ? forge::BuildForPullRequest(project_, lander_, order)
                                   : lander_.Build(order);
    engine_.Post([&](Rules& rules) { rules.queue.Built(order, result); });
  });
}

void EffectRunner::Run(MoveBranch effect) {
  git_thread_.Run([this, order = std::move(effect)] {
    const MoveResult result =
        IsOutdated(order) ? MoveResult{MoveResult::kTipChanged} : lander_.Move(order);
    engine_.Post([&](Rules& rules) { rules.queue.Moved(order, result); });
  });
}

void EffectRunner::Run(ProbeLanding effect) {
  absl::MutexLock lock(&mutex_);
  if (!probing_.insert(effect.landing.task_id()).second) return;
  git_thread_.Run([this, order = std::move(effect)] {
    const std::string& task_id = order.landing.task_id();
    if (lander_.Probe(order))
      engine_.Post([&](Rules& rules) { rules.queue.Unblock(order.landing); });
    absl::MutexLock inner(&mutex_);
    probing_.erase(task_id);
  });
}

void EffectRunner::FollowMerge(const v1::Landing& landing, const std::string& tip) {
  std::string warning;
  absl::Notification done;
  git_thread_.Run([&] {
    warning = lander_.CatchUp(landing, tip);
    done.Notify();
  });
  done.WaitForNotification();
  if (warning.empty()) return;
  engine_.Post([&](Rules& rules) { rules.queue.WarnOfCheckout(landing.task_id(), warning); });
}

bool EffectRunner::IsOutdated(const MoveBranch& order) {
  if (order.is_repeat) return false;
  CatchUpWithBacklog(project_, engine_);
  return engine_.Peek([&](const State& state) {
    return state.queues.Of(order.landings.front().branch()).IsMoveOutdated();
  });
}

}  // namespace platy
