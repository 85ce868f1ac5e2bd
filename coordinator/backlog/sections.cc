#include "coordinator/backlog/sections.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "coordinator/backlog/headings.h"

namespace platy {
namespace {

constexpr size_t kLongestOpeningLine = 100;
constexpr char kCriteriaHeading[] = "Acceptance Criteria";

// Where each `##` heading's line starts.
std::vector<size_t> SectionStarts(absl::string_view markdown) {
  std::vector<size_t> starts;
  for (const Heading& heading : FindHeadings(markdown).all) {
    if (heading.level == 2 && absl::StartsWith(heading.line, "##"))
      starts.push_back(heading.line.data() - markdown.data());
  }
  return starts;
}

}  // namespace

std::vector<Section> FindSections(absl::string_view markdown) {
  const std::vector<size_t> starts = SectionStarts(markdown);
  std::vector<Section> sections;
  for (size_t i = 0; i < starts.size(); ++i) {
    const absl::string_view whole =
        markdown.substr(0, i + 1 < starts.size() ? starts[i + 1] : markdown.size())
            .substr(starts[i]);
    const absl::string_view line = whole.substr(0, whole.find('\n'));
    const absl::string_view title = line.substr(2);
    sections.push_back({OneLine(title.substr(0, title.find_last_not_of(" \t\r#:") + 1)), whole,
                        whole.substr(std::min(line.size() + 1, whole.size()))});
  }
  return sections;
}

std::string FirstHeading(absl::string_view markdown) {
  for (const Heading& heading : FindHeadings(markdown).all) {
    const absl::string_view line = absl::StripAsciiWhitespace(heading.line);
    // Text above a rule is seldom meant as a title.
    if (line[0] != '#' && heading.level > 1) continue;
    absl::string_view text = line.substr(std::min(line.find_first_not_of('#'), line.size()));
    // Closing marks follow a space, unlike that of C#.
    const absl::string_view open = text.substr(0, text.find_last_not_of('#') + 1);
    if (absl::EndsWith(open, " ")) text = open;
    std::string title = OneLine(text);
    for (const char* usual : {kGoalHeading, kContractHeading, kAcceptanceHeading, kCriteriaHeading,
                              kNotesHeading, "Description"}) {
      if (absl::EqualsIgnoreCase(title, usual)) return "";
    }
    return title;
  }
  return "";
}

std::string TitleIn(absl::string_view markdown) {
  std::string heading = FirstHeading(markdown);
  const absl::string_view text = absl::StripLeadingAsciiWhitespace(markdown);
  if (heading.empty() || FindHeadings(markdown).all.front().level == 1 ||
      absl::ascii_ispunct(text[0]))
    return heading;
  return OneLine(text.substr(0, text.find('\n')), kLongestOpeningLine);
}

const Section* SectionNamed(const std::vector<Section>& sections, absl::string_view title) {
  for (const Section& section : sections) {
    if (absl::EqualsIgnoreCase(section.title, title)) return &section;
  }
  return title == kAcceptanceHeading ? SectionNamed(sections, kCriteriaHeading) : nullptr;
}

std::string SectionText(absl::string_view markdown, absl::string_view title) {
  const std::vector<Section> sections = FindSections(markdown);
  const Section* section = SectionNamed(sections, title);
  return section == nullptr ? "" : std::string(absl::StripAsciiWhitespace(section->body));
}

std::string AsSectionBody(absl::string_view text) {
  std::string plain =
      absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"\r\n", "\n"}, {"\r", "\n"}});
  if (const std::string fence = FindHeadings(plain).missing_fence; !fence.empty())
    absl::StrAppend(&plain, "\n", fence);
  std::string body;
  size_t copied = 0;
  for (const size_t start : SectionStarts(plain)) {
    absl::StrAppend(&body, plain.substr(copied, start - copied), "#");
    copied = start;
  }
  return body + plain.substr(copied);
}

Strings CleanCriteria(const Strings& criteria) {
  constexpr size_t kLongest = 4000;
  Strings lines;
  for (const std::string& criterion : criteria) {
    if (std::string line = OneLine(criterion, kLongest); !line.empty()) lines.Add(std::move(line));
  }
  return lines;
}

}  // namespace platy
