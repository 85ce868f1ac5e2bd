#include "absl/strings/str_replace.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

constexpr char kPassed[] = "Validation Passed: all task criteria are met.\n";
constexpr char kDone[] =
    "### [x] TASK-001: Build\n- **Status:** Done\n- **Dependencies:** None\n"
    "- **Acceptance Criteria:**\n  - [x] It builds\n";
constexpr char kOpen[] =
    "### [/] TASK-002: Ship\n- **Dependencies:** TASK-001\n"
    "- **Acceptance Criteria:**\n  - [x] It is packed\n  - [ ] It arrives\n";

class MilestoneTest : public testing::Test, protected TestProject {
 protected:
  static std::string TaskList(const std::string& body, const std::string& version = "1.0") {
    return "---\npios_contract_version: \"" + version + "\"\n---\n## Milestone 1\n\n" + body;
  }

  void Plan(const std::string& tasks) {
    for (const char* name : {"min-spec", "spec-lock", "plan-lock"})
      Write(absl::StrCat("templates/", name, ".md"), "Written.\n");
    Write("templates/tasks.md", TaskList(tasks));
    Write("STATUS.md",
          "---\npios_version: 1.0.0\ncurrent_phase: One\ncurrent_gate: 'Release'\nstatus: "
          "Done\n---\nProse\n");
  }

  std::string Text(const std::string& tool, const std::string& arguments = "{}") {
    return Platy({"tool", tool, arguments}).out;
  }
  std::vector<std::string> Archives() { return ListDir(root() + "/templates/archive"); }
};

TEST_F(MilestoneTest, InitOverwritesNothingAndItsBlankTemplatesDoNotPass) {
  Write("templates/min-spec.md", "Mine\n");
  Write("CLAUDE.md", "Mine\n");
  EXPECT_EQ(Text("pios_init", R"({"ide": "Claude"})"),
            "PIOS templates successfully initialized.\n");
  EXPECT_EQ(Read("templates/min-spec.md") + Read("CLAUDE.md"), "Mine\nMine\n");
  EXPECT_EQ(Ask({"milestone", "init", "--ide=cursor"})["created"], Json({".cursorrules"}));
  EXPECT_THAT(Platy({"milestone", "init", "--ide", "vim"}).err, HasSubstr("\"vim\" is not cursor"));
  EXPECT_EQ(Tool("pios_status")["tasks"],
            Json({{"completed", 0}, {"in_progress", 0}, {"pending", 9}}));

  Write("templates/tasks.md", TaskList(kDone));
  Write("templates/plan-lock.md", Read("templates/plan-lock.md") + "More.\n");
  EXPECT_THAT(
      Text("pios_validate"),
      AllOf(StartsWith("Validation Failed: templates/spec-lock.md is still the blank template"),
            HasSubstr("exit checklist of templates/plan-lock.md"),
            HasSubstr("The test commands are chosen")));
  EXPECT_FALSE(Exists(root() + "/.platy"));
}

TEST_F(MilestoneTest, StatusCountsEveryBoxAndNamesWhatIsOpen) {
  Plan(
      absl::StrCat(kDone, kOpen,
                   "### [ ] TASK-003: Rest\n- **Dependencies:** TASK-001 (for UTF-8), TASK-002\n"));
  const Json status = Tool("pios_status");
  EXPECT_EQ(status["current_gate"], "Release");
  EXPECT_EQ(status["tasks"], Json({{"completed", 3}, {"in_progress", 1}, {"pending", 2}}));
  EXPECT_EQ(status["criteria"], Json({{"completed", 2}, {"in_progress", 0}, {"pending", 1}}));
  EXPECT_EQ(status["open_tasks"][1]["waiting_for"], Json({"TASK-002"}));
  EXPECT_EQ(status["warnings"], Json({"the gate is Release, but tasks are open"}));

  Write("STATUS.md", absl::StrReplaceAll(Read("STATUS.md"), {{"'Release'", "'\"Soon\"'"}}));
  EXPECT_THAT(Text("pios_status"),
              StartsWith("Failed to get status data: STATUS.md: current_gate"));
  EXPECT_THAT(Ask({"milestone", "status"}, 1)["error"].get<std::string>(),
              HasSubstr("\"\"Soon\"\""));
}

TEST_F(MilestoneTest, ValidationNamesEveryProblem) {
  Plan(absl::StrCat(kOpen,
                    "\n- [] Typo\n\n### [x] TASK-003: Early\n- **Dependencies:** TASK-002\n"));
  Sh("rm templates/spec-lock.md");
  const Output output = Platy({"milestone", "validate"});
  EXPECT_EQ(output.exit_status, 1);
  EXPECT_THAT(output.out,
              AllOf(StartsWith("Validation Failed: templates/spec-lock.md is missing"),
                    HasSubstr("malformed checkbox syntax at lines [12]\n"
                              "found 2 unchecked or in-progress items in tasks\n"
                              "  line 6: TASK-002: Ship [in progress]\n  line 10: It arrives\n"),
                    HasSubstr("depends on TASK-001, which is no task"),
                    HasSubstr("depends on TASK-002, which is not done")));
  Plan("");
  EXPECT_EQ(Ask({"milestone", "validate"}, 1)["problems"][0]["code"], "no_tasks");
}

TEST_F(MilestoneTest, TicksAreNotEnoughWhileVerifyFails) {
  Plan(kDone);
  Configure("true", {{"verify", "seq 300000; echo why >&2; test -n \"$FIXED\""}});
  EXPECT_THAT(Text("pios_validate"),
              AllOf(HasSubstr("failed: exit status 1"), HasSubstr("  300000\n  why")));
  EXPECT_THAT(Text("pios_next"),
              StartsWith("Milestone snapshot failed: the milestone is not finished"));
  env()["FIXED"] = "1";
  EXPECT_EQ(Text("pios_validate"), kPassed);
}

TEST_F(MilestoneTest, AProjectOfVersion04JustWorks) {
  Write("STATUS.md",
        "\xEF\xBB\xBF---\r\npios_version: \"0.4.0\"\r\ncurrent_phase: \"Run\"\r\n"
        "current_gate: \"Execution Loop\"\r\nstatus: \"In Progress\"\r\n---\r\n");
  Write("templates/tasks.md", "\xEF\xBB\xBF" + TaskList(kDone, "0.4"));
  Text("pios_init");
  EXPECT_EQ(Tool("pios_status")["tasks"]["completed"], 2);
  EXPECT_EQ(Text("pios_validate"), kPassed);
  Write("templates/tasks.md", TaskList(kDone, "2.0"));
  EXPECT_THAT(Text("pios_validate"), HasSubstr("pios_contract_version is \"2.0\""));
}

TEST_F(MilestoneTest, NextRefusesOpenWorkUnlessForcedAndNeverReusesAnArchive) {
  Plan(absl::StrCat(kDone, "\n", kOpen));
  const std::string tasks = Read("templates/tasks.md");
  EXPECT_EQ(Platy({"milestone", "next"}).exit_status, 1);
  EXPECT_THAT(Archives(), IsEmpty());

  EXPECT_EQ(Text("pios_next", R"({"force": true})"),
            "Snapshot complete. Completed tasks archived. STATUS block reset.\n");
  EXPECT_EQ(Read("templates/tasks.md"),
            TaskList(absl::StrReplaceAll(kOpen, {{"  - [x] It is packed\n", ""}})));
  EXPECT_EQ(Read("STATUS.md"),
            "---\npios_version: 1.0.0\ncurrent_phase: \"Next Milestone Planning\"\n"
            "current_gate: \"Minimum Spec\"\nstatus: \"Not Started\"\n---\nProse\n");
  const std::string first = "templates/archive/" + Archives().at(0);
  EXPECT_THAT(ListDir(root() + "/" + first),
              ElementsAre("STATUS.md", "min-spec.md", "plan-lock.md", "spec-lock.md", "tasks.md"));

  Sh("sed -i 's/\\[.\\]/[x]/' templates/tasks.md");
  EXPECT_EQ(Platy({"milestone", "next"}).exit_status, 0);
  EXPECT_THAT(Text("pios_validate"), HasSubstr("has no tasks"));
  std::vector<Running> rivals;
  for (int i = 0; i < 4; ++i) rivals.push_back(Start({"milestone", "next", "--force"}));
  for (const Running& rival : rivals) EXPECT_EQ(rival.Wait().exit_status, 0);
  EXPECT_THAT(Archives(), SizeIs(6));
  EXPECT_EQ(Read(first + "/tasks.md"), tasks);
}

TEST_F(MilestoneTest, AnArchivingThatWasCutShortIsFinishedOrForgotten) {
  Plan(kDone);
  Sh("cd templates; mkdir -p archive/.unfinished archive/made/.next; cp tasks.md ../STATUS.md "
     "archive/made\n"
     "echo next | tee archive/made/.next/tasks.md > archive/made/.next/STATUS.md; echo edit >> "
     "../STATUS.md");
  EXPECT_EQ(Tool("pios_status")["tasks"]["completed"], 0);
  EXPECT_EQ(Read("templates/tasks.md"), "next\n");
  EXPECT_THAT(Read("STATUS.md"), HasSubstr("edit"));
  EXPECT_THAT(Archives(), ElementsAre("made"));
}

TEST_F(MilestoneTest, ImportedTasksAreRunInOrderAndThenCountAsDone) {
  Plan(absl::StrCat("### [ ] TASK-003: Tell\n- **Dependencies:** TASK-002\n\n", kDone, kOpen));
  Configure();
  const std::string unlinked = Read("templates/tasks.md");
  EXPECT_THAT(Ask({"milestone", "import", "--dry-run"})["items"], SizeIs(2));
  EXPECT_EQ(Sh("git status --porcelain"), "");
  EXPECT_EQ(Ask({"milestone", "import"})["items"][0]["depends_on"], Json({"T-002"}));
  EXPECT_THAT(Read("backlog/items/T-002.md"), HasSubstr("- It arrives\n"));
  const std::string linked = Read("templates/tasks.md");
  for (const std::string& list : {linked, unlinked}) {
    Write("templates/tasks.md", list);
    EXPECT_THAT(Ask({"milestone", "import"})["items"], IsEmpty());
    EXPECT_EQ(Read("templates/tasks.md"), linked);
  }
  Write("templates/tasks.md", linked + "\n## More\n- [x] Check on T-001 today\n");
  EXPECT_THAT(Text("pios_validate"),
              HasSubstr("Check on T-001 today [not closed in the backlog: T-001]"));

  Ask({"run"});
  EXPECT_THAT(Closed(), ElementsAre("T-002", "T-001"));
  EXPECT_EQ(Text("pios_validate"), kPassed);
  Write("templates/tasks.md", linked + "  - [ ] Added later\n");
  EXPECT_THAT(Text("pios_validate"), HasSubstr("found 1 unchecked"));
}

TEST_F(MilestoneTest, TheNearestStatusFileIsTheMilestone) {
  Plan(kDone);
  Sh("mkdir -p part/deep; cd part; '" + kBinary + "' milestone init");
  EXPECT_THAT(Sh("cd part/deep; '" + kBinary + "' milestone status"), HasSubstr("Minimum Spec"));
  EXPECT_EQ(Tool("pios_status")["current_gate"], "Release");
}

TEST_F(MilestoneTest, NextSaysWhenThereIsNoRoot) {
  for (std::string above = scratch(); above != "/"; above = DirName(above)) {
    if (Exists(above + "/.git")) GTEST_SKIP() << "no folder is without a root, given " << above;
  }
  EXPECT_THAT(Text("pios_next", mcp::Dump({{"root", scratch()}})),
              StartsWith("Failed to locate project root: "));
}

}  // namespace
}  // namespace platy
