#include "coordinator/backlog/inert_text.h"

#include <re2/re2.h>

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace platy {
namespace {

// The most that commitlint allows.
constexpr size_t kLongestLine = 100;

struct Rewrite {
  LazyRE2 pattern;
  const char* replacement;
};

// These act wherever they stand.
const Rewrite kInText[] = {
    {{R"(\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f])"}, ""},
    {{R"((?i)((?:clos|resolv)(?:e|es|ed|ing)|fix(?:es|ed|ing)?|(?:implement|reopen)(?:s|ed|ing)?))"
      R"([\s:*_]+((?:issues?\s+)?[(\[<*_]*(?:[\w./-]*[#!]\d|GH-\d|https?://)))"},
     R"(\1 what is in \2)"},
    {{R"((^|[^A-Za-z0-9])(?:@|&#0*64;|&#[xX]0*40;|&commat;)+(\w))"}, R"(\1(at)\2)"},
    {{R"((?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\])"}, R"((\1))"},
    {{R"((?i)(Platypus-[\w-]+|[\w-]+-by|skip-checks|BREAKING[ -]CHANGES?)\s*:)"}, R"(\1 -)"},
    {{R"((?i)This\s+reverts\s+commit)"}, "This undoes commit"},
    {{"<!--"}, "<! --"},
};

// These act at the start of a line: a trailer, a mention after a break, a fence, git's divider and
// comments, and a forge's quick actions.
const Rewrite kAtLineStart[] = {
    {{R"(^(\s*[\w-]+)\s*:(\s|$))"}, R"(\1 -\2)"},
    {{R"(^([\w-]+:[:\d]))"}, R"( \1)"},
    {{R"(^([\w-]+)\s*:([^/]))"}, R"(\1 - \2)"},
    {{R"(^@+(\w))"}, R"((at)\1)"},
    {{R"(^(https?://))"}, R"( \1)"},
    {{R"(^([\w-]+)\s*:)"}, R"(\1 - )"},
    {{R"(^\s*(?:```+|~~~+))"}, "'''"},
    {{R"(^(---|#|diff -|Index:|commit [0-9a-f]))"}, R"( \1)"},
    {{R"(^(\s*)/([A-Za-z_]+(?:\s|$)))"}, R"(\1\\/\2)"},
};

}  // namespace

std::string Wrapped(absl::string_view line, size_t width, absl::string_view indent) {
  std::string text;
  // The last step of Inert may lengthen a line by a few bytes.
  const size_t most = kLongestLine - indent.size() - 4;
  while (line.size() > width) {
    size_t end = line.rfind(' ', width);
    if (end == line.npos || end <= line.find_first_not_of(' ')) end = line.find(' ', width);
    if (end == line.npos && line.size() <= most) break;
    if (end > most) end = Head(line, most).size();
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line.substr(0, end)));
    line = absl::StripLeadingAsciiWhitespace(line.substr(end));
    if (!line.empty()) absl::StrAppend(&text, "\n", indent);
  }
  return absl::StrCat(text, line);
}

std::string InertWords(absl::string_view text) {
  std::string plain = CleanUtf8(text);
  for (const Rewrite& rewrite : kInText)
    RE2::GlobalReplace(&plain, *rewrite.pattern, rewrite.replacement);
  return plain;
}

std::string Inert(absl::string_view text, size_t width) {
  const std::string plain = InertWords(text);
  std::vector<std::string> lines;
  for (absl::string_view whole : absl::StrSplit(absl::StripAsciiWhitespace(plain), '\n')) {
    whole = absl::StripTrailingAsciiWhitespace(whole);
    const std::string wrapped = width == 0 ? std::string(whole) : Wrapped(whole, width);
    for (const absl::string_view piece : absl::StrSplit(wrapped, '\n')) {
      std::string& line = lines.emplace_back(piece);
      for (const Rewrite& rewrite : kAtLineStart)
        RE2::Replace(&line, *rewrite.pattern, rewrite.replacement);
    }
  }
  return absl::StrJoin(lines, "\n");
}

std::string InertQuotation(absl::string_view text, size_t max_bytes) {
  std::string plain = InertWords(Head(text, max_bytes));
  if (text.size() > max_bytes) plain += "\n\n(The rest is left out.)";
  // Behind the mark, nothing is at the start of a line.
  return "> " + absl::StrReplaceAll(absl::StripAsciiWhitespace(plain), {{"\n", "\n> "}});
}

}  // namespace platy
