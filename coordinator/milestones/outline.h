// Finds the checkboxes and headings of a Markdown file.
#ifndef PLATY_COORDINATOR_MILESTONES_OUTLINE_H_
#define PLATY_COORDINATOR_MILESTONES_OUTLINE_H_

#include <string>
#include <vector>

#include "coordinator/milestones/document.h"

namespace platy::milestones {

enum class Mark { kPending, kInProgress, kCompleted };

// Lines are indexes into Document::lines.
struct Box {
  int line = 0;
  // One past the last line of its list item, or of its section's last list.
  int end = 0;
  Mark mark = Mark::kPending;
  std::string text;
  // The index of the outermost box whose section or list item holds it; -1 if it is that box.
  int task = -1;
  // The nearest heading above it that is no box.
  std::string heading;
};

struct Outline {
  std::vector<Box> boxes;
  // What looks like a box but is none.
  std::vector<int> malformed_lines;
  // For each line, whether it has text outside code and comments.
  std::vector<bool> is_prose;
  // A code fence or a comment is still open at the end, and hides whatever follows its start.
  bool unclosed = false;
};

Outline ReadOutline(const Document& document);

}  // namespace platy::milestones

#endif  // PLATY_COORDINATOR_MILESTONES_OUTLINE_H_
