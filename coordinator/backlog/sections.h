// The `##` sections of an item's Markdown.
#ifndef PLATY_COORDINATOR_BACKLOG_SECTIONS_H_
#define PLATY_COORDINATOR_BACKLOG_SECTIONS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "coordinator/rules/scheduling/surfaces.h"

namespace platy {

inline constexpr char kGoalHeading[] = "Goal";
inline constexpr char kContractHeading[] = "Implementation Contract";
inline constexpr char kAcceptanceHeading[] = "Acceptance";
inline constexpr char kNotesHeading[] = "Notes";

// Its views point into the text that it was found in.
struct Section {
  std::string title;
  // From its heading up to the next; and the part of that after the heading's line.
  absl::string_view whole;
  absl::string_view body;
};

// Takes LF and CRLF. A heading in a code fence is none.
std::vector<Section> FindSections(absl::string_view markdown);

// What the text is headed by, or "" if it starts with one of the usual sections or has no heading.
std::string FirstHeading(absl::string_view markdown);
// The same, unless that heads only a section and a line of text opens the whole.
std::string TitleIn(absl::string_view markdown);

// The first one with this title in any letter case, or null. "Acceptance Criteria" is "Acceptance".
const Section* SectionNamed(const std::vector<Section>& sections, absl::string_view title);

// Without the space around it; "" if there is no such section.
std::string SectionText(absl::string_view markdown, absl::string_view title);

// A user's text as the body of a section: it cannot start another, nor hide those after it.
std::string AsSectionBody(absl::string_view text);

// Each on one line, and none blank.
Strings CleanCriteria(const Strings& criteria);

}  // namespace platy

#endif  // PLATY_COORDINATOR_BACKLOG_SECTIONS_H_
