// The tasks of templates/tasks.md, seen together with the backlog.
#ifndef PLATY_COORDINATOR_MILESTONES_BOARD_H_
#define PLATY_COORDINATOR_MILESTONES_BOARD_H_

#include <string>
#include <vector>

#include "coordinator/backlog/backlog.h"
#include "coordinator/milestones/outline.h"

namespace platy::milestones {

inline constexpr char kStatusFile[] = "STATUS.md";
inline constexpr char kTasksFile[] = "templates/tasks.md";
inline constexpr char kArchiveDir[] = "templates/archive";

struct Entry {
  Box box;
  // The box's mark, corrected by the backlog.
  Mark state = Mark::kPending;
  // The item whose id starts the text, or ends it in parentheses.
  const BacklogItem* item = nullptr;
  // The ids of the open items that the text names.
  std::vector<std::string> open_items;

  bool done() const { return state == Mark::kCompleted; }
};

// A box that is inside no other.
struct Task {
  Entry entry;
  // Such as TASK-001; "" if its text starts with none.
  std::string id;
  std::string title;
  std::vector<std::string> dependencies;
  std::vector<Entry> criteria;
  // Its lines that are neither boxes nor the usual labelled bullets.
  std::string description;

  // It and all its criteria are done.
  bool finished() const;
};

struct Board {
  std::vector<Task> tasks;
  std::vector<int> malformed_lines;
  bool unclosed = false;

  // Null if there is none.
  const Task* Find(const std::string& id) const;

  absl::flat_hash_map<std::string, int> index;
};

// The board points into the backlog.
Board ReadBoard(const Document& tasks, const Backlog& backlog);

}  // namespace platy::milestones

#endif  // PLATY_COORDINATOR_MILESTONES_BOARD_H_
