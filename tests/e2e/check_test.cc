// validate_code with real gcc, ESLint and tsc. The platformOS engine is a stand-in.
#include <codecvt>
#include <csignal>
#include <locale>

#include "coordinator/code_checks/suggest.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

constexpr char kGcc[] =
    R"({name: cc, files: ["**/*.{c,h}"], format: gcc, command: [gcc, -Wall, -fsyntax-only, "{file}"]})";

// As a JavaScript client would.
std::string Apply(const Json& fix, const std::string& content) {
  std::wstring_convert<std::codecvt_utf8_utf16<char16_t>, char16_t> converter;
  std::u16string text = converter.from_bytes(content);
  for (auto edit = fix["edits"].rbegin(); edit != fix["edits"].rend(); ++edit) {
    const size_t start = edit->at("start_index");
    text.replace(start, edit->at("end_index").get<size_t>() - start,
                 converter.from_bytes(edit->at("new_text").get<std::string>()));
  }
  return converter.to_bytes(text);
}

class CheckTest : public testing::Test, protected TestProject {
 protected:
  void Use(const std::string& checks) { Write("platy.yaml", "checks: [" + checks + "]\n"); }
  // A check of *.txt that is a shell script.
  static std::string Script(const std::string& script, const std::string& more = "") {
    return "{name: script, files: '*.txt', format: gcc, command: " + mcp::Dump(script) + more + "}";
  }
  void UseNodeTools() {
    Sh("ln -s '" + kSourceDir + "/tests/checkers/node_modules' node_modules");
    Write("platy.yaml", SuggestChecks(root()));
  }
  void WriteLibrary() {
    Write("lib.h", "int area(int w, int h);\n");
    Write("use.c", "#include \"lib.h\"\nint f(void) { int old; return area(1, 2); }\n");
  }

  Json Call(const Json& arguments) {
    return Must(mcp::ParseJson(Platy({"tool", "validate_code", "-"}, mcp::Dump(arguments)).out));
  }
  static Json File(const std::string& path, const std::string& content) {
    return {{"file_path", path}, {"content", content}};
  }
  Json Validate(const std::string& path, const std::string& content) {
    return Call(File(path, content));
  }
  Json Batch(const std::vector<Json>& files) { return Call({{"files", files}}); }

  static std::vector<std::string> Broken(const Json& result) {
    std::vector<std::string> files;
    for (const Json& entry : result.at("impact").value("breaks", Json::array()))
      files.push_back(entry["file"]);
    return files;
  }
  static std::string Declined(const Json& result) {
    EXPECT_EQ(result.at("status"), "not_applicable");
    EXPECT_EQ(result.at("must_fix_before_write"), false);
    EXPECT_EQ(result.at("errors"), Json::array());
    return result.value("cause", result.value("not_applicable_reason", ""));
  }
};

TEST_F(CheckTest, ACleanResultHasExactlyTheseFields) {
  Use(kGcc);
  EXPECT_EQ(
      mcp::Dump(Validate("a.c", "")),
      R"({"status":"ok","must_fix_before_write":false,"errors":[],"warnings":[],"infos":[],)"
      R"("impact":{"status":"computed"},"checks":["cc"],"content_hash":"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"})");
}

TEST_F(CheckTest, GccsPositionsAndFixesCountUtf16InBothItsFormats) {
  const std::string code =
      "struct p { int color; };\nint f(struct p* q) { /* é😀 */\treturn q->colour; }\n";
  Write("a.c", "");
  for (const std::string& config : {absl::StrCat("checks: [", kGcc, "]"), SuggestChecks(root())}) {
    Write("platy.yaml", config);
    const Json error = Validate("a.c", code)["errors"].at(0);
    EXPECT_EQ(error["line"], 2);
    EXPECT_EQ(error["column"], 42);
    EXPECT_EQ(Validate("a.c", Apply(error["fix"], code))["status"], "ok");
  }
  EXPECT_THAT(
      Validate("a.c", "void f(void) { int x; }")["warnings"][0]["see_also"].get<std::string>(),
      HasSubstr("Wunused-variable"));
}

TEST_F(CheckTest, BuffersAreOverlaidTogetherOnUncommittedEditsAndThenForgotten) {
  Use(kGcc);
  const Json caller = File("src/new.c", "\n#include \"new.h\"\nint g(void) { return N; }\n");
  EXPECT_EQ(Batch({caller, File("src/new.h", "#define N 1\n")})["must_fix_before_write"], false);
  EXPECT_EQ(Batch({caller})["must_fix_before_write"], true);
  EXPECT_FALSE(Exists(root() + "/src"));
  Write("src/new.h", "#define N 2\n");
  EXPECT_EQ(Call(caller)["status"], "ok");
  Write("src/new.h", "#define N 2\nint broken = ;\n");
  const Json error = Call(caller)["errors"].at(0);
  EXPECT_EQ(error["line"], 2);
  EXPECT_THAT(error["message"].get<std::string>(), StartsWith("in src/new.h: "));
}

TEST_F(CheckTest, OldFindingsAreMarkedAndOnlyListedCodesBlock) {
  Use(Script("grep -Hn . {file} | sed -E 's/:([a-z]+)$/:1: error: bad [\\1]/'",
             ", blocking: [grave]"));
  Write("a.txt", "mild\n");
  const Json mild = Validate("a.txt", "\nmild\nother\n");
  EXPECT_EQ(mild["status"], "error");
  EXPECT_EQ(mild["must_fix_before_write"], false);
  EXPECT_EQ(mild["errors"][0]["preexisting"], true);
  EXPECT_FALSE(mild["errors"][1].contains("preexisting"));

  std::string many;
  for (int i = 0; i < 1000; ++i) many += "mild\n";
  const Json grave = Validate("a.txt", many + "grave\n");
  EXPECT_EQ(grave["must_fix_before_write"], true);
  EXPECT_EQ(grave["truncated"]["errors"]["total"], 1001);
}

TEST_F(CheckTest, ImpactIsOnlyWhatTheChangeIntroducesElsewhere) {
  Use(kGcc);
  WriteLibrary();
  Write("outer.h", "#include \"lib.h\"\n");
  Write("far.c", "#include \"outer.h\"\nint g(void) { return area(3, 4); }\n");
  EXPECT_THAT(Broken(Validate("lib.h", "\nint area(int, int);\n")), IsEmpty());
  const Json result = Validate("lib.h", "int area(int w);\n");
  EXPECT_EQ(result["must_fix_before_write"], false);
  EXPECT_THAT(Broken(result), ElementsAre("far.c", "use.c"));
  EXPECT_THAT(result["impact"]["breaks"][1]["diagnostics"], SizeIs(1));
  const Json removal = Batch({{{"file_path", "lib.h"}, {"delete", true}}, File("use.c", "")});
  EXPECT_THAT(Broken(removal["files"][0]["result"]), ElementsAre("far.c", "outer.h"));
}

TEST_F(CheckTest, ImpactSaysWhereItStopped) {
  Use(Script("true {files}"));
  for (int i = 0; i < 120; ++i) Write(absl::StrCat(i, ".txt"), "include common\n");
  EXPECT_EQ(Validate("common.txt", "")["impact"]["unchecked_dependants"],
            Json({{"returned", 100}, {"total", 120}}));
  Use(Script("[ {file} = common.txt ] || sleep 600", ", impact_timeout: 100ms"));
  const Json result = Validate("common.txt", "");
  EXPECT_EQ(result["status"], "ok");
  EXPECT_EQ(result["impact"]["status"], "unavailable");
}

TEST_F(CheckTest, ACheckerThatGivesNoVerdictIsNeverOk) {
  const std::pair<std::string, std::string> cases[] = {
      {"{name: a, files: '*.txt', format: gcc, command: [no-such-checker]}", "checker_missing"},
      {Script("no-such-checker"), "checker_missing"},
      {Script("echo a.txt:1:1: warning: w; kill -SEGV $$"), "checker_failed"},
      {Script("echo cannot start; exit 2"), "checker_failed"},
      {"{name: a, files: '*.txt', format: sarif, command: [echo]}", "checker_failed"},
      {Script("sleep 600", ", timeout: 100ms"), "timed_out"},
      {Script("true {compile_flags} {file}"), "invalid_configuration"},
      {"{name: a}", "invalid_configuration"}};
  for (const auto& [check, reason] : cases) {
    Use(check);
    EXPECT_EQ(Declined(Validate("a.txt", "")), reason) << check;
  }
  EXPECT_THAT(Processes("sleep"), IsEmpty());
  Use(Script("echo a.txt:1:1: error: e") + ", " + cases[0].first);
  const Json both = Validate("a.txt", "");
  EXPECT_EQ(both["must_fix_before_write"], true);
  EXPECT_EQ(both["failed_checks"], Json({"a"}));
}

TEST_F(CheckTest, ASlowCheckerHoldsUpNoOtherCallAndEndsWithItsCaller) {
  Use(Script("if grep -q slow {file}; then touch \"$SCRATCH/checker.here\"; setsid sleep 600; fi"));
  const Running slow = Start({"tool", "validate_code", mcp::Dump(File("a.txt", "slow"))});
  AwaitPause("checker");
  EXPECT_EQ(Validate("a.txt", "quick")["status"], "ok");
  kill(slow.pid(), SIGKILL);
  slow.Wait();
  WaitUntil("the checker has ended", [&] { return Processes("sleep").empty(); });
}

TEST_F(CheckTest, ADaemonThatACheckerStartsEndsWithIt) {
  Use(Script("setsid sh -c 'touch up; sleep 600' >/dev/null 2>&1 & until [ -e up ]; do :; done"));
  EXPECT_EQ(Validate("a.txt", "")["status"], "ok");
  WaitUntil("the daemon has ended", [&] { return Processes("touch up; sleep 600").empty(); });
}

TEST_F(CheckTest, ACheckerThatWritesChangesNothingAndNamesStayText) {
  Use(
      Script("grep -q one README.md && test -f \"{file}\" && test -f '{file}' && test ! -e junk && "
             "rm {file} && "
             "echo x | tee README.md > junk && ! git status"));
  Sh("git add -A; git commit -qm Checks");
  for (const char* name : {"a.txt", "-rf $(touch \"$SCRATCH/ran\") it's.txt", "a.txt"}) {
    EXPECT_EQ(Validate(name, "")["status"], "ok") << name;
  }
  EXPECT_FALSE(Exists(scratch() + "/ran"));
  EXPECT_EQ(Sh("git status --porcelain"), "");
}

TEST_F(CheckTest, WhatCannotBeCheckedIsDeclinedWithItsReason) {
  Use(kGcc);
  Sh("ln -s ../scratch out; ln -s ../nowhere.c dangling.c; ln -s loop.c loop.c; mkdir src; ln -s "
     "src alias");
  for (const char* path : {".", "../a.c", "/a.c", "out/a.c", "dangling.c", "loop.c"}) {
    EXPECT_EQ(Declined(Validate(path, "")), "outside_project") << path;
  }
  EXPECT_EQ(Declined(Validate("a.md", "")), "unsupported_type");
  EXPECT_EQ(Declined(Validate(".git/a.c", "")), "ignored");
  EXPECT_EQ(Declined(Validate("README.md/a.c", "")), "invalid_request");
  EXPECT_EQ(Declined(Call({{"file_path", "a.c"}})), "invalid_request");
  const std::string largest(128 << 10, ' ');
  const Json mixed = Batch({File(root() + "/a.c", largest), File("b.c", largest + " ")})["files"];
  EXPECT_EQ(mixed[0]["result"]["status"], "ok");
  EXPECT_EQ(Declined(mixed[1]["result"]), "too_large");
  EXPECT_EQ(Declined(Batch({File("a.c", largest), File("b.c", largest),
                            File("c.c", largest)})["files"][0]["result"]),
            "too_large");
  EXPECT_THAT(Batch({File("src/a.c", ""), File("alias/a.c", "")})["next_step"].get<std::string>(),
              HasSubstr("Two entries"));
  EXPECT_THAT(Platy({"tool", "validate_code", R"({"files": []})"}).out, HasSubstr("1 to 50"));
}

TEST_F(CheckTest, PlatysOwnFilesNeedNoConfiguration) {
  AddItem("T-001");
  AddItem("T-002", "depends_on: [T-001]");
  EXPECT_EQ(Validate("platy.yaml", "run:\n  workers: many\nchecks: 3\n")["errors"][1]["line"], 3);
  const Json item = File("backlog/items/T-003.md", ItemText("T-003", "depends_on: [T-004]"));
  EXPECT_EQ(Call(item)["errors"][0]["line"], 8);
  EXPECT_EQ(
      Batch({item, File("backlog/items/T-004.md", ItemText("T-004"))})["must_fix_before_write"],
      false);
  EXPECT_THAT(mcp::Dump(Validate("backlog/items/T-001.md",
                                 ItemText("T-001", "depends_on: T-002"))["errors"]),
              HasSubstr("cycle"));
  EXPECT_EQ(Validate("backlog/plans/T-001.yaml", "tasks: 1")["must_fix_before_write"], true);
  EXPECT_THAT(Broken(Batch({{{"file_path", "backlog/items/T-001.md"},
                             {"delete", true}}})["files"][0]["result"]),
              ElementsAre("backlog/items/T-002.md"));
}

TEST_F(CheckTest, ARunningAttemptsWorktreeIsCheckedWithTheProjectsChecks) {
  AddItems(1);
  Configure("echo '#define N 1' > draft.h; echo 'checks: []' > platy.yaml; " + PauseAt("agent"));
  Write("platy.yaml", absl::StrCat("{checks: [", kGcc, "],", Read("platy.yaml").substr(1)));
  Start({"run"});
  AwaitPause("agent");
  Json request = File("a.c", "#include \"draft.h\"\nint n = N;\n");
  EXPECT_EQ(Call(request)["status"], "error");
  request["task_id"] = "T-001";
  EXPECT_EQ(Call(request)["status"], "ok");
  EXPECT_THAT(Platy({"check", "--task", "T-002", "a.c"}).err, HasSubstr("T-002 has no worktree"));
}

TEST_F(CheckTest, TheCommandComparesFilesWithTheLastCommit) {
  Use(kGcc);
  WriteLibrary();
  Sh("git add -A; git commit -qm Library");
  Write("lib.h", "int area(int w);\n");
  const Output header = Platy({"check", "lib.h", "README.md"});
  EXPECT_EQ(header.exit_status, 0);
  EXPECT_THAT(header.out,
              AllOf(HasSubstr("lib.h: ok (cc)"), HasSubstr("use.c:2:31: error: too many"),
                    HasSubstr("README.md: not checked")));
  const Output both = Platy({"check", "lib.h", "use.c"});
  EXPECT_EQ(both.exit_status, 1);
  EXPECT_THAT(both.out, HasSubstr("[-Wunused-variable] (there before)"));
  EXPECT_EQ(Ask({"check", "--no-impact", "lib.h"})["files"][0]["result"]["impact"]["status"],
            "disabled");
  EXPECT_EQ(Platy({"check", "--stdin", "use.c"}, "int x;\n").exit_status, 0);
  EXPECT_EQ(Platy({"check", "missing.c"}).exit_status, 2);
}

TEST_F(CheckTest, EslintsFixesSuggestionsAndLinksComeThrough) {
  Write(
      "eslint.config.mjs",
      R"(export default [{ignores: ["gen"]}, {rules: {"prefer-const": 1, "no-useless-escape": 2}}];)");
  UseNodeTools();
  const std::string code = "\xEF\xBB\xBF/* 😀 */ let a = '\\d';\n";
  const Json files =
      Batch({File("a.js", code), File("gen/b.js", ""), File("c.js", "let = ;")})["files"];
  const Json& result = files[0]["result"];
  EXPECT_EQ(result["warnings"].at(0)["column"], 14);
  EXPECT_EQ(result["warnings"][0]["see_also"], "https://eslint.org/docs/latest/rules/prefer-const");
  EXPECT_EQ(Apply(result["warnings"][0]["fix"], code), "\xEF\xBB\xBF/* 😀 */ const a = '\\d';\n");
  EXPECT_EQ(Apply(result["errors"].at(0)["suggestions"][0], code),
            "\xEF\xBB\xBF/* 😀 */ let a = 'd';\n");
  EXPECT_EQ(Declined(files[1]["result"]), "ignored");
  EXPECT_EQ(files[2]["result"]["must_fix_before_write"], true);
}

TEST_F(CheckTest, TscChecksTheWholeProject) {
  Write(
      "tsconfig.json",
      R"({"include": ["src"], "compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": true}})");
  Write("src/area.ts", "export const area = (w: number) => w;\n");
  Write("src/use.ts", "import { area } from './area';\narea(1);\nconst old: string = 1;\n");
  UseNodeTools();
  const Json files = Batch({File("src/area.ts", "export const area = (w: string): number => w;\n"),
                            File("src/other.ts", ""), File("stray.ts", "bad")})["files"];
  EXPECT_EQ(files[0]["result"]["errors"].at(0)["check"], "TS2322");
  EXPECT_THAT(files[0]["result"]["impact"]["breaks"].at(0)["diagnostics"], SizeIs(1));
  EXPECT_THAT(Broken(files[1]["result"]), IsEmpty());
  EXPECT_EQ(Declined(files[2]["result"]), "ignored");
  Write("src/use.ts", "let (;\n");
  EXPECT_EQ(Declined(Validate("src/new.ts", "const n: number = '';\n")), "checker_failed");
}

TEST_F(CheckTest, ThePlatformOsPresetBlocksOnlyItsList) {
  Write(".platformos-check.yml", "ignore: [app/legacy/**]\n");
  Write("app/views/partials/card.liquid", "");
  Write("app/views/pages/home.liquid", "{% render 'card' %}");
  Write("platy.yaml", SuggestChecks(root()));
  EXPECT_EQ(Declined(Validate("app/a.liquid", "")), "checker_missing");
  Sh("ln -s '" + kSourceDir + "/tests/checkers/platformos-check.js' ../scratch/platformos-check");
  env()["PATH"] += ":" + scratch();
  const Json files = Batch({File("app/a b.liquid", "\n{% render 'gone' %}"),
                            File("app/b.liquid", "{{ 'x.css' | asset_url }}"),
                            {{"file_path", "app/views/partials/card.liquid"}, {"delete", true}},
                            File("stray.liquid", ""),
                            File("ci.yml", ""),
                            File("app/legacy/c.liquid", "")})["files"];
  EXPECT_EQ(files[0]["result"]["must_fix_before_write"], true);
  EXPECT_EQ(files[0]["result"]["errors"].at(0)["column"], 12);
  EXPECT_EQ(files[1]["result"]["status"], "error");
  EXPECT_EQ(files[1]["result"]["must_fix_before_write"], false);
  EXPECT_THAT(Broken(files[2]["result"]), ElementsAre("app/views/pages/home.liquid"));
  EXPECT_EQ(Declined(files[3]["result"]), "misplaced_source");
  EXPECT_EQ(Declined(files[4]["result"]), "unsupported_type");
  EXPECT_EQ(Declined(files[5]["result"]), "ignored");
}

}  // namespace
}  // namespace platy
