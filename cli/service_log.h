// What a coordinator or a worker in the foreground says on stderr.
#ifndef PLATY_CLI_SERVICE_LOG_H_
#define PLATY_CLI_SERVICE_LOG_H_

#include <string>

#include "cli/grammar.h"
#include "platy/v1/model.pb.h"

namespace platy::cli {

// Thread-safe. It never waits: a line that nobody makes room for is dropped.
class ServiceLog {
 public:
  void AddFlag(const Command& command);

  // News of the process itself. `type` names it in JSON.
  void Note(const std::string& type, const std::string& summary) const;
  // An entry of the event log. Only JSON shows these.
  void Record(const v1::Event& event) const;

 private:
  std::string format_ = "text";
};

}  // namespace platy::cli

#endif  // PLATY_CLI_SERVICE_LOG_H_
