#include "coordinator/backlog/closure.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "coordinator/backlog/branch_history.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/backlog/landing_memory.h"
#include "coordinator/backlog/lost_landing.h"
#include "coordinator/backlog/same_item.h"
#include "coordinator/backlog/unpushed_reverts.h"

namespace platy {
namespace {

// Each rebase adds a copy of a landing. So many of the newest are looked for.
constexpr int kMostLandingsTried = 8;

void AddDoubt(Closure& closure, const std::string& id, const std::string& commit,
              absl::string_view question) {
  closure.doubted_commits.push_back(commit);
  if (!closure.doubt.empty()) return;
  closure.doubt = absl::StrCat(
      question, "; look at `git show ", git::Abbreviate(commit), "`, then run `platy close ", id,
      " REASON` if the item is done, or `platy retry ", id, "` to have it worked");
}

}  // namespace

void UsedIds::Add(const std::string& id) {
  absl::MutexLock lock(&mutex_);
  ids_.insert(id);
}

bool UsedIds::Contains(const std::string& id) const {
  absl::MutexLock lock(&mutex_);
  return ids_.contains(id);
}

ClosureIndex::ClosureIndex(const Layout& layout, std::string branch, LandingMemory& memory)
    : layout_(layout),
      branch_(std::move(branch)),
      memory_(memory),
      history_(std::make_unique<BranchHistory>(layout, branch_)),
      matcher_(std::make_unique<ItemMatcher>(*history_)),
      unpushed_(std::make_unique<UnpushedReverts>()) {}

ClosureIndex::~ClosureIndex() = default;

absl::Status ClosureIndex::AdvanceTo(const git::Repository& repository, const std::string& tip,
                                     const std::string& items_dir) {
  ASSIGN_OR_RETURN(const BranchHistory::Commits fresh,
                   history_->AdvanceTo(repository, tip, items_dir));
  std::vector<RememberedLanding> landings;
  for (const v1::MarkedCommit* commit : fresh) {
    for (const std::string& id : commit->closes()) used_ids_->Add(id);
    for (const std::string& id : commit->tasks()) used_ids_->Add(ItemOfTask(id));
    // A trailer that a person wrote is theirs to take away again.
    if (commit->tasks().empty() || memory_.Knows(commit->commit())) continue;
    if (std::optional<RememberedLanding> landing = LandingOf(*commit))
      landings.push_back(*std::move(landing));
  }
  // Nothing is written in a folder that is no project.
  if (!landings.empty() && IsDir(layout_.state_dir()))
    memory_.Add(std::move(landings), tip).IgnoreError();
  while (remembered_ids_seen_ < memory_.item_ids().size())
    used_ids_->Add(memory_.item_ids()[remembered_ids_seen_++]);
  unpushed_->Follow(*history_, branch_);
  return absl::OkStatus();
}

Closure ClosureIndex::OfItem(const std::string& id, const v1::Item* item,
                             const Completions& completions) const {
  const std::string item_id = absl::AsciiStrToUpper(id);
  const auto completion = completions.find(id);
  if (item == nullptr && (completion != completions.end() || used_ids_->Contains(item_id)))
    item = matcher_->Archived(id);
  Closure closure = Find(item_id, "", item);
  if (completion != completions.end() && unpushed_->Find(item_id) == nullptr &&
      IsCompleted(item_id, completion->second, item)) {
    return {.commit = closure.commit, .completed_directly = true};
  }
  return closure;
}

Closure ClosureIndex::OfTask(const std::string& task_id, const v1::Item* item) const {
  const std::string upper = absl::AsciiStrToUpper(task_id);
  return Find(ItemOfTask(upper), upper, item);
}

std::pair<std::string, std::string> ClosureIndex::UnderOtherId(const v1::Item& item) const {
  if (item.uid().empty()) return {};
  const std::string uid = UidInTrailers(item.uid());
  for (const v1::MarkedCommit* commit : history_->WithUid(uid)) {
    for (const v1::ItemIdentity& meant : commit->identities()) {
      const BranchHistory::Commits& closing = history_->Closing(meant.id());
      if (meant.uid() != uid || std::count(closing.begin(), closing.end(), commit) == 0) continue;
      // A file that was copied to start a new item has the uid too, but not the title.
      if (HaveSameTitle(meant.digest(), DigestOf(item))) return {meant.id(), commit->commit()};
    }
  }
  return {};
}

void ClosureIndex::StartRound() { matcher_->StartRound(); }

void ClosureIndex::EndRound() { history_->Save(); }

int64_t ClosureIndex::version() const {
  return history_->version() + memory_.version() + unpushed_->version();
}

Closure ClosureIndex::Find(const std::string& item_id, const std::string& task_id,
                           const v1::Item* item) const {
  Closure closure;
  if (history_->tip().empty()) return closure;
  const std::string& id = item == nullptr ? item_id : item->id();
  const BranchHistory::Commits& marked =
      task_id.empty() ? history_->Closing(item_id) : history_->Landing(task_id);
  if (const std::string* revert = unpushed_->Find(item_id)) {
    closure.doubt = absl::StrCat("its work is reverted by ", git::Abbreviate(*revert),
                                 ", which is not on the remote, where agents would still find that "
                                 "work; run `git pull --rebase` and `git push`");
    return closure;
  }
  const auto match = [&](const v1::ItemIdentity& meant, const std::string& commit) {
    const Match found = item == nullptr ? Match::kSame : matcher_->Compare(meant, commit, *item);
    return found == Match::kUnclear && memory_.IsDismissed(item_id, commit) ? Match::kDifferent
                                                                            : found;
  };
  const auto doubt_identity = [&](const std::string& commit) {
    AddDoubt(closure, id, commit,
             "work has landed for an item with this id and another title, and Platy cannot tell "
             "whether this is that item");
  };
  for (auto commit = marked.rbegin(); commit != marked.rend(); ++commit) {
    const Match found = match(IdentityIn(**commit, item_id), (*commit)->commit());
    if (found == Match::kSame) return {.commit = (*commit)->commit()};
    if (found == Match::kUnclear) doubt_identity((*commit)->commit());
  }

  const std::vector<RememberedLanding>& landings = memory_.LandingsOf(item_id);
  int tried = 0;
  for (auto landing = landings.rbegin(); landing != landings.rend(); ++landing) {
    const std::string& commit = landing->commit;
    // One that is on the branch has been dealt with above, or was reverted.
    if ((task_id.empty() ? !landing->closes_item : landing->task_id != task_id) ||
        history_->Find(commit) != nullptr) {
      continue;
    }
    if (++tried > kMostLandingsTried) break;
    if (memory_.IsDismissed(item_id, commit)) continue;
    const Match found = match(landing->item, commit);
    if (found == Match::kDifferent) continue;
    const v1::LostLanding::Fate fate = FateOf(*landing, *history_);
    if (fate == v1::LostLanding::FATE_GONE) continue;
    if (fate == v1::LostLanding::FATE_UNCLEAR) {
      AddDoubt(closure, id, commit,
               absl::StrCat("its work has landed, but that commit is not on ", branch_,
                            ", and Platy cannot tell whether the change is"));
    } else if (found == Match::kUnclear) {
      doubt_identity(commit);
    } else {
      return {.commit = commit};
    }
  }
  return closure;
}

// A direct completion is the user's word, so it stands unless something shows that it is void.
bool ClosureIndex::IsCompleted(const std::string& item_id, const std::string& commit,
                               const v1::Item* item) const {
  if (history_->tip().empty()) return true;
  const auto is_other_item = [&](const v1::ItemIdentity& meant, const std::string& at) {
    return item != nullptr && matcher_->Compare(meant, at, *item) == Match::kDifferent;
  };
  if (commit.empty()) {
    const RememberedCompletion* completion = memory_.CompletionOf(item_id);
    return completion == nullptr ? !is_other_item({}, "")
                                 : !is_other_item(completion->item, completion->commit);
  }
  if (history_->WasReverted(commit)) return false;
  if (const v1::MarkedCommit* marked = history_->Find(commit)) {
    const BranchHistory::Commits& closing = history_->Closing(item_id);
    return std::count(closing.begin(), closing.end(), marked) > 0 &&
           !is_other_item(IdentityIn(*marked, item_id), commit);
  }
  for (const RememberedLanding& landing : memory_.LandingsOf(item_id)) {
    if (landing.commit != commit) continue;
    if (is_other_item(landing.item, commit)) return false;
    // It was made on the branch that is checked out, which need not be this one.
    const git::Repository& repository = history_->repository();
    return FateOf(landing, *history_) != v1::LostLanding::FATE_GONE ||
           repository.Contains(repository.LocalTip("").value_or(""), commit);
  }
  return true;
}

}  // namespace platy
