// What `platy init` writes. No coding CLI is run: a stub stands for one on the PATH.
#include "coordinator/backlog/config.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class InitTest : public testing::Test, protected TestProject {
 protected:
  // With nothing on the PATH but git and these stubs.
  v1::RunSettings Init(const std::string& stubs = "") {
    Sh("rm -rf platy.yaml $SCRATCH/bin; mkdir $SCRATCH/bin; ln -s $(command -v git) $SCRATCH/bin");
    Sh("for name in " + stubs + "; do ln -s /bin/false $SCRATCH/bin/$name; done");
    Sh("PATH=$SCRATCH/bin " + kBinary + " init");
    const Config config = LoadConfig(root());
    EXPECT_THAT(config.problems, IsEmpty());
    EXPECT_THAT(config.run_problems, IsEmpty());
    return config.run;
  }
};

TEST_F(InitTest, ItWritesOneShortFileWithWhichTheProjectIsInOrder) {
  Sh("printf 'check:\\n\\ttrue\\n' > Makefile; git add -A; git commit -qm Make");
  EXPECT_THAT(Init().verify(), ElementsAre("make check"));
  EXPECT_EQ(Sh("git status --porcelain -uall"), "?? platy.yaml");
  EXPECT_THAT(Read("platy.yaml"), AllOf(Not(HasSubstr("merge_style")), Not(HasSubstr("reviewer"))));

  // A clone has no empty folder.
  Sh("git add -A && git commit -qm Init && rm -r backlog");
  EXPECT_EQ(Tool("inspect_session")["data"]["recommended_tool"], "create_backlog_items");
  Ask({"add", "One"});
  const Json doctor = Tool("doctor_snapshot")["data"];
  for (const Json& check : doctor["checks"]) EXPECT_EQ(check["status"], "pass") << check;

  const std::string config = Read("platy.yaml");
  EXPECT_THAT(Platy({"init", "--scaffold"}).out, HasSubstr("wrote  AGENTS.md"));
  EXPECT_EQ(Read("platy.yaml"), config);
  EXPECT_FALSE(Exists(root() + "/.gitignore"));
}

TEST_F(InitTest, AnInstalledCliReviewsAndHasABudgetThatItCanKeep) {
  v1::RunSettings run = Init("pi claude");
  EXPECT_EQ(run.reviewer(), "claude");
  EXPECT_GT(run.budget().usd(), 0);
  run = Init("codex");
  EXPECT_EQ(run.reviewer(), "codex");
  EXPECT_EQ(run.budget().usd(), 0);
  EXPECT_GT(run.budget().tokens(), 0);
  run = Init("copilot");
  EXPECT_EQ(run.reviewer(), "copilot");
  EXPECT_EQ(run.budget().ByteSizeLong(), 0);
}

TEST_F(InitTest, SetUpIsReusedOnlyWhereItReadsNoSource) {
  Write(".gitignore", "node_modules\n.venv\n__pycache__\n*.egg-info\n/target\n");
  Write("package-lock.json", "{}");
  Write("package.json", R"({"scripts": {"test": "jest"}, "workspaces": ["packages/*"]})");
  v1::RunSettings run = Init();
  EXPECT_THAT(run.setup(), ElementsAre("npm ci"));
  EXPECT_THAT(run.setup_inputs(), ElementsAre("package-lock.json", "**/package.json"));
  Write("packages/a/package.json", R"({"scripts": {"prepare": "tsc", "build": "tsc"}})");
  run = Init();
  EXPECT_THAT(run.setup_inputs(), IsEmpty());
  EXPECT_THAT(run.verify(), ElementsAre("npm run --workspaces --if-present build", "npm test"));

  Sh("rm -r package*");
  Write("requirements.txt", "requests\n");
  EXPECT_THAT(Init().setup_inputs(), ElementsAre("requirements.txt"));
  Write("requirements.txt", "requests\n-e ./library\n");
  EXPECT_THAT(Init().setup_inputs(), IsEmpty());
  Write("pyproject.toml", "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = ['x']\n");
  EXPECT_THAT(Init().setup(), Contains(HasSubstr("-r requirements.txt -e '.[test]'")));
  Write("poetry.lock", "");
  EXPECT_THAT(Init().setup(), Contains(HasSubstr("poetry install")));
  Write("uv.lock", "");
  EXPECT_THAT(Init().setup(), Contains(StartsWith("uv sync")));

  Write("Cargo.toml", "");
  EXPECT_THAT(Init().cache(), ElementsAre("target"));
}

TEST_F(InitTest, AHookManagersCheckGoesIntoVerify) {
  for (const auto& [file, command] : {std::pair("lefthook.yml", "lefthook run pre-commit"),
                                      {".husky/pre-commit", "sh -e .husky/pre-commit"},
                                      {".pre-commit-config.yaml", "pre-commit run --from-ref"}}) {
    Write(file, "pre-commit:\n");
    EXPECT_THAT(Init().verify(), ElementsAre(AllOf(HasSubstr(command), HasSubstr("PLATY_BASE"))));
  }
}

TEST_F(InitTest, APreCommitHookJudgesAnAgentsChangeAndDoctorSaysWhenItWouldNot) {
  Write("old.txt", "FORBIDDEN, but there before the hook\n");
  AddItems(2);
  Configure();
  Write(".git/hooks/pre-commit", "#!/bin/sh\n! git diff --cached | grep '^+FORBIDDEN'\n");
  Sh("chmod +x .git/hooks/pre-commit");
  EXPECT_THAT(Platy({"doctor"}).out, HasSubstr("run.verify does not run .git/hooks/pre-commit"));

  const std::string verify = Init().verify(0);
  Configure("[ $PLATY_ITEM_ID = T-001 ] && echo fine > a || echo FORBIDDEN > b",
            {{"verify", verify}, {"max_attempts", 1}});
  EXPECT_THAT(Platy({"doctor"}).out, HasSubstr("run.verify runs .git/hooks/pre-commit"));
  const Json report = Ask({"run"}, 1);
  EXPECT_EQ(report["landed"], Json({"T-001"}));
  EXPECT_THAT(IdsOf(report["failed"]), ElementsAre("T-002"));

  Sh("echo '# Newer' >> .git/hooks/pre-commit");
  EXPECT_THAT(Platy({"doctor"}).out, HasSubstr("backlog/pre-commit differs"));
}

}  // namespace
}  // namespace platy
