// The message of the commit with which a task lands.
#ifndef PLATY_COORDINATOR_BACKLOG_COMMIT_MESSAGE_H_
#define PLATY_COORDINATOR_BACKLOG_COMMIT_MESSAGE_H_

#include <string>

#include "absl/strings/string_view.h"
#include "platy/v1/model.pb.h"

namespace platy {

inline constexpr char kConventionalSubject[] = "{type}({area}): {title}";

// A pattern that begins with `{type}` asks for Conventional Commits, as commitlint checks them.
bool IsConventional(absl::string_view pattern);

// `pattern` is `run.commit_subject`. An empty one gives the title.
std::string CommitSubject(absl::string_view pattern, const v1::TaskSpec& task);

// A line for each of the task's issues that makes a forge close it, or "".
std::string ClosingLines(const v1::TaskSpec& task);

struct MessageParts {
  std::string subject_pattern;
  // The agent's own words.
  std::string summary;
  bool closes_item = false;
  // Whole lines. Those that name the agent and the model are added.
  std::string trailers;
};

std::string CommitMessage(const v1::TaskSpec& task, const v1::Landing& landing,
                          const MessageParts& parts);

// Whether most of the latest commits in this folder follow Conventional Commits.
bool HasConventionalHistory(const std::string& root);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_COMMIT_MESSAGE_H_
