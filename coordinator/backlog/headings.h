// The headings of a Markdown text.
#ifndef PLATY_COORDINATOR_BACKLOG_HEADINGS_H_
#define PLATY_COORDINATOR_BACKLOG_HEADINGS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace platy {

struct Heading {
  // The line that has its text, as a view into the whole, without the line end.
  absl::string_view line;
  int level = 0;
};

struct Headings {
  std::vector<Heading> all;
  // The line that would close a code fence which is open at the end, or "". Such a fence hides no
  // heading.
  std::string missing_fence;
};

// `##Goal` counts too. Takes LF and CRLF.
Headings FindHeadings(absl::string_view markdown);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_HEADINGS_H_
