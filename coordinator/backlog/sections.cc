#include "coordinator/backlog/sections.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace platy {
namespace {

using Lines = std::vector<absl::string_view>;

constexpr char kCriteriaHeading[] = "Acceptance Criteria";

bool IsFence(absl::string_view line) { return absl::StartsWith(line, "```"); }

// The numbers of the lines that are headings. A fence that is never closed hides nothing.
std::vector<size_t> HeadingsIn(const Lines& lines) {
  std::vector<size_t> headings;
  auto fences_left = std::count_if(lines.begin(), lines.end(), IsFence);
  bool fenced = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (IsFence(lines[i])) fenced = --fences_left > 0 && !fenced;
    if (!fenced && absl::StartsWith(lines[i], "##") && !absl::StartsWith(lines[i], "###")) {
      headings.push_back(i);
    }
  }
  return headings;
}

}  // namespace

std::vector<Section> FindSections(absl::string_view markdown) {
  const Lines lines = absl::StrSplit(markdown, '\n');
  const auto start_of = [&](size_t line) {
    return line < lines.size() ? static_cast<size_t>(lines[line].data() - markdown.data())
                               : markdown.size();
  };
  const std::vector<size_t> headings = HeadingsIn(lines);
  std::vector<Section> sections;
  for (size_t i = 0; i < headings.size(); ++i) {
    const absl::string_view title = lines[headings[i]].substr(2);
    const absl::string_view upto =
        markdown.substr(0, start_of(i + 1 < headings.size() ? headings[i + 1] : lines.size()));
    sections.push_back({OneLine(title.substr(0, title.find_last_not_of(" \t\r#:") + 1)),
                        upto.substr(start_of(headings[i])),
                        upto.substr(start_of(headings[i] + 1))});
  }
  return sections;
}

std::string FirstHeading(absl::string_view markdown) {
  bool fenced = false;
  absl::string_view previous;
  for (const absl::string_view raw : absl::StrSplit(markdown, '\n')) {
    const absl::string_view line = absl::StripAsciiWhitespace(raw);
    fenced ^= IsFence(line);
    const absl::string_view above = std::exchange(previous, line);
    if (fenced || line.empty()) continue;
    if (!above.empty() && line.find_first_not_of('=') == line.npos) return OneLine(above);
    if (line[0] != '#') continue;
    absl::string_view text = line.substr(std::min(line.find_first_not_of('#'), line.size()));
    // Closing marks follow a space, unlike that of C#.
    const absl::string_view open = text.substr(0, text.find_last_not_of('#') + 1);
    if (absl::EndsWith(open, " ")) text = open;
    const std::string title = OneLine(text);
    for (const char* usual : {kGoalHeading, kContractHeading, kAcceptanceHeading, kCriteriaHeading,
                              kNotesHeading, "Description"}) {
      if (absl::EqualsIgnoreCase(title, usual)) return "";
    }
    return title;
  }
  return "";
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
  const Lines given = absl::StrSplit(plain, '\n');
  if (std::count_if(given.begin(), given.end(), IsFence) % 2 != 0) plain += "\n```";
  std::vector<std::string> lines = absl::StrSplit(plain, '\n');
  for (const size_t heading : HeadingsIn(absl::StrSplit(plain, '\n')))
    lines[heading].insert(0, "#");
  return absl::StrJoin(lines, "\n");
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
