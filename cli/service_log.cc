#include "cli/service_log.h"

#include <poll.h>
#include <unistd.h>

#include "absl/time/clock.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "mcp-bridge/bridge.h"

namespace platy::cli {
namespace {

void SayIfHeard(const std::string& line) {
  pollfd log = {STDERR_FILENO, POLLOUT, 0};
  if (poll(&log, 1, 0) == 1) Say(line);
}

}  // namespace

void ServiceLog::AddFlag(const Command& command) {
  command.Value("--log-format", &format_, "json gives one object a line. Default: text")
      .OneOf({"text", "json"});
}

void ServiceLog::Note(const std::string& type, const std::string& summary) const {
  if (format_ != "json") return SayIfHeard(summary);
  v1::Event event;
  event.set_time(absl::ToUnixMillis(absl::Now()));
  event.set_type(type);
  event.set_summary(CleanUtf8(summary));
  Record(event);
}

void ServiceLog::Record(const v1::Event& event) const {
  if (format_ == "json") SayIfHeard(mcp::ToJsonLine(event));
}

}  // namespace platy::cli
