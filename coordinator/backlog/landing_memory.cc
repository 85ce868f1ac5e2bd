// The file is a list of lines that only grows. docs/closure.md gives its format.
#include "coordinator/backlog/landing_memory.h"

#include <fcntl.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/trailers.h"

namespace platy {
namespace {

constexpr char kFile[] = "platy-landed";
constexpr char kRefs[] = "refs/platy/landed/";
// Ends each line, so that one that a crash has cut short is not read.
constexpr char kEnd[] = ".";
// Enough for the branches that one clone lands on in turn.
constexpr size_t kMostRefsTried = 4;

}  // namespace

std::optional<RememberedLanding> LandingOf(const v1::MarkedCommit& commit) {
  if (commit.tasks_size() > 1 || commit.closes_size() > 1 || !commit.reverts().empty())
    return std::nullopt;
  RememberedLanding landing = {.commit = commit.commit(), .closes_item = !commit.closes().empty()};
  if (!commit.tasks().empty()) landing.task_id = commit.tasks(0);
  const std::string item_id = landing.closes_item ? commit.closes(0) : ItemOfTask(landing.task_id);
  if (item_id.empty()) return std::nullopt;
  landing.item = IdentityIn(commit, item_id);
  landing.item.set_id(item_id);
  return landing;
}

void LandingMemory::Load(git::Repository& repository) {
  repository_ = &repository;
  const std::string text = CleanUtf8(ReadFile(repository.common_dir() + kFile).value_or(""));
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    Fields fields = absl::StrSplit(line, '\t');
    if (fields.back() != kEnd) continue;
    fields.pop_back();
    Apply(fields);
  }
}

absl::Status LandingMemory::Add(std::vector<RememberedLanding> landings, const std::string& tip) {
  std::erase_if(landings, [&](const RememberedLanding& each) { return Knows(each.commit); });
  if (landings.empty() || repository_ == nullptr) return absl::OkStatus();
  const absl::StatusOr<std::string> ref = tip.empty() ? std::string() : Keep(tip);
  std::vector<Fields> lines;
  lines.reserve(landings.size());
  for (const RememberedLanding& each : landings) {
    lines.push_back({each.closes_item ? "closed" : "landed", each.commit, each.item.id(),
                     each.item.uid(), each.item.digest(), each.task_id, ref.value_or("")});
  }
  RETURN_IF_ERROR(Append(lines));
  return ref.status();
}

absl::Status LandingMemory::Add(const RememberedCompletion& completion) {
  const v1::ItemIdentity& item = completion.item;
  return Append({{"completed", completion.commit, item.id(), item.uid(), item.digest()}});
}

absl::Status LandingMemory::Dismiss(const std::string& item_id, const std::string& commit) {
  return Append({{"dismissed", commit, item_id}});
}

absl::Status LandingMemory::NoteStoreWasRead() { return Append({{"store-read"}}); }

const std::vector<RememberedLanding>& LandingMemory::LandingsOf(const std::string& item_id) const {
  static const std::vector<RememberedLanding> kNone;
  const auto found = landings_.find(item_id);
  return found == landings_.end() ? kNone : found->second;
}

const RememberedCompletion* LandingMemory::CompletionOf(const std::string& item_id) const {
  const auto found = completions_.find(item_id);
  return found == completions_.end() ? nullptr : &found->second;
}

bool LandingMemory::IsDismissed(const std::string& item_id, const std::string& commit) const {
  return !dismissed_.empty() && dismissed_.contains(commit + item_id);
}

void LandingMemory::Apply(const Fields& fields) {
  ++version_;
  if (fields == Fields{"store-read"}) store_was_read_ = true;
  if (fields.size() < 3 || !git::IsObjectId(fields[1])) return;
  const std::string &kind = fields[0], &commit = fields[1], &item_id = fields[2];
  if (kind == "dismissed") dismissed_.insert(commit + item_id);
  if (fields.size() < 5) return;
  v1::ItemIdentity item;
  item.set_id(item_id);
  item.set_uid(fields[3]);
  item.set_digest(fields[4]);
  if (kind == "completed") completions_[item_id] = {commit, item};
  if (fields.size() < 7 || (kind != "closed" && kind != "landed")) return;
  if (!commits_.insert(commit).second) return;
  const std::string& ref = fields[6];
  if (!KnowsItem(item_id)) item_ids_.push_back(item_id);
  landings_[item_id].push_back({commit, std::move(item), fields[5], kind == "closed", ref});
  if (ref.empty() || (!refs_.empty() && refs_.front() == ref)) return;
  std::erase(refs_, ref);
  refs_.push_front(ref);
  if (refs_.size() > kMostRefsTried) refs_.pop_back();
}

absl::Status LandingMemory::Append(const std::vector<Fields>& lines) {
  std::string text;
  for (const Fields& fields : lines) {
    Apply(fields);
    // The line end comes first, so that a line that was cut short spoils no other.
    absl::StrAppend(&text, "\n", absl::StrJoin(fields, "\t"), "\t", kEnd);
  }
  if (repository_ == nullptr) return absl::OkStatus();
  const std::string path = repository_->common_dir() + kFile;
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_WRONLY | O_CREAT | O_APPEND));
  return WriteAll(file.get(), text);
}

// One ref follows the branch until that is rewritten, so there are few however much lands.
absl::StatusOr<std::string> LandingMemory::Keep(const std::string& tip) {
  std::string name = kRefs + git::Abbreviate(tip);
  for (const std::string& ref : refs_) {
    const std::optional<std::string> kept = repository_->TargetOf(ref);
    if (!kept) continue;
    if (*kept != tip && repository_->Contains(tip, *kept)) {
      name = ref;
      break;
    }
    if (repository_->Contains(*kept, tip)) return ref;
  }
  RETURN_IF_ERROR(repository_->SetRef(name, tip));
  return name;
}

}  // namespace platy
