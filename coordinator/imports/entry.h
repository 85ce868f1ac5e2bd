// A piece of work in another tool's backlog, and the readers of those tools' files.
#ifndef PLATY_COORDINATOR_IMPORTS_ENTRY_H_
#define PLATY_COORDINATOR_IMPORTS_ENTRY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "platy/v1/project.pb.h"

namespace platy::imports {

enum class Status { kOpen, kDone, kDropped, kDeferred, kOptional, kBroken };

struct Entry {
  // The same at each import, and unique in its source.
  std::string key;
  // "path:line"
  std::string place;
  std::string title;
  // Markdown.
  std::string text;
  std::vector<std::string> criteria;
  Status status = Status::kOpen;
  // What is wrong with a broken one.
  std::string problem;
  v1::Priority priority = v1::PRIORITY_UNSPECIFIED;
  std::string type;
  // Keys.
  std::string parent;
  std::vector<std::string> after;
  // Where order is the dependency: it follows the entries of the nearest lower stage that has open
  // work. 0: it has no place in the order.
  int stage = 0;
};

struct Source {
  // As "beads".
  std::string format;
  std::vector<Entry> entries;
  // What the source says of all its work.
  std::string context;
  // Inserting an entry changes the keys of those after it.
  bool numbers_by_place = false;
};

struct SourceFile {
  // For people, and in the items: relative to the project if it lies there.
  std::string name;
  std::string path;
};

// What a word such as `closed` or `Wontfix` means. Any other means open.
Status StatusNamed(const std::string& word);
// Unspecified if the word is none.
v1::Priority PriorityNamed(const std::string& word);
// At most 64 MB.
absl::StatusOr<std::string> ReadText(const SourceFile& file);

absl::StatusOr<Source> ReadBacklogMd(const SourceFile& folder);
absl::StatusOr<Source> ReadBeads(const SourceFile& file);
// Ralph's or task-master's.
absl::StatusOr<Source> ReadJsonTasks(const SourceFile& file);
// spec-kit's, Kiro's or a plain checklist.
absl::StatusOr<Source> ReadMarkdownTasks(const SourceFile& file);

// For Kiro: the tasks of each wave, if `json` lists waves.
std::vector<std::vector<std::string>> WavesIn(const std::string& json);

}  // namespace platy::imports

#endif  // PLATY_COORDINATOR_IMPORTS_ENTRY_H_
