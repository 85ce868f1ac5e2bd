// The output of agents and checks: one capped file for each task.
#ifndef PLATY_COORDINATOR_JOBS_TASK_LOGS_H_
#define PLATY_COORDINATOR_JOBS_TASK_LOGS_H_

#include <string>
#include <vector>

#include "common/base/files.h"

namespace platy {

// Adds to the task's log. When a file reaches 4 MB it replaces the one before, so 4 to 8 MB are
// kept. Calls must take turns.
void AppendToLog(const std::string& dir, const std::string& task_id, absl::string_view text);

// The tasks that have a log, of an item or of the one task that `id` names.
std::vector<std::string> TasksWithLogs(const std::string& dir, const std::string& id);

// Reads a task's log from its start, and goes on as it grows.
class LogReader {
 public:
  LogReader(const std::string& dir, const std::string& task_id);

  // The next piece, or "" if there is no more for now.
  std::string Next();

 private:
  const std::string path_;
  Fd file_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_JOBS_TASK_LOGS_H_
