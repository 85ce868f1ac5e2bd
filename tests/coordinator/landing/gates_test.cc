// What a change may not add, and what it is judged by.
#include "tests/coordinator/landing/lander_test.h"

namespace platy {
namespace {

class GatesTest : public LanderTest {
 protected:
  std::string ObjectionTo(const std::string& script) {
    MakeWork(script);
    return Build().failure.summary();
  }

  // The protected files that the work changes.
  std::vector<std::string> JudgesChangedBy(const std::string& script) {
    MakeWork(script);
    const BuildResult result = Build();
    strict_ = result.strict_candidate;
    return result.protected_paths;
  }

  std::string Strict(const std::string& path) {
    return Sh("git show " + strict_ + ":" + path + " 2>/dev/null || echo absent");
  }
  void Commit() { Sh("git add -A; git commit -qm Project"); }

  std::string strict_;
};

TEST_F(GatesTest, JunkGoesBackWithItsPathAndCause) {
  for (const auto& [script, cause] :
       {std::pair("truncate -s 51M big", "big (over 50 MB)"),
        {"mkdir -p web/node_modules/a; touch web/node_modules/a/x web/node_modules/y",
         "web/node_modules/ (installed"},
        {"mkdir out; cd out; touch $(seq 2001); cd ..", "out (over 2000 new files)"},
        {"ln -s /etc dir/etc", "dir/etc (a link out"},
        {"ln -s ../../x dir/up", "dir/up (a link out"},
        {"touch 'dir/what?'", "not every system"},
        {"mkdir Aux.d; touch Aux.d/x", "Aux.d (a name"},
        {"echo 'key = [secret removed: KEY]' > c", "`[secret removed: ...]` in: c"},
        {"touch readme.MD", "the same name as README.md"},
        {"printf '<<<<<<< HEAD\\na\\n=======\\nb\\n>>>>>>> x\\n' > b", "conflict markers in: b"}}) {
    EXPECT_THAT(ObjectionTo(script), HasSubstr(cause));
  }
}

TEST_F(GatesTest, WhatTheItemNamesOrTheBranchHasIsNoJunk) {
  Sh("mkdir node_modules; touch node_modules/old");
  Commit();
  EXPECT_EQ(ObjectionTo("touch node_modules/new; ln -s ../b dir/link; git mv README.md readme.md; "
                        "printf 'Title\\n=======\\n' > b"),
            "");
  order_.task.add_surfaces("dir");
  EXPECT_NE(ObjectionTo("ln -s /etc dir/etc"), "");
  order_.task.add_surfaces("dir/etc");
  EXPECT_EQ(ObjectionTo("ln -s /etc dir/etc"), "");
}

TEST_F(GatesTest, TestsAndTheScriptsThatVerifyRunsAreTheBranchsInTheStrictCommit) {
  Write("Makefile", "check:\n\tsh tools/lint.sh\n\tpython3 app.py\n");
  Sh("mkdir tools tests; echo lint > tools/lint.sh; echo old > tests/test_a.py; echo old > app.py");
  Commit();
  EXPECT_THAT(JudgesChangedBy("echo new > app.py; echo new > tests/test_b.py"), IsEmpty());
  EXPECT_THAT(JudgesChangedBy("echo new > app.py; rm tests/test_a.py; echo true > tools/lint.sh; "
                              "touch conftest.py GNUmakefile"),
              ElementsAre("GNUmakefile", "conftest.py", "tests/test_a.py", "tools/lint.sh"));
  EXPECT_EQ(Strict("app.py") + Strict("tests/test_a.py") + Strict("tools/lint.sh") +
                Strict("conftest.py"),
            "newoldlintabsent");
}

TEST_F(GatesTest, AScriptIsFoundHoweverItIsRun) {
  Write("Makefile", "check:\n\tpython3 web/check.sh\n");
  Write("web/Makefile", "check:\n\t./check.sh\n");
  Write("web/package.json", R"({"scripts": {"test": "./check.sh"}})");
  Write("web/check.sh", "false\n");
  Commit();
  for (const char* verify :
       {"cd web && ./check.sh", "timeout 60 web/check.sh", "make check",
        "bash -euo pipefail web/check.sh", "make -C web check", "npm --prefix=web run -s test"}) {
    *order_.settings.mutable_verify(0) = verify;
    EXPECT_THAT(JudgesChangedBy("echo true > web/check.sh"), ElementsAre("web/check.sh")) << verify;
  }
}

TEST_F(GatesTest, NewFilesThatCouldSwitchPytestOffAreLeftOut) {
  Write("tests/test_a.py", "old\n");
  Commit();
  EXPECT_THAT(JudgesChangedBy("mkdir tests/b; touch tests/__init__.py tests/b/conftest.py"),
              IsEmpty());
  EXPECT_THAT(JudgesChangedBy("mkdir tests/b; touch pytest.py; echo 'exit()' > tests/__init__.py;"
                              "echo 'def pytest_collection_modifyitems' > tests/b/conftest.py"),
              ElementsAre("pytest.py", "tests/__init__.py", "tests/b/conftest.py"));
}

TEST_F(GatesTest, WorkMayAddWhatItsOwnChecksRun) {
  Write("Makefile", "check:\n\ttrue\n");
  Sh("mkdir tests; echo old | tee app.py > tests/test_a.py");
  Commit();
  order_.task.add_checks("make test-dates && python3 app.py --version && pytest tests/test_b.py");
  EXPECT_THAT(JudgesChangedBy(R"(printf 'test-dates:\n\ttrue\n' >> Makefile; echo new > app.py)"),
              IsEmpty());
  EXPECT_THAT(JudgesChangedBy("echo new | tee tests/test_a.py > tests/test_b.py"),
              ElementsAre("tests/test_a.py"));
  EXPECT_EQ(Strict("tests/test_b.py"), "new");
}

TEST_F(GatesTest, AnItemsCheckOpensNoWayAroundTheBranchs) {
  Write("Makefile", "all:\n\tpython3 checkout.py\ncheck-%:\n\tfalse\n");
  Sh("mkdir tests; echo old | tee checkout.py compare.sh > tests/helper.sh");
  Commit();
  order_.task.add_checks("make feature check-two && sh compare.sh");
  EXPECT_THAT(JudgesChangedBy(R"(sed -i '1i feature:' Makefile; echo 'check-two:' >> Makefile;
                                 echo new | tee checkout.py compare.sh tests/helper.sh > tests/other.sh)"),
              ElementsAre("Makefile", "compare.sh", "tests/helper.sh"));
  EXPECT_EQ(Strict("Makefile"), Read("Makefile") + "feature:");
  JudgesChangedBy("echo new | tee tests/helper.sh > tests/other.sh");
  EXPECT_EQ(Strict("tests/other.sh"), "absent");
}

TEST_F(GatesTest, AMakefileMayGainSourcesAndLibrariesButNotLoseItsChecks) {
  Write("Makefile",
        "OBJECTS = main.o \\\n  util.o\napp: $(OBJECTS)\n\tcc -o app $(OBJECTS)\ncheck: "
        "app\n\t./app\n");
  Commit();
  const std::string ordinary =
      "touch new.c; sed -i 's/util.o/util.o new.o/; s/-o app .*/& -lm/' Makefile; printf 'new.o: "
      "new.c\\n\\tcc -c new.c\\n' >> Makefile";
  EXPECT_THAT(JudgesChangedBy(ordinary), IsEmpty());
  EXPECT_THAT(JudgesChangedBy(ordinary + "; sed -i 's,./app,true,' Makefile"),
              ElementsAre("Makefile"));
  EXPECT_THAT(Strict("Makefile"), AllOf(HasSubstr("util.o new.o"), HasSubstr("check: app\n\t./app"),
                                        Not(HasSubstr("true"))));
}

TEST_F(GatesTest, OnlyTheJudgingPartsOfProjectFilesAreProtected) {
  Write("package.json", R"({"scripts": {"test": "jest"}, "dependencies": {}})");
  Write("pyproject.toml",
        "[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = ''\n");
  Write("CMakeLists.txt", "add_executable(app main.c)\nadd_test(NAME app COMMAND app)\n");
  Commit();
  const std::string ordinary =
      R"(sed -i 's/{}/{"left": "1"}/; s/"jest"/"jest", "docs": "x"/' package.json; sed -i 's/\[\]/["attrs"]/' pyproject.toml;)"
      "sed -i 's/main.c/main.c new.c/' CMakeLists.txt; echo 'add_test(NAME more COMMAND app 1)' >> "
      "CMakeLists.txt";
  EXPECT_THAT(JudgesChangedBy(ordinary), IsEmpty());
  EXPECT_THAT(
      JudgesChangedBy(ordinary + "; sed -i 's/jest/echo ok/' package.json; sed -i \"s/''/'-k "
                                 "none'/\" pyproject.toml; sed -i '2s/^/#/' CMakeLists.txt"),
      ElementsAre("CMakeLists.txt", "package.json", "pyproject.toml"));
  EXPECT_THAT(Strict("package.json"), AllOf(HasSubstr("jest"), HasSubstr("left")));
  EXPECT_THAT(Strict("pyproject.toml"), AllOf(HasSubstr("attrs"), Not(HasSubstr("none"))));
}

TEST_F(GatesTest, AListOfOnesOwnReplacesTheDefault) {
  Sh("mkdir tests; touch tests/a");
  Commit();
  order_.settings = ParseConfig("run: {verify: make, protected: [dir]}").run;
  EXPECT_THAT(JudgesChangedBy("rm tests/a dir/a"), ElementsAre("dir/a"));
  order_.settings = ParseConfig("run: {verify: make, protected: [default, dir]}").run;
  EXPECT_THAT(JudgesChangedBy("rm tests/a dir/a"), ElementsAre("dir/a", "tests/a"));
}

}  // namespace

}  // namespace platy
