// What an agent says of how it ended, through the tool `report_result` or the file $PLATY_RESULT.
#ifndef PLATY_WORKER_AGENT_AGENT_RESULT_H_
#define PLATY_WORKER_AGENT_AGENT_RESULT_H_

#include <string>

#include "absl/status/statusor.h"
#include "platy/v1/model.pb.h"

namespace platy {

struct AgentResult {
  v1::Ending ending = v1::ENDING_UNSPECIFIED;
  std::string summary;
};

class ResultFile {
 public:
  ResultFile(const std::string& dir, bool is_review)
      : path_(dir + "/result.json"), is_review_(is_review) {}

  const std::string& path() const { return path_; }
  // Without an ending if there is no file. Errors are worded for the agent.
  absl::StatusOr<AgentResult> Read() const;
  absl::Status Write(const std::string& status, const std::string& summary) const;

 private:
  absl::StatusOr<AgentResult> Check(const std::string& status, const std::string& summary) const;

  std::string path_;
  bool is_review_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENT_RESULT_H_
