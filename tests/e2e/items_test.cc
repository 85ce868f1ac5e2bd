// Items as people write them.
#include "tests/support/test_project.h"

namespace platy {
namespace {

class ItemsTest : public testing::Test, protected TestProject {
 protected:
  void SetUp() override { Configure(R"(cat > "$PLATY_ITEM_ID.txt")", {{"workers", 1}}); }

  std::string Errors() { return mcp::Dump(Tool("validate_backlog", Json::object())); }
};

TEST_F(ItemsTest, ATitleIsEnoughAndAnyNameIsAnId) {
  Write("backlog/items/fix-login.md", "# Fix the login in C#\n\nIt fails on Safari.\n");
  Write("backlog/items/Fix tests.md",
        "---\r\ntype: bug\r\npriority: high\r\ndepends_on: fix-login\r\n---\r\nRepair "
        "them\r\n===\r\n");
  Write("backlog/items/fix.md", "---\ntitle: Later\npriority: P4\narea: any thing\n---\n");
  Write("backlog/items/修复.md", "---\npriority: low\n---\n# 修复\n");
  Write("backlog/items/_ideas.md", "# Not yet\n");
  const Json landed = Ask({"run"})["landed"];
  EXPECT_THAT(landed, UnorderedElementsAre("FIX-LOGIN", "FIX-TESTS", "FIX", StartsWith("ITEM-")));
  EXPECT_THAT(Read("FIX-LOGIN.txt"), AllOf(HasSubstr("Fix the login in C#"), HasSubstr("Safari")));
  EXPECT_THAT(Sh("git log --format=%s"), AllOf(HasSubstr("Repair them"), HasSubstr("修复")));
  Platy({"stop"});
  Sh("rm -r .platy");
  EXPECT_THAT(Ask({"run"})["landed"], IsEmpty());
}

TEST_F(ItemsTest, WhatCouldBeMisreadIsNamed) {
  Write("backlog/items/a.md", "# A\n\ndepends_on: [B]\n");
  Write("backlog/items/b.md", "Only words.\n");
  Write("backlog/items/c.md", "---\nowned_surfaces:\n- src, tests\n---\n# C\n");
  EXPECT_THAT(Errors(),
              AllOf(HasSubstr("a.md:3: `depends_on:` belongs in front matter"),
                    HasSubstr("b.md:1: title is missing"), HasSubstr("would be one path")));
}

TEST_F(ItemsTest, TheFirstEpicBlocksNoItem) {
  Ask({"add", "Plain"});
  Ask({"add", "Grouped", "--epic", "looks"});
  Write("backlog/epics/speed.md",
        "---\nid: speed\ntitle: Speed\nstatus: active\npriority: P1\narea: core\n---\n");
  EXPECT_THAT(Errors(), AllOf(HasSubstr("T-002.md"), Not(HasSubstr("T-001.md"))));
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(2));
}

TEST_F(ItemsTest, AddTakesItsTextFromStdinAFileOrAnEditor) {
  EXPECT_EQ(Platy({"add", "-", "--type", "bug"}, "Crash on start\n\nSee the log.\n").exit_status,
            0);
  EXPECT_THAT(Read("backlog/items/T-001.md"),
              AllOf(HasSubstr("title: Crash on start\n"), HasSubstr("type: bug\n"),
                    HasSubstr("See the log.")));
  Write("note.md", "\xEF\xBB\xBF---\ndepends_on: t-001\n---\n# From a file\n");
  Ask({"add", "--file", "note.md", "--verify", "test -e README.md"});
  EXPECT_THAT(Read("backlog/items/T-002.md"),
              AllOf(HasSubstr("title: From a file\n"), HasSubstr("- T-001\n"),
                    HasSubstr("verify:\n- test -e README.md\n")));
  env()["EDITOR"] = "true";
  EXPECT_THAT(Platy({"add"}).err, HasSubstr("is empty, so nothing was added"));
  env()["EDITOR"] = "echo '# Typed' >";
  EXPECT_EQ(Platy({"add", "--after", "T-999"}).exit_status, 2);
  // What was typed is still there.
  env()["EDITOR"] = "true";
  EXPECT_EQ(Ask({"add"})["preview"]["title"], "Typed");
}

TEST_F(ItemsTest, AToolCanEditAnItemWithoutFrontMatter) {
  Write("backlog/items/plain.md", "# Plain\r\n\r\nWords.\r\n");
  Tool("update_backlog_item", {{"item_id", "plain"}, {"priority", "P0"}});
  EXPECT_EQ(Read("backlog/items/plain.md"),
            "---\r\npriority: P0\r\n---\r\n\r\n# Plain\r\n\r\nWords.\r\n");
}

TEST_F(ItemsTest, AddLosesNothingOfAFile) {
  Write("note.md",
        "---\nid: LOGIN-007\nassignee: ann\nlabels:\n- web\n---\nFix the crash\n\n"
        "## Steps\n\nClick.\n\n## Acceptance\n\n- It opens\n");
  Ask({"add", "--file", "note.md", "--accept", "It closes"});
  EXPECT_THAT(Read("backlog/items/LOGIN-007.md"),
              AllOf(HasSubstr("title: Fix the crash"), HasSubstr("- It opens\n- It closes\n"),
                    HasSubstr("assignee: ann\nlabels:\n- web\n")));
}

TEST_F(ItemsTest, WhatIsNotReadIsNamed) {
  Write("backlog/items/a.md", "---\nafter: b\nsurfaces: [src]\n---\n# A\n");
  Write("backlog/items/b.txt", "# B\n");
  EXPECT_THAT(Errors(), AllOf(HasSubstr("after is not read"), HasSubstr("surfaces is not read")));
  EXPECT_THAT(mcp::Dump(Tool("inspect_work_queue")), HasSubstr("b.txt is ignored"));
}

}  // namespace

}  // namespace platy
