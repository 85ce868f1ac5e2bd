#include "tests/simulation/branch.h"

namespace platy::simulation {

Branch::Branch(const Scenario& scenario) : scenario_(scenario), commits_{{"c0", Commit()}} {}

std::string Branch::AddSnapshot(const std::string& lease, const std::string& earlier, bool bad,
                                bool alters_tests) {
  const int number = snapshot_count() + 1;
  return snapshots_
      .emplace(absl::StrCat("w", number), Snapshot{number, lease, earlier, bad, alters_tests})
      .first->first;
}

bool Branch::BuildsOn(std::string id, const std::string& earlier) const {
  while (!id.empty() && id != earlier) id = snapshots_.at(id).earlier;
  return !id.empty();
}

BuildResult Branch::Build(const BuildCandidate& order) {
  const CandidateRole role = *RoleOf(order, [&](const std::string& id) { return HasLanded(id); });
  if (role == CandidateRole::kNotNeeded) return {BuildResult::kAlreadyLanded};
  const PlannedTask& task = scenario_.tasks.at(order.task.id());
  const v1::Work& work = order.landing.work();
  const auto& under = order.landing.proposal().under();
  const std::string parent = order.landing.parent().empty()
                                 ? Foundation({under.begin(), under.end()}, order.landing.branch())
                                 : order.landing.parent();
  std::set<std::string> lands = {order.task.id()};
  if (role == CandidateRole::kClosesItem) lands.insert(order.task.item_id());
  if (order.landing.already_done()) {
    return {.candidate = Add(parent, std::move(lands), commits_.at(parent).broken),
            .parent = parent,
            .tip = tip_};
  }
  if (!ConflictOf(task, work, parent).empty()) {
    if (under.empty() && ConflictOf(task, work, tip_).empty()) return {BuildResult::kDeferred};
    BuildResult result = {BuildResult::kRejected};
    result.failure.set_kind(v1::FAILURE_KIND_CONFLICT);
    result.failure.set_summary("it conflicts");
    result.failure.add_conflicts(ConflictOf(task, work, under.empty() ? tip_ : parent));
    return result;
  }
  const bool broken = commits_.at(parent).broken || snapshot(work.commit()).bad ||
                      IsNewTo(work, task.fails_with, parent);
  BuildResult result = {BuildResult::kBuilt, Add(parent, std::move(lands), broken), parent};
  commits_.at(result.candidate).claims_own_pass = !order.batched;
  result.tip = tip_;
  result.paths = {order.task.id()};
  if (!task.conflicts_with.empty()) result.paths.push_back(task.conflicts_with);
  if (task.changes_hot_file) result.paths.emplace_back(kHotFile);
  if (snapshot(work.commit()).alters_tests && order.landing.branch() == kBranch) {
    result.protected_paths = {"tests"};
    result.strict_candidate = Add(parent, {}, /*broken=*/true);
  }
  return result;
}

std::string Branch::ConflictOf(const PlannedTask& task, const v1::Work& work,
                               const std::string& commit) const {
  for (const auto& [id, other] : scenario_.tasks) {
    if (task.changes_hot_file && other.changes_hot_file && IsNewTo(work, id, commit))
      return kHotFile;
  }
  return IsNewTo(work, task.conflicts_with, commit) ? task.conflicts_with : "";
}

bool Branch::Verify(const v1::Work& work) {
  if (snapshots_.count(work.commit()) != 0)
    return !snapshot(work.commit()).bad && !commits_.at(work.base()).broken;
  Require(commits_.count(work.commit()) != 0, "a verifier was given no commit");
  Require(Contains(work.commit(), work.base()), work.commit(), " does not build on ", work.base());
  Commit& checked = commits_.at(work.commit());
  return checked.verified = !checked.broken;
}

MoveStanding Branch::Standing(const MoveBranch& order) const {
  const std::string& now = tip(order.landings.front().branch());
  return StandingOf(order, now, [&](const std::string& commit) { return Contains(now, commit); });
}

MoveStanding Branch::Move(const MoveBranch& order) {
  const MoveStanding standing = Standing(order);
  if (standing != MoveStanding::kDue) return standing;
  std::string& moved = order.landings.front().branch() == kBranch ? tip_ : graph_tip_;
  const std::string& target = order.landings.back().candidate();
  Require(commits_.at(target).verified, "the branch moved to ", target, ", which is not verified");
  Require(Contains(target, moved), "the branch lost the commit ", moved, " by moving to ", target);
  for (std::string id = target; id != moved; id = commits_.at(id).parent) {
    const Commit& commit = commits_.at(id);
    Require(commit.verified || !commit.claims_own_pass, id, " says that it passed, but never ran");
    for (const std::string& landed : commit.lands) {
      Require(commits_.at(commit.parent).landed.count(landed) == 0, landed, " landed twice");
      const auto item = scenario_.items.find(landed);
      if (item == scenario_.items.end()) continue;
      for (const std::string& task_id : item->second) {
        Require(commit.landed.count(task_id) != 0, landed, " was closed without ", task_id);
      }
    }
  }
  moved = target;
  return standing;
}

void Branch::CommitFromOutside(bool broken, const std::string& closes) {
  tip_ = Add(tip_, closes.empty() ? std::set<std::string>() : std::set{closes}, broken);
}

std::string Branch::Foundation(const std::vector<std::string>& under, const std::string& branch) {
  std::set<std::string> lands;
  for (const std::string& head : under) {
    const std::set<std::string>& landed = commits_.at(head).landed;
    lands.insert(landed.begin(), landed.end());
  }
  return under.empty() ? tip(branch) : Add(tip_, std::move(lands), is_broken());
}

void Branch::CheckProposed(const std::string& commit, const v1::TaskSpec& task) const {
  const Commit& proposed = commits_.at(commit);
  Require(proposed.verified, commit, " is in a pull request, but is not verified");
  Require(proposed.landed.count(task.item_id()) != 0, commit, " does not close ", task.item_id());
  if (task.origin() != v1::ORIGIN_BACKLOG) return;
  for (const std::string& id : scenario_.items.at(task.item_id())) {
    Require(proposed.landed.count(id) != 0, "the pull request of ", task.id(), " lacks ", id);
  }
  for (const std::string& id : scenario_.tasks.at(task.id()).spec.depends_on()) {
    Require(proposed.landed.count(id) != 0, "the pull request of ", task.id(), " lacks ", id);
  }
}

void Branch::Squash(const std::string& head) {
  tip_ = Add(tip_, commits_.at(head).landed, is_broken());
}

std::string Branch::Add(const std::string& parent, std::set<std::string> lands, bool broken) {
  Commit commit = {parent, std::move(lands), commits_.at(parent).landed, broken};
  commit.landed.insert(commit.lands.begin(), commit.lands.end());
  return commits_.emplace(absl::StrCat("c", commits_.size()), std::move(commit)).first->first;
}

bool Branch::Contains(std::string commit, const std::string& ancestor) const {
  while (!commit.empty() && commit != ancestor) commit = commits_.at(commit).parent;
  return !commit.empty();
}

bool Branch::IsNewTo(const v1::Work& work, const std::string& task_id,
                     const std::string& commit) const {
  return commits_.at(commit).landed.count(task_id) != 0 &&
         commits_.at(work.base()).landed.count(task_id) == 0;
}

}  // namespace platy::simulation
