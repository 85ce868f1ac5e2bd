// Commit messages, and a caller's text on its way into one.
// Words: coordinator/backlog/trailers.*
#include "absl/strings/str_cat.h"
#include "common/git/command.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/trailers.h"
#include "coordinator/worktrees/workspace.h"
#include "tests/fuzz/fuzzer.h"

namespace platy {

void Fuzz(absl::string_view input) {
  const v1::MarkedCommit marks = ReadMarks(input);
  for (const std::string& id : marks.closes()) Require(IsItemId(id));
  for (const std::string& id : marks.tasks()) Require(IsTaskId(id));
  for (const v1::RevertedCommit& reverted : marks.reverts()) {
    const std::string& id = reverted.commit();
    Require(id.size() <= 40 && git::IsObjectId(id + std::string(40 - id.size(), '0')));
  }

  // The text neither adds a trailer nor hides the real one.
  const v1::MarkedCommit made = ReadMarks(
      absl::StrCat("Subject\n\n", AsCommitText(input), "\n", kClosesTrailer, ": REAL-001\n"));
  Require(made.closes_size() == 1 && made.closes(0) == "REAL-001");
  Require(made.tasks().empty() && made.reverts().empty());
}

}  // namespace platy
