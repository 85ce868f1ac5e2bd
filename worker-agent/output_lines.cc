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

// Node prints an error's fields after it, and git advice or its usage.
constexpr LazyRE2 kErrorLine = {R"((Uncaught )?\w*Error( \[\w+\])?: |(fatal|error|git): )"};
constexpr LazyRE2 kAfterword = {
    R"([}\]]$|(?i:usage|hint): |(Use|See|Try) ['`]|The most similar command)"};

// The Test Anything Protocol, which `node --test` prints, ends in counts.
constexpr LazyRE2 kTapCounts = {R"((?m)^# fail +[1-9])"};
constexpr LazyRE2 kTapFailure = {R"((?m)^ *(not ok \d+(?:[^#\\\n]|\\.)*)$)"};

bool StartsAs(const std::string& line, const LazyRE2& pattern) {
  re2::StringPiece start(line);
  return RE2::Consume(&start, *pattern);
}

// Removes the last line that is not blank, and returns it.
absl::string_view TakeLastLine(absl::string_view& output) {
  output = absl::StripTrailingAsciiWhitespace(output);
  const size_t start = output.find_last_of("\r\n") + 1;
  const absl::string_view line = output.substr(start);
  output = output.substr(0, start);
  return line;
}

// The last error, if an afterword follows it.
std::string ErrorBeforeAfterword(absl::string_view output) {
  bool has_afterword = false;
  while (!output.empty()) {
    const std::string line = OneLine(TakeLastLine(output), kMostCharacters);
    if (StartsAs(line, kErrorLine)) return has_afterword ? line : "";
    has_afterword |= StartsAs(line, kAfterword);
  }
  return "";
}

}  // namespace

std::string LastLine(absl::string_view output) {
  return OneLine(TakeLastLine(output), kMostCharacters);
}

std::string LastTellingLine(absl::string_view output) {
  const re2::StringPiece text(output.data(), output.size());
  if (std::string failed;
      RE2::PartialMatch(text, *kTapCounts) && RE2::PartialMatch(text, *kTapFailure, &failed))
    return OneLine(failed, kMostCharacters);
  if (std::string error = ErrorBeforeAfterword(output); !error.empty()) return error;
  for (absl::string_view rest = output; !rest.empty();) {
    const std::string line = OneLine(TakeLastLine(rest), output.size());
    if (!StartsAs(line, kFiller)) return OneLine(line, kMostCharacters);
  }
  return LastLine(output);
}

}  // namespace platy
