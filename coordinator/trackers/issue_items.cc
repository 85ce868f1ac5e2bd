#include "coordinator/trackers/issue_items.h"

#include <re2/re2.h>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr size_t kMostBodyBytes = 100'000;

std::string Fnv1a(absl::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return absl::StrFormat("fnv1a64:%016x", hash);
}

// Reads "P0", and also "priority: high" and "Priority/Low".
v1::Priority PriorityOf(const std::string& label) {
  static const LazyRE2 kScoped = {R"(prio(?:rity)?[\s:/_-]+(.+)|(.+?)[\s_-]+priority)"};
  std::string before, after;
  const bool is_scoped = RE2::FullMatch(label, *kScoped, &after, &before);
  const std::string word = is_scoped ? before + after : label;
  // Alone, a word such as "high" may be about anything.
  if (!is_scoped && word != "critical" && word != "urgent" && word.size() > 2)
    return v1::PRIORITY_UNSPECIFIED;
  for (const std::string& spelling : {word, is_scoped ? "p" + word : word}) {
    if (const auto number = ParseEnum(v1::Priority_descriptor(), spelling); number.ok())
      return static_cast<v1::Priority>(*number);
  }
  return v1::PRIORITY_UNSPECIFIED;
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

absl::StatusOr<v1::NewItem> ItemOf(const IssueImport& how, const IncomingIssue& incoming) {
  ASSIGN_OR_RETURN(const v1::ItemDraft draft,
                   DraftOf(how.provider, RecordOf(how.repository, incoming.issue), how.area));
  v1::NewItem item;
  item.set_title(draft.title());
  item.set_goal(draft.objective());
  item.set_priority(draft.priority());
  item.set_type(draft.type());
  if (draft.type() == v1::ITEM_TYPE_FEATURE &&
      absl::c_any_of(draft.labels(), [](const std::string& label) {
        return absl::EqualsIgnoreCase(label, "bug") || absl::EndsWithIgnoreCase(label, "/bug");
      }))
    item.set_type_word("bug");
  item.set_area(draft.area());
  *item.mutable_owned_surfaces() = how.surfaces;
  *item.add_external_refs() = draft.external_ref();
  item.add_acceptance("What " + draft.external_ref().id() + " asks for is done.");
  if (!how.verification.empty())
    item.add_acceptance("This passes: " + absl::StrJoin(how.verification, " "));
  for (const int64_t number : incoming.blocked_by) {
    if (number != incoming.issue.number())
      item.add_depends_on_keys(absl::StrCat(how.provider, ":issue:", how.repository, "#", number));
  }
  return item;
}

}  // namespace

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

std::vector<int64_t> BlockersNamedIn(std::string text, const std::string& url) {
  static const LazyRE2 kIssueUrl = {R"((https?://[^/]+/(.+?)(?:/-)?/issues/)\d+)"};
  if (std::string address, repository; RE2::FullMatch(url, *kIssueUrl, &address, &repository))
    absl::StrReplaceAll({{address, "#"}, {repository + "#", "#"}}, &text);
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
  std::vector<v1::NewItem> records;
  for (const IncomingIssue& incoming : issues) {
    ASSIGN_OR_RETURN(records.emplace_back(), ItemOf(how, incoming));
  }
  ASSIGN_OR_RETURN(const std::vector<ImportedItem> items,
                   WriteImported(project, records, how.options));
  std::vector<ImportedIssue> results;
  results.reserve(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    results.push_back({items[i], issues[i].issue.number(), records[i].title(),
                       records[i].external_refs(0).url()});
  }
  return results;
}

}  // namespace platy
