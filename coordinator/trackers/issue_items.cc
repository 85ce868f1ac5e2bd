#include "coordinator/trackers/issue_items.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/authoring.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/backlog/item_update.h"

namespace platy {
namespace {

constexpr size_t kMostBodyBytes = 100'000;
// What CreateItems takes at once.
constexpr int kLargestBatch = 1000;
// The locator of an item's reference says what was written, so that an edit shows. While an import
// is under way, it says only that.
constexpr char kWritten[] = "snapshot:";
constexpr char kUnfinished[] = "snapshot:unfinished";

std::string Fnv1a(absl::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return absl::StrFormat("fnv1a64:%016x", hash);
}

std::string SnapshotOf(const v1::Item& item) {
  return kWritten + Fnv1a(absl::StrCat(DigestOf(item), " ", item.priority(), " ", item.type(), " ",
                                       item.area(), " ", absl::StrJoin(item.depends_on(), " ")));
}

// Reads "P0", and also "priority: high" and "Priority/Low".
v1::Priority PriorityOf(const std::string& label) {
  static const LazyRE2 kScoped = {R"(prio(?:rity)?[\s:/_-]+(.+)|(.+?)[\s_-]+priority)"};
  std::string before, after;
  const bool is_scoped = RE2::FullMatch(label, *kScoped, &after, &before);
  const std::string word = is_scoped ? before + after : label;
  for (const std::string& spelling : {word, is_scoped ? "p" + word : word}) {
    if (const auto number = ParseEnum(v1::Priority_descriptor(), spelling); number.ok())
      return static_cast<v1::Priority>(*number);
  }
  if (word == "critical" || word == "urgent") return v1::PRIORITY_P0;
  if (!is_scoped) return v1::PRIORITY_UNSPECIFIED;
  if (absl::StartsWith(word, "high")) return v1::PRIORITY_P0;
  if (absl::StartsWith(word, "low")) return v1::PRIORITY_P2;
  return word == "medium" || word == "normal" ? v1::PRIORITY_P1 : v1::PRIORITY_UNSPECIFIED;
}

void ReadLabels(v1::ItemDraft& draft) {
  for (const std::string& label : draft.labels()) {
    const std::string word = absl::AsciiStrToLower(OneLine(label));
    const char* field = nullptr;
    if (const v1::Priority priority = PriorityOf(word); priority != v1::PRIORITY_UNSPECIFIED) {
      draft.set_priority(priority);
      field = "priority";
    } else if (const auto type = ParseEnum(v1::ItemType_descriptor(), word); type.ok()) {
      draft.set_type(static_cast<v1::ItemType>(*type));
      field = "type";
    } else if (absl::string_view area = word;
               absl::ConsumePrefix(&area, "area:") || absl::ConsumePrefix(&area, "area/")) {
      draft.set_area(Or(absl::StripPrefix(area, ":"), draft.area()));
      field = "area";
    }
    if (field != nullptr)
      draft.add_mapping_reasons(absl::StrCat("the label ", word, " sets its ", field));
  }
}

v1::ExternalRecord RecordOf(const std::string& repository, const v1::GithubIssue& issue) {
  v1::ExternalRecord record;
  record.set_kind("issue");
  record.set_id(absl::AsciiStrToLower(absl::StrCat(repository, "#", issue.number())));
  record.set_title(issue.title());
  record.set_body(issue.body());
  record.set_url(
      Or(issue.url(), absl::StrCat("https://github.com/", repository, "/issues/", issue.number())));
  record.set_locator(kUnfinished);
  *record.mutable_labels() = issue.labels();
  const size_t slash = repository.rfind('/');
  const std::string parts[] = {repository.substr(0, slash),
                               repository.substr(slash + 1),
                               absl::StrCat(issue.number()),
                               issue.title(),
                               issue.body(),
                               issue.url(),
                               absl::StrJoin(issue.labels(), ",")};
  record.set_source_hash(
      Or(issue.source_hash(), Fnv1a(absl::StrJoin(parts, absl::string_view("\0", 1)))));
  return record;
}

// The index of the item's reference to the same record as `ref`.
int IndexOf(const v1::Item& item, const v1::ExternalRef& ref) {
  const auto& refs = item.external_refs();
  return static_cast<int>(std::find_if(refs.begin(), refs.end(),
                                       [&](const auto& each) {
                                         return absl::EqualsIgnoreCase(KeyOf(each), KeyOf(ref));
                                       }) -
                          refs.begin());
}

class Writer {
 public:
  Writer(Project& project, const IssueImport& how) : project_(project), how_(how) {}

  absl::StatusOr<std::vector<ImportedIssue>> Write(const std::vector<IncomingIssue>& issues) {
    const ProjectView view = project_.View();
    const auto known = ItemsOfIssues(*view.backlog, how_.provider, how_.repository);
    for (const auto& [number, item] : known) ids_[number] = item->id();
    std::set<int64_t> seen;
    int room = how_.limit;
    for (const IncomingIssue& incoming : issues) {
      Entry& entry = entries_.emplace_back(Entry{&incoming, {incoming.issue.number()}});
      ASSIGN_OR_RETURN(entry.draft, DraftOf(how_.provider,
                                            RecordOf(how_.repository, incoming.issue), how_.area));
      entry.draft.mutable_external_ref()->set_imported_at(
          absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::Now(), absl::UTCTimeZone()));
      ImportedIssue& result = entry.result;
      result.title = entry.draft.title();
      result.url = entry.draft.external_ref().url();
      if (!seen.insert(result.number).second) {
        result.note = "it is given twice";
      } else if (const auto item = known.find(result.number); item != known.end()) {
        entry.item = item->second;
      } else if (--room < 0) {
        result.note = "it is past the limit; call again";
      } else {
        result.fate = ImportedIssue::kCreated;
      }
    }
    RETURN_IF_ERROR(Create());
    std::vector<ImportedIssue> results;
    for (Entry& entry : entries_) {
      if (entry.item != nullptr) Compare(*view.backlog, entry);
      if (entry.result.fate != ImportedIssue::kSkipped && !how_.dry_run)
        RETURN_IF_ERROR(InContext(entry.result.item_id, Finish(entry)));
      results.push_back(entry.result);
    }
    return results;
  }

 private:
  struct Entry {
    const IncomingIssue* incoming;
    ImportedIssue result;
    v1::ItemDraft draft;
    // What it was imported as before, or null.
    const BacklogItem* item = nullptr;
  };

  v1::NewItem ItemOf(const v1::ItemDraft& draft) const {
    v1::NewItem item;
    item.set_title(draft.title());
    item.set_goal(draft.objective());
    item.set_priority(draft.priority());
    item.set_type(draft.type());
    item.set_area(draft.area());
    *item.mutable_owned_surfaces() = how_.surfaces;
    *item.add_external_refs() = draft.external_ref();
    item.add_acceptance("What " + draft.external_ref().id() + " asks for is done.");
    if (!how_.verification.empty())
      item.add_acceptance("This passes: " + absl::StrJoin(how_.verification, " "));
    return item;
  }

  absl::Status Create() {
    std::vector<Entry*> fresh;
    for (Entry& entry : entries_) {
      if (entry.result.fate == ImportedIssue::kCreated) fresh.push_back(&entry);
    }
    for (size_t first = 0; first < fresh.size(); first += kLargestBatch) {
      v1::CreateBacklogItemsRequest batch;
      batch.set_id_prefix(how_.id_prefix);
      batch.set_preview(how_.dry_run);
      for (size_t i = first; i < std::min(fresh.size(), first + kLargestBatch); ++i)
        *batch.add_items() = ItemOf(fresh[i]->draft);
      ASSIGN_OR_RETURN(const auto created, CreateItems(project_, batch));
      for (int i = 0; i < created.items_size(); ++i) {
        ImportedIssue& result = fresh[first + i]->result;
        result.item_id = ids_[result.number] = created.items(i).item_id();
        result.path = created.items(i).path();
      }
    }
    return absl::OkStatus();
  }

  // A blocker that is done is no longer listed by the forge, but stays a dependency.
  std::set<std::string> DependenciesOf(const Backlog& backlog, const Entry& entry) const {
    std::set<std::string> ids;
    for (const int64_t number : entry.incoming->blocked_by) {
      const auto id = ids_.find(number);
      if (id != ids_.end() && number != entry.result.number) ids.insert(id->second);
    }
    for (int i = 0; entry.item != nullptr && i < entry.item->file->depends_on_size(); ++i) {
      const BacklogItem* other = backlog.Find(entry.item->file->depends_on(i));
      if (other != nullptr && other->closed()) ids.insert(other->id());
    }
    return ids;
  }

  // Decides what becomes of an issue that is an item already.
  void Compare(const Backlog& backlog, Entry& entry) const {
    const v1::Item& file = *entry.item->file;
    const v1::ExternalRef& ref = file.external_refs(IndexOf(file, entry.draft.external_ref()));
    ImportedIssue& result = entry.result;
    result.item_id = file.id();
    result.path = CleanUtf8(project_.layout().root + "/" + file.path());
    const bool is_unfinished = ref.locator() == kUnfinished;
    const bool is_edited = !is_unfinished && ref.locator() != SnapshotOf(file);
    const bool has_changed = ref.source_hash() != entry.draft.external_ref().source_hash();
    const bool has_same_blockers = DependenciesOf(backlog, entry) ==
                                   std::set(file.depends_on().begin(), file.depends_on().end());
    if (entry.item->closed() ||
        (!has_changed && !is_unfinished && (has_same_blockers || is_edited))) {
      result.note = "it is " + file.id() + " already";
    } else if (is_edited || !file.problems().empty()) {
      result.note = "it has changed, but so has " + file.id() + ", which is left as it is";
    } else {
      result.fate = ImportedIssue::kUpdated;
    }
  }

  // Writes the text and the dependencies, and then says in the item what has been written.
  absl::Status Finish(Entry& entry) {
    const std::string& root = project_.layout().root;
    if (backlog_ == nullptr || !entry.incoming->blocked_by.empty())
      backlog_ = project_.View().backlog;
    const BacklogItem* item = backlog_->Find(entry.result.item_id);
    if (item == nullptr) return absl::AbortedError("its file was removed meanwhile");
    const auto write = [&](v1::UpdateBacklogItemRequest patch, const std::string& locator) {
      auto& refs = *patch.mutable_external_refs()->mutable_values() = item->file->external_refs();
      const int index = IndexOf(*item->file, entry.draft.external_ref());
      v1::ExternalRef& ref = index < refs.size() ? refs[index] : *refs.Add();
      ref = entry.draft.external_ref();
      ref.set_locator(locator);
      return UpdateItem(root, *backlog_, *item, patch).status();
    };
    v1::UpdateBacklogItemRequest patch;
    patch.set_title(entry.draft.title());
    patch.set_goal(entry.draft.objective());
    patch.set_priority(entry.draft.priority());
    patch.set_type(entry.draft.type());
    patch.set_area(entry.draft.area());
    const std::set<std::string> dependencies = DependenciesOf(*backlog_, entry);
    patch.mutable_depends_on()->mutable_values()->Add(dependencies.begin(), dependencies.end());
    absl::Status written = write(patch, kUnfinished);
    if (absl::StrContains(written.message(), "dependency cycle")) {
      entry.result.note = "its blockers are left out, because of a " + MessageOf(written);
      patch.clear_depends_on();
      written = write(patch, kUnfinished);
    }
    RETURN_IF_ERROR(written);
    ASSIGN_OR_RETURN(const std::string bytes, ReadFile(root + "/" + item->file->path()));
    return write({}, SnapshotOf(ParseItem(item->file->path(), bytes)));
  }

  Project& project_;
  const IssueImport& how_;
  std::vector<Entry> entries_;
  // Of items, by the number of their issue.
  std::map<int64_t, std::string> ids_;
  std::shared_ptr<const Backlog> backlog_;
};

}  // namespace

std::string KeyOf(const v1::ExternalRef& ref) {
  return absl::StrCat(ref.provider(), ":", ref.kind(), ":", ref.id());
}

absl::StatusOr<v1::ItemDraft> DraftOf(const std::string& provider, const v1::ExternalRecord& record,
                                      const std::string& area) {
  v1::ItemDraft draft;
  v1::ExternalRef& ref = *draft.mutable_external_ref();
  ref.set_provider(OneLine(provider));
  ref.set_kind(OneLine(record.kind()));
  ref.set_id(OneLine(record.id()));
  if (!record.url().empty()) ref.set_url(OneLine(record.url(), 2000));
  if (!record.locator().empty()) ref.set_locator(OneLine(record.locator(), 2000));
  if (!record.source_hash().empty()) ref.set_source_hash(OneLine(record.source_hash()));
  draft.set_candidate_id(KeyOf(ref));
  if (!ref.has_url() && !ref.has_locator())
    return absl::InvalidArgumentError(draft.candidate_id() + " needs a url or a locator");
  draft.set_title(OneLine(record.title()));
  if (draft.title().empty())
    return absl::InvalidArgumentError("the title of " + draft.candidate_id() + " cannot be blank");
  draft.set_objective(Or(Head(record.body(), kMostBodyBytes), draft.title()));
  *draft.mutable_labels() = record.labels();
  draft.set_priority(v1::PRIORITY_P1);
  draft.set_type(v1::ITEM_TYPE_FEATURE);
  draft.set_area(area);
  ReadLabels(draft);
  return draft;
}

std::vector<int64_t> BlockersNamedIn(const std::string& text) {
  static const LazyRE2 kPhrase = {
      R"((?i)(\bnot\s+|longer\s+)?\b(?:blocked[\s-]+by|depends[\s-]+on)[*_:\s]*)"
      R"(((?:(?:[\s,&*-]|and\b|\[[ x]\])*#\d+)+))"};
  static const LazyRE2 kNumber = {R"(#(\d{1,15}))"};
  std::vector<int64_t> numbers;
  std::string denial, list;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, *kPhrase, &denial, &list);) {
    int64_t number = 0;
    for (re2::StringPiece names(list);
         denial.empty() && RE2::FindAndConsume(&names, *kNumber, &number);) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

std::map<int64_t, const BacklogItem*> ItemsOfIssues(const Backlog& backlog,
                                                    const std::string& provider,
                                                    const std::string& repository) {
  const std::string prefix = absl::StrCat(provider, ":issue:", repository, "#");
  std::map<int64_t, const BacklogItem*> items;
  for (const BacklogItem& item : backlog.items()) {
    for (const v1::ExternalRef& ref : item.file->external_refs()) {
      const std::string key = KeyOf(ref);
      if (int64_t number = 0; absl::StartsWithIgnoreCase(key, prefix) &&
                              absl::SimpleAtoi(key.substr(prefix.size()), &number) &&
                              key.substr(prefix.size()) == absl::StrCat(number)) {
        items.emplace(number, &item);
      }
    }
  }
  return items;
}

absl::StatusOr<std::vector<ImportedIssue>> WriteIssues(Project& project, const IssueImport& how,
                                                       const std::vector<IncomingIssue>& issues) {
  return Writer(project, how).Write(issues);
}

}  // namespace platy
