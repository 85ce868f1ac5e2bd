// The part of GitHub's API that Gitea has copied.
#ifndef PLATY_COORDINATOR_FORGE_GITHUB_LIKE_H_
#define PLATY_COORDINATOR_FORGE_GITHUB_LIKE_H_

#include <string>
#include <vector>

#include "coordinator/forge/api.h"

namespace platy::forge {

class GithubLike : public Forge {
 public:
  absl::StatusOr<Pull> GetPull(int64_t number) override;
  absl::StatusOr<Pull> OpenPull(const std::string& branch, const PullText& text) override;
  absl::Status EditPull(int64_t number, const PullText& text) override;
  absl::StatusOr<Reviews> ReviewsOf(int64_t number, const std::vector<std::string>& heard) override;
  absl::StatusOr<Issue> GetIssue(int64_t number) override;
  absl::Status CloseIssue(int64_t number) override;
  absl::Status Comment(int64_t number, const std::string& marker, const std::string& text,
                       bool may_add) override;

 protected:
  // `page_size` is the query that asks for the largest pages.
  GithubLike(const Connection& connection, const std::string& root,
             std::map<std::string, std::string> headers, absl::Duration write_spacing,
             std::string page_size);

  // The name of the branch that a pull request is from.
  virtual std::string BranchOf(const JsonValue& pull) const = 0;
  virtual absl::StatusOr<bool> IsByWriter(const JsonValue& review) = 0;

  // Paths are below the repository's.
  absl::StatusOr<std::vector<JsonValue>> List(const std::string& path, const std::string& key = "",
                                              int pages = 0);
  absl::StatusOr<std::vector<Pull>> ListPulls(const std::string& query, int pages = 0);
  absl::StatusOr<std::vector<Issue>> ListIssues(const std::string& query);
  // `state_key` is the field of a status that holds its state.
  absl::StatusOr<std::vector<CheckRun>> StatusesOf(const std::string& commit,
                                                   const char* state_key);
  absl::StatusOr<std::vector<int64_t>> ListBlockers(const std::string& path);
  absl::StatusOr<bool> HasWritePermission(const std::string& user);

  Api& api() { return api_; }
  const std::string& repo() const { return repo_; }

 private:
  absl::StatusOr<Pull> ReadPull(const JsonValue& json) const;
  absl::StatusOr<std::string> TextOfReview(int64_t number, const JsonValue& review);

  Api api_;
  // "/repos/team/shop".
  const std::string repo_;
  const std::string page_size_;
};

// The first of the methods that the rules allow, or else the very first.
std::string ChooseMethod(const BranchRules& rules, const std::vector<std::string>& preferred);

}  // namespace platy::forge

#endif  // PLATY_COORDINATOR_FORGE_GITHUB_LIKE_H_
