// Text by an agent or a stranger, made safe to put into a commit's message or onto a forge.
#ifndef PLATY_COORDINATOR_BACKLOG_INERT_TEXT_H_
#define PLATY_COORDINATOR_BACKLOG_INERT_TEXT_H_

#include <string>

#include "absl/strings/string_view.h"

namespace platy {

// It still reads the same, but it closes no issue, mentions nobody, skips no check and reverts
// nothing, and no line of it is a trailer or a command. With a `width`, long lines are wrapped.
std::string Inert(absl::string_view text, size_t width = 0);

// The same for text that never stands at the start of a line of a message's body.
std::string InertWords(absl::string_view text);

// The same as a Markdown quotation, cut to `max_bytes`.
std::string InertQuotation(absl::string_view text, size_t max_bytes);

// Breaks the line at spaces. A word is broken only if it is longer than 100 bytes with the indent.
std::string Wrapped(absl::string_view line, size_t width, absl::string_view indent = "");

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_INERT_TEXT_H_
