#include "tests/e2e/platypus/platypus_test.h"

namespace platy {
namespace {

using ExternalToolsTest = PlatypusTest;

const Json kIssues = {{"owner", "Acme"},
                      {"repo", "Tool"},
                      {"issues",
                       {{{"number", 7},
                         {"title", "Crash: on start"},
                         {"body", "## Acceptance\nIt dies"},
                         {"labels", {"P0", "safety", "area:boot"}}},
                        {{"number", 8}, {"title", "Old"}, {"state", "closed"}}}}};

TEST_F(ExternalToolsTest, IssuesAreImportedOnce) {
  Do("init_project");
  const Json data = Do("import_github_issues", kIssues);
  EXPECT_EQ(data["imported"][0]["item_id"], "GH-001");
  EXPECT_EQ(data["skipped"], Json({{{"issue", 8}, {"reason", "it is closed"}}}));
  EXPECT_THAT(project_.Read("backlog/items/GH-001.md"),
              AllOf(HasSubstr("priority: P0\ntype: safety\narea: boot"), HasSubstr("acme/tool#7"),
                    HasSubstr("fnv1a64:")));
  Skipped("import_github_issues", kIssues);

  Json record = {{"kind", "issue"},
                 {"id", "acme/tool#7"},
                 {"title", "Again"},
                 {"url", "https://example.com/7"}};
  Json request = {{"provider", "github"}, {"records", {record}}};
  EXPECT_THAT(Expect("skipped", "draft_external_backlog_items",
                     request)["data"]["drafts"][0]["skip_reason"],
              HasSubstr("GH-001"));
  request["provider"] = "jira";
  const Json draft = Do("draft_external_backlog_items", request)["drafts"][0];
  EXPECT_EQ(draft["candidate_id"], "jira:issue:acme/tool#7");
  EXPECT_EQ(draft["area"], "integrations");
  request["records"][0].erase("url");
  EXPECT_THAT(Failed("draft_external_backlog_items", request), HasSubstr("url or a locator"));
}

TEST_F(ExternalToolsTest, OnlyTheApprovedReportIsRecordedAsSent) {
  Do("init_project");
  Do("import_github_issues", kIssues);
  Do("complete_backlog_item", {{"item_id", "GH-001"}, {"summary", "No more crash"}});
  Skipped("draft_external_report", {{"source_item_id", "GH-001"}, {"provider", "jira"}});
  const Json draft = Do("draft_external_report",
                        {{"source_item_id", "GH-001"}, {"report_type", "closure"}})["draft"];
  EXPECT_EQ(draft["report_key"], "github:issue:acme/tool#7:closure:GH-001");
  EXPECT_THAT(draft["body"], HasSubstr("No more crash"));

  const Json id = Do("request_external_report_approval", {{"draft", draft}})["approval"]["id"];
  Json sent = {{"approval_id", id},
               {"provider", "github"},
               {"kind", "issue"},
               {"external_id", "acme/tool#9"},
               {"report_type", "closure"},
               {"status", "sent"},
               {"summary", "Posted"},
               {"metadata", {{"http", {{"Authorization", "hunter2"}, {"code", 201}}}}}};
  EXPECT_THAT(Skipped("record_external_report_dispatch", sent), HasSubstr("pending"));
  Do("approval_respond", {{"approval_id", id}, {"decision", "approve"}});
  EXPECT_THAT(Failed("record_external_report_dispatch", sent), HasSubstr("something else"));
  sent["external_id"] = "acme/tool#7";
  EXPECT_EQ(Do("record_external_report_dispatch", sent)["event"]["payload"]["metadata"]["http"],
            Json({{"Authorization", "[redacted]"}, {"code", 201}}));
}

}  // namespace
}  // namespace platy
