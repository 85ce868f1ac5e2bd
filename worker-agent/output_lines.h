// Picks the line that stands for a command's output in a status or a reason.
#ifndef PLATY_WORKER_AGENT_OUTPUT_LINES_H_
#define PLATY_WORKER_AGENT_OUTPUT_LINES_H_

#include <string>

#include "absl/strings/string_view.h"

namespace platy {

// The last that is not blank, cleaned and shortened.
std::string LastLine(absl::string_view output);

// The same for a command that failed, passing over what says nothing of the cause: a build tool's
// closing words, quoted source and stack frames. If there is nothing else, the last line.
std::string LastTellingLine(absl::string_view output);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_OUTPUT_LINES_H_
