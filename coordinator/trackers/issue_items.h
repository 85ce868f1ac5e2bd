// A tracker's issues as items.
#ifndef PLATY_COORDINATOR_TRACKERS_ISSUE_ITEMS_H_
#define PLATY_COORDINATOR_TRACKERS_ISSUE_ITEMS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/backlog/imported_items.h"
#include "coordinator/backlog/project.h"
#include "platy/v1/external.pb.h"

namespace platy {

// Its labels set its priority, its type and its area, which is otherwise `area`.
absl::StatusOr<v1::ItemDraft> DraftOf(const std::string& provider, const v1::ExternalRecord& record,
                                      const std::string& area);

// The numbers that follow "blocked by" or "depends on".
// `url` is the issue's own, which tells links into its repository from others.
std::vector<int64_t> BlockersNamedIn(std::string text, const std::string& url);

// The items that came from the repository's issues, by number.
std::map<int64_t, const BacklogItem*> ItemsOfIssues(const Backlog& backlog,
                                                    const std::string& provider,
                                                    const std::string& repository);

struct IssueImport {
  std::string provider;
  // As "team/shop".
  std::string repository;
  std::string area;
  Strings surfaces;
  Strings verification;
  ImportOptions options;
};

struct IncomingIssue {
  v1::GithubIssue issue;
  // Those that are no items, and do not become items, are left out.
  std::vector<int64_t> blocked_by;
};

struct ImportedIssue : ImportedItem {
  int64_t number = 0;
  std::string title;
  std::string url;
};

// One entry for each issue, in order. Callers must take turns.
absl::StatusOr<std::vector<ImportedIssue>> WriteIssues(Project& project, const IssueImport& how,
                                                       const std::vector<IncomingIssue>& issues);

}  // namespace platy

#endif  // PLATY_COORDINATOR_TRACKERS_ISSUE_ITEMS_H_
