// Whether a change to a file shows in another version of that file.
#ifndef PLATY_COORDINATOR_BACKLOG_LINE_CHANGE_H_
#define PLATY_COORDINATOR_BACKLOG_LINE_CHANGE_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace platy {

enum class Presence {
  kPresent,
  kAbsent,
  // None of its lines is there, but the file has been edited in a way that may be built on them.
  kTraces,
  // Part of it is there, or it cannot be told by lines.
  kUnclear,
};

// The lines that a change added and removed, without regard to order or to the space around them.
class LineChange {
 public:
  LineChange(absl::string_view before, absl::string_view after);

  bool adds_lines() const { return !added_.empty(); }
  // "" if it adds none.
  std::string LongestAddedLine() const;
  // Whether it adds lines, and the text has them all.
  bool AddedLinesAreIn(absl::string_view text) const;
  Presence PresenceIn(absl::string_view text) const;

 private:
  using Counts = absl::flat_hash_map<std::string, int>;

  static Counts CountLines(absl::string_view text);
  bool HasLineLikeAdded(const Counts& now) const;

  Counts before_;
  // How often each is in the file after the change.
  Counts added_, removed_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_LINE_CHANGE_H_
