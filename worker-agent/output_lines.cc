#include "worker-agent/output_lines.h"

#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr size_t kMostCharacters = 160;

// Each alternative is the start of a line without its indentation.
constexpr LazyRE2 kFiller = {
    R"(g?make(\[\d+\])?: (\*\*\* (\[.*\] Error \d|Waiting for)|(Enter|Leav)ing directory))"
    R"(|g?make(\[\d+\])?: Target .* not remade)"
    R"(|ninja: build stopped|compilation terminated|cc1\w*: (all|some) warnings|collect2: )"
    R"(|\d+ (warnings? and \d+ )?errors? generated|Errors while running CTest)"
    R"(|npm (error|ERR!) A complete log|ELIFECYCLE|error Command failed with exit code)"
    R"(|info Visit https://yarnpkg|Node\.js v\d|exit status \d|FAIL$)"
    R"(|\d* *\||at .*:\d+:\d+\)?$|[-=~^*_ ]*$)"};

// Removes the last line that is not blank, and returns it.
absl::string_view TakeLastLine(absl::string_view& output) {
  output = absl::StripTrailingAsciiWhitespace(output);
  const size_t start = output.find_last_of("\r\n") + 1;
  const absl::string_view line = output.substr(start);
  output = output.substr(0, start);
  return line;
}

}  // namespace

std::string LastLine(absl::string_view output) {
  return OneLine(TakeLastLine(output), kMostCharacters);
}

std::string LastTellingLine(absl::string_view output) {
  for (absl::string_view rest = output; !rest.empty();) {
    const std::string line = OneLine(TakeLastLine(rest), output.size());
    if (re2::StringPiece start(line); !RE2::Consume(&start, *kFiller))
      return OneLine(line, kMostCharacters);
  }
  return LastLine(output);
}

}  // namespace platy
