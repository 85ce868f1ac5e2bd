// Runs the commands of docs/tutorial.md.
#include <re2/re2.h>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

struct Step {
  std::string command, shown;
};

// A `console` block has commands after `$ `, and their output. An `sh` block is one command, unless
// it installs Platy.
std::vector<Step> StepsOf(const std::string& page) {
  std::vector<Step> steps;
  std::string block;
  for (absl::string_view line : absl::StrSplit(page, '\n')) {
    if (absl::ConsumePrefix(&line, "```")) {
      block = std::string(line);
      if (block == "sh") steps.emplace_back();
    } else if (block == "console" && absl::ConsumePrefix(&line, "$ ")) {
      steps.push_back({std::string(line)});
    } else if (block == "console" || block == "sh") {
      absl::StrAppend(block == "sh" ? &steps.back().command : &steps.back().shown, line, "\n");
    }
  }
  std::erase_if(steps,
                [](const Step& step) { return absl::StrContains(step.command, "make install"); });
  return steps;
}

// Commits and times differ from run to run.
std::string Steady(std::string text) {
  static constexpr LazyRE2 kChanging = {
      R"(\b[0-9a-f]{7,}\b|\b\d[\d.]*m?s\b|\d{4}-\d\d-\d\d[ \d:]*)"};
  RE2::GlobalReplace(&text, *kChanging, "_");
  return text;
}

TEST(TutorialTest, ItsCommandsPrintWhatItShows) {
  TestProject project;
  project.env()["PATH"] = DirName(kBinary) + ":" + project.env()["PATH"];
  project.Sh("rm -rf .git README.md");
  const std::vector<Step> steps = StepsOf(Must(ReadFile(kSourceDir + "/docs/tutorial.md")));
  ASSERT_THAT(steps, SizeIs(testing::Gt(5)));
  for (const Step& step : steps) {
    const std::string printed =
        Steady(project.Try({"sh", "-ec", "exec 2>&1\n" + step.command}).out);
    for (const absl::string_view line : absl::StrSplit(step.shown, '\n', absl::SkipWhitespace())) {
      if (line == "...") continue;
      EXPECT_THAT(printed, HasSubstr(Steady(std::string(line)))) << step.command;
    }
  }
}

}  // namespace

}  // namespace platy
