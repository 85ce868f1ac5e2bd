// The checkboxes of a Markdown file, each with the text that belongs to it.
#ifndef PLATY_COORDINATOR_IMPORTS_CHECKBOXES_H_
#define PLATY_COORDINATOR_IMPORTS_CHECKBOXES_H_

#include <memory>
#include <string>
#include <vector>

#include "coordinator/milestones/document.h"

namespace platy::imports {

// A heading, or a bullet without a box.
struct Group {
  std::string title;
  // What stands directly under it, outside any box.
  std::string text;
  bool is_heading = false;
  bool has_box = false;
};

// A checkbox, with all that stands indented below it.
struct Box {
  bool is_ticked() const;

  int line = 0;
  // What is between the brackets; a space if that is blank.
  std::string mark;
  bool is_starred = false;
  std::string label, details;
  // The index of the box in which it is nested, or -1.
  int outer = -1;
  // What it stands under, from the outermost on.
  std::vector<std::shared_ptr<const Group>> groups;
  // Counts the headings of the first two levels.
  int section = 0;
};

struct Checkboxes {
  std::vector<Box> boxes;
  // The text before the first heading, and sections such as "Overview" and "Notes".
  std::string context;
};

Checkboxes FindCheckboxes(const milestones::Document& document);

}  // namespace platy::imports

#endif  // PLATY_COORDINATOR_IMPORTS_CHECKBOXES_H_
