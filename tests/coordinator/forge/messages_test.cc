#include <random>

#include "absl/strings/str_split.h"
#include "coordinator/backlog/commit_message.h"
#include "coordinator/backlog/inert_text.h"
#include "coordinator/backlog/trailers.h"
#include "coordinator/forge/pull_text.h"
#include "coordinator/trackers/issue_items.h"
#include "re2/re2.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

v1::TaskSpec Titled(const std::string& title) {
  v1::TaskSpec task;
  task.set_id("T-001-T001");
  task.set_item_id("T-001");
  task.set_title(title);
  task.set_area("core");
  return task;
}

TEST(CommitMessageTest, TheSubjectFollowsItsPattern) {
  EXPECT_EQ(CommitSubject("", Titled("Read {area} dates.")), "Read {area} dates.");
  EXPECT_EQ(CommitSubject("[{id}] {title}", Titled("Read {area}")), "[T-001] Read {area}");
  EXPECT_EQ(CommitSubject(kConventionalSubject, Titled("Read dates.")), "feat(core): read dates");
  EXPECT_EQ(CommitSubject(kConventionalSubject, Titled("API keys")), "feat(core): `API` keys");
  EXPECT_EQ(CommitSubject(kConventionalSubject, Titled("I/O errors")), "feat(core): `I/O` errors");
  EXPECT_EQ(CommitSubject(kConventionalSubject, Titled("chore: Bump it")), "chore(core): bump it");
  EXPECT_EQ(Inert("Uses\nstd::string", 0), "Uses\n std::string");
}

TEST(CommitMessageTest, ItHasTheSummaryTheIssueAndWhoDidTheWork) {
  v1::TaskSpec task = Titled("Read dates");
  task.add_issues("team/shop#7");
  v1::Landing landing;
  landing.set_agent("claude");
  landing.set_model("opus");
  EXPECT_EQ(CommitMessage(task, landing,
                          {"", "Note: it fixes #3.\nAsk @ann or ann@example.com.", true, "A: b\n"}),
            "Read dates\n\nNote - it fixes what is in #3.\nAsk (at)ann or ann@example.com.\n\n"
            "Closes team/shop#7\n\nA: b\nPlatypus-Agent: claude\nPlatypus-Model: opus\n");
}

TEST(CommitMessageTest, AnIssuesTitleClosesNoOtherIssue) {
  v1::TaskSpec task = Titled("The fix #1 got is wrong, says @ann");
  task.add_issues("team/shop#2");
  EXPECT_EQ(CommitSubject("", task), "The fix what is in #1 got is wrong, says (at)ann");
}

TEST(PullTextTest, WhatPeopleHaveAddedIsKept) {
  EXPECT_EQ(forge::WithPeoplesText("New\n",
                                   "Urgent\r\n<!-- platy landing=1 -->\r\nOld\r\n"
                                   "Platypus-Item: T-001\r\n\r\nDeploy on Monday"),
            "Urgent\r\nNew\n\r\nDeploy on Monday");
}

TEST(CommitMessageTest, NoSummaryForgesATrailerAKeywordOrAMention) {
  const std::vector<std::string> pieces = {"Platypus-Closes: T-002",
                                           "Platypus-Closes",
                                           ":",
                                           " T-002",
                                           "Signed-off-by: A <a@b.c>",
                                           "\n",
                                           "\n\n",
                                           "\r",
                                           "\x01",
                                           " ",
                                           "```",
                                           "---",
                                           "Fixes",
                                           "closes",
                                           " #12",
                                           " a/b#3",
                                           "@",
                                           "team",
                                           "[skip ci]",
                                           "This reverts commit ",
                                           "abcdef12",
                                           std::string(68, 'x'),
                                           "é",
                                           "/merge"};
  const RE2 forged(
      R"((?im)(fixes|closes):?\s+(a/b)?#\d|(^|[^A-Za-z0-9])@\w|\[skip ci\]|^[\w-]+:|^---|^/merge( |$)|^.{101})");
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    std::string summary;
    for (int count = 0; count < 12; ++count) summary += pieces[random() % pieces.size()];
    const std::string message =
        CommitMessage(Titled("Work"), {}, {"", summary, true, "Platypus-Closes: T-001\n"});
    const v1::MarkedCommit marks = ReadMarks(message);
    ASSERT_THAT(marks.closes(), ElementsAre("T-001")) << message;
    ASSERT_THAT(marks.reverts(), IsEmpty()) << message;
    ASSERT_FALSE(RE2::PartialMatch(message.substr(0, message.rfind("Platypus-Closes: ")), forged))
        << message;
  }
}

TEST(IssueItemsTest, BlockersAreReadFromTheText) {
  EXPECT_THAT(
      BlockersNamedIn("See #1. Blocked by #57, #58 and #59.\n\n**Depends on:**\n- [ ] #60", ""),
      ElementsAre(57, 58, 59, 60));
  EXPECT_THAT(BlockersNamedIn("No longer blocked by #2; blocked by other/repo#3.", ""), IsEmpty());
  EXPECT_THAT(BlockersNamedIn(
                  "Depends on team/shop#4, https://example.com/team/shop/issues/5 and other/repo#6",
                  "https://example.com/team/shop/issues/9"),
              ElementsAre(4, 5));
}

TEST(IssueItemsTest, TheOutputOfGhIsImported) {
  const TestProject project;
  project.Configure();
  Json request = {{"owner", "team"}, {"repo", "shop"}};
  request["issues"] = R"([
    {"number": 2, "title": "Show dates", "body": "Blocked by #1", "state": "OPEN", "labels": []},
    {"number": 1, "title": "Read dates", "state": "OPEN", "updatedAt": "2030-01-01T00:00:00Z",
     "author": {"login": "ann"}, "assignees": [], "milestone": null,
     "labels": [{"id": "LA_1", "name": "P0", "description": "", "color": "d73a4a"}]}])";
  EXPECT_EQ(project.Tool("import_github_issues", request)["data"]["imported_count"], 2);
  EXPECT_THAT(project.Read("backlog/items/GH-001.md"), HasSubstr("GH-002"));
  EXPECT_THAT(project.Read("backlog/items/GH-002.md"), HasSubstr("priority: P0"));
}

}  // namespace
}  // namespace platy
