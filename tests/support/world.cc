#include "tests/support/world.h"

#include "coordinator/rules/jobs/job_commands.h"
#include "coordinator/rules/merge_queue/branch_rules.h"
#include "coordinator/store/sqlite_store.h"

namespace platy {
namespace {

std::string ItemOf(const std::string& task_id) { return task_id.substr(0, task_id.rfind("-T")); }

}  // namespace

ItemWork Work(const std::string& id, const std::vector<std::string>& depends_on,
              const std::vector<std::string>& surfaces) {
  v1::TaskSpec spec;
  spec.set_id(id + "-T001");
  spec.set_item_id(id);
  spec.set_origin(v1::ORIGIN_BACKLOG);
  spec.set_priority(v1::PRIORITY_P1);
  spec.mutable_depends_on()->Add(depends_on.begin(), depends_on.end());
  spec.mutable_surfaces()->Add(surfaces.begin(), surfaces.end());
  return {id, "", {spec}};
}

World::World() : store_(Must(OpenSqliteStore(":memory:"))) {
  settings.set_branch("main");
  settings.set_verifiers(4);
  settings.add_verify("true");
  settings.set_serialize_overlap(true);
  settings.set_max_attempts(2);
  settings.set_lease_ms(1000);
  tip_ = AddCommit({});
  Restart();
}

void World::Do(absl::FunctionRef<void(Rules&)> command) {
  state_->Begin({now_ms_, now_ms_});
  Rules rules(*state_);
  command(rules);
  state_->Settle();
  Changes changes = state_->ledger.TakeChanges();
  if (!changes.batch.empty()) Must(store_->Commit(changes.batch));
  for (Effect& effect : changes.effects) {
    if (const auto* order = std::get_if<SendOrder>(&effect)) {
      Take(*order);
    } else if (!std::holds_alternative<DropSession>(effect)) {
      git_work_.push_back(std::move(effect));
    }
  }
  std::set<std::string> attempted;
  for (const auto& [token, entry] : state_->pool.leases()) {
    if (entry.lease.kind() != v1::JOB_KIND_ATTEMPT) continue;
    EXPECT_TRUE(attempted.insert(entry.lease.task_id()).second) << "two owners";
  }
}

void World::Take(const SendOrder& effect) {
  if (const v1::Lease& lease = effect.order.start(); effect.order.has_start()) {
    jobs_[lease.token()] = lease;
    bases_[lease.token()] = tip_;
    if (lease.kind() == v1::JOB_KIND_ATTEMPT) ++attempts_;
  }
  const auto job = jobs_.find(effect.order.stop());
  if (job == jobs_.end()) return;
  if (job->second.kind() == v1::JOB_KIND_ATTEMPT) {
    told_to_stop_.insert(job->first);
  } else {
    jobs_.erase(job);
  }
}

void World::Pass(int64_t millis) {
  now_ms_ += millis;
  Do([](Rules&) {});
}

void World::Restart() {
  git_work_.clear();
  state_ = Must(
      State::Restore(absl::StrCat("e", ++restarts_), Must(store_->Load()), {now_ms_, now_ms_}));
  Pass(0);
}

std::string World::StartRun(const std::vector<ItemWork>& items) {
  v1::Run run;
  *run.mutable_settings() = settings;
  if (verifies_base) run.set_base_commit(tip_);
  run.mutable_named_items()->Assign(named.begin(), named.end());
  std::string id;
  Do([&](Rules& rules) { id = Must(rules.runs.Start(run, items)); });
  return id;
}

void World::Attend(int slots, int verify_slots, const std::string& id) {
  v1::AttendRequest request;
  request.mutable_worker()->set_id(id);
  request.mutable_worker()->set_slots(slots);
  request.mutable_worker()->set_verify_slots(verify_slots);
  for (const auto& [token, lease] : jobs_) request.add_held_leases(token);
  Do([&](Rules& rules) { Must(rules.jobs.Attend(++sessions_, request)); });
}

std::vector<std::string> World::Busy(v1::JobKind kind) const {
  std::multiset<std::string> items;
  for (const auto& [token, entry] : state_->pool.leases()) {
    if (entry.lease.kind() == kind) items.insert(ItemOf(entry.lease.task_id()));
  }
  return {items.begin(), items.end()};
}

std::string World::LeaseOf(const std::string& item_id, v1::JobKind kind) const {
  for (const auto& [token, entry] : state_->pool.leases()) {
    if (entry.lease.kind() == kind && ItemOf(entry.lease.task_id()) == item_id) return token;
  }
  throw std::runtime_error(item_id + " has no such job");
}

absl::Status World::Finish(const std::string& lease, v1::FailureKind failure,
                           v1::FinishJobRequest result) {
  const v1::Lease job = jobs_.extract(lease).mapped();
  result.set_lease(lease);
  result.set_task_id(job.task_id());
  if (failure != v1::FAILURE_KIND_UNSPECIFIED) result.mutable_failure()->set_kind(failure);
  if (failure == v1::FAILURE_KIND_CHECK) result.mutable_failure()->set_command("make check");
  if (job.kind() == v1::JOB_KIND_ATTEMPT && result.ending() != v1::ENDING_ALREADY_DONE) {
    const std::string& base = bases_.at(lease);
    Items items = commits_.at(base).items;
    items.insert(ItemOf(job.task_id()));
    result.mutable_work()->set_base(base);
    result.mutable_work()->set_commit("work of " + lease);
    commits_[result.work().commit()] = {base, items};
  }
  absl::Status status;
  Do([&](Rules& rules) { status = rules.jobs.Finish(result); });
  return status;
}

void World::Submit(const std::vector<std::string>& item_ids) {
  for (const std::string& id : item_ids) Must(Finish(LeaseOf(id, v1::JOB_KIND_ATTEMPT)));
  SettleGit();
}

void World::Verify(const std::string& item_id) {
  VerifyUnder(LeaseOf(item_id, v1::JOB_KIND_VERIFICATION));
  SettleGit();
}

void World::VerifyUnder(const std::string& lease) {
  absl::StatusOr<JobOrder> order;
  Do([&](Rules& rules) { order = rules.jobs.Begin(lease); });
  if (!order.ok()) {
    jobs_.erase(lease);
    return;
  }
  ++verifications_;
  Commit& commit = commits_.at(order->commit);
  commit.verified = passes(commit.items);
  Must(Finish(lease, commit.verified ? v1::FAILURE_KIND_UNSPECIFIED : v1::FAILURE_KIND_CHECK));
}

void World::Complete(const std::string& lease) {
  if (jobs_.at(lease).kind() == v1::JOB_KIND_VERIFICATION) return VerifyUnder(lease);
  Finish(lease).IgnoreError();
}

void World::RunToEnd() {
  for (SettleGit(); !jobs_.empty(); SettleGit()) Complete(std::string(jobs_.begin()->first));
}

bool World::StepGit() {
  if (git_work_.empty()) return false;
  const Effect effect = std::move(git_work_.front());
  git_work_.pop_front();
  if (const auto* build = std::get_if<BuildCandidate>(&effect)) {
    const BuildResult result = Build(*build);
    Do([&](Rules& rules) { rules.queue.Built(*build, result); });
  } else if (const auto* move = std::get_if<MoveBranch>(&effect)) {
    const MoveResult result = Move(*move);
    if (std::exchange(crash_after_next_move, false)) {
      Restart();
    } else {
      Do([&](Rules& rules) { rules.queue.Moved(*move, result); });
    }
  } else if (const v1::Landing& blocked = std::get<ProbeLanding>(effect).landing;
             blocked.parent() != tip_) {
    Do([&](Rules& rules) { rules.queue.Unblock(blocked); });
  }
  return true;
}

void World::SettleGit() {
  while (StepGit()) continue;
}

void World::CommitFromOutside(const std::string& item) {
  Items items = commits_.at(tip_).items;
  if (!item.empty()) items.insert(item);
  tip_ = AddCommit({tip_, items});
}

BuildResult World::Build(const BuildCandidate& order) {
  const std::string& item = order.task.item_id();
  const std::string parent = order.landing.parent().empty() ? tip_ : order.landing.parent();
  Items items = commits_.at(parent).items;
  // It conflicts only with what has landed since its work began.
  const auto conflicts_at = [&](const std::string& commit) {
    Items newer = commits_.at(commit).items;
    if (order.landing.has_work()) {
      std::erase_if(newer, [&](const std::string& id) {
        return commits_.at(order.landing.work().base()).items.count(id) != 0;
      });
    }
    return conflicts(item, newer);
  };
  if (conflicts_at(parent)) {
    BuildResult result = {conflicts_at(tip_) ? BuildResult::kRejected : BuildResult::kDeferred};
    result.failure.set_kind(v1::FAILURE_KIND_CONFLICT);
    result.failure.add_conflicts("shared");
    return result;
  }
  items.insert(item);
  const bool closes =
      RoleOf(order, [](const auto&) { return false; }).value() == CandidateRole::kClosesItem;
  BuildResult result = {BuildResult::kBuilt, AddCommit({parent, items, closes ? item : ""}),
                        parent};
  result.paths = {"shared"};
  if (changes_tests.count(item) != 0) {
    items.insert("the branch's tests");
    result.protected_paths = {"tests/a.sh"};
    result.strict_candidate = AddCommit({parent, items});
  }
  return result;
}

MoveResult World::Move(const MoveBranch& order) {
  const std::string& target = order.landings.back().candidate();
  for (std::string commit = tip_; !commit.empty(); commit = commits_.at(commit).parent) {
    if (commit == target) return {MoveResult::kMoved};
  }
  if (tip_ != order.landings.front().parent()) return {MoveResult::kTipChanged};
  EXPECT_TRUE(commits_.at(target).verified || settings.verify().empty()) << "an unverified tip";
  for (const v1::Landing& landing : order.landings) {
    const Commit& commit = commits_.at(landing.candidate());
    EXPECT_EQ(commit.parent, std::exchange(tip_, landing.candidate()));
    if (commit.closes.empty()) continue;
    EXPECT_THAT(closed_, Not(Contains(commit.closes)));
    closed_.push_back(commit.closes);
  }
  return {MoveResult::kMoved};
}

std::string World::AddCommit(Commit commit) {
  return commits_.emplace(absl::StrCat("c", commits_.size()), std::move(commit)).first->first;
}

const v1::Task& World::task(const std::string& item_id) {
  return state_->tasks.TasksOf(item_id).at(0)->record;
}

const v1::RunReport& World::report(const std::string& run_id) {
  return state_->runs.Find(run_id)->report();
}

}  // namespace platy
