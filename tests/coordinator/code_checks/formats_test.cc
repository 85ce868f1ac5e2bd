#include "coordinator/code_checks/formats.h"

#include "absl/strings/str_join.h"
#include "coordinator/code_checks/check_config.h"
#include "tests/support/checks.h"

namespace platy::code_checks {
namespace {

// Ruff 0.16 printed the JSON and the SARIF below for this text; they are shortened.
constexpr char kPython[] = "import os\nx = \"é😀\"; y == None\n";

absl::StatusOr<Report> Read(Reader* reader, absl::string_view text,
                            const std::string& path = "a.py",
                            const std::string& content = kPython) {
  Sources sources("/no/copy", "/no/project");
  sources.Remember(path, content);
  return reader({.out = text}, sources);
}

std::string Brief(const Finding& finding) {
  const Diagnostic& d = finding.diagnostic;
  return absl::StrCat(finding.path, ":", d.line(), ":", d.column(), " ", d.severity(), " ",
                      d.check(), " ", d.message());
}

std::string Brief(const v1::CodeFix& fix) {
  return absl::StrJoin(fix.edits(), ", ", [](std::string* out, const v1::CodeEdit& edit) {
    absl::StrAppend(out, edit.start_index(), "-", edit.end_index(), " ", edit.new_text());
  });
}

TEST(SourceTextTest, EveryUnitOfColumnLeadsToTheSameUtf16Position) {
  const SourceText text("\xEF\xBB\xBFone\r\né😀\tx\rlast");
  for (const auto& [unit, column] : {std::pair(ColumnUnit::kBytes, 8),
                                     {ColumnUnit::kCharacters, 4},
                                     {ColumnUnit::kUtf16, 5},
                                     {ColumnUnit::kDisplay, 9}}) {
    EXPECT_EQ(text.At(2, column, unit).column, 5);
    EXPECT_EQ(text.At(2, column, unit).index, 10);
  }
  EXPECT_EQ(text.At(1, 1, ColumnUnit::kBytes).index, 1);
  EXPECT_EQ(text.Line(3), "last");
  EXPECT_EQ(text.At(9, 1, ColumnUnit::kBytes).index, 16);
  EXPECT_EQ(text.AtOffset(15, ColumnUnit::kBytes).column, 5);
}

TEST(FormatsTest, GccLinesComeInManyDialects) {
  const Report report = Must(Read(ReadGcc,
                                  "a.py: In function 'f':\n"
                                  "\x1b[01ma.py:1:2:\x1b[m warning: unused [-Werror=unused]\n"
                                  "    1 | b.c:7:7: error: only quoted source\n"
                                  "a.py:2: note: declared here\n"
                                  "/no/copy/a.py:2:1: error[E0425]: no /no/copy/value\n"
                                  "./a.py:2:3: note: Quote this. [SC2086]\n"
                                  "12:30:45: finished\n"));
  ASSERT_THAT(report.findings, SizeIs(3));
  EXPECT_EQ(Brief(report.findings[0]), "a.py:1:2 2 -Wunused unused");
  EXPECT_EQ(report.findings[0].diagnostic.hint(), "a.py:2: declared here");
  EXPECT_EQ(Brief(report.findings[1]), "a.py:2:1 1 E0425 no value");
  EXPECT_EQ(Brief(report.findings[2]), "a.py:2:3 3 SC2086 Quote this.");
}

TEST(FormatsTest, ACompilerThatBreaksDownHasNotFoundTheCodeClean) {
  EXPECT_FALSE(Read(ReadGcc, "a.py:1:1: internal compiler error: Segmentation fault").ok());
  EXPECT_THAT(Must(Read(ReadGcc, "a.py:1:1: warning: w\ngcc: fatal error: Killed")).incomplete,
              HasSubstr("Killed"));
  EXPECT_FALSE(Read(ReadTsc, "error TS5058: The specified path does not exist").ok());
}

TEST(FormatsTest, RuffsSafeFixIsAFixAndItsUnsafeOneASuggestion) {
  const Report report = Must(Read(ReadRuff, R"([
    {"code": "F401", "filename": "/no/copy/a.py", "message": "`os` imported but unused",
     "location": {"column": 8, "row": 1}, "end_location": {"column": 10, "row": 1},
     "url": "https://docs.astral.sh/ruff/rules/unused-import",
     "fix": {"applicability": "safe", "message": "Remove unused import: `os`", "edits": [
       {"content": "", "location": {"column": 1, "row": 1}, "end_location": {"column": 1, "row": 2}}]}},
    {"code": "E711", "filename": "/no/copy/a.py", "message": "Comparison to `None`",
     "location": {"column": 16, "row": 2}, "end_location": {"column": 20, "row": 2},
     "fix": {"applicability": "unsafe", "message": "Replace with `cond is None`", "edits": [
       {"content": "y is None", "location": {"column": 11, "row": 2},
        "end_location": {"column": 20, "row": 2}}]}}])"));
  ASSERT_THAT(report.findings, SizeIs(2));
  const Diagnostic& unused = report.findings[0].diagnostic;
  EXPECT_EQ(Brief(unused.fix()), "0-10 ");
  EXPECT_FALSE(unused.fix().has_description());
  EXPECT_EQ(unused.see_also(), "https://docs.astral.sh/ruff/rules/unused-import");
  EXPECT_EQ(Brief(report.findings[1]), "a.py:2:17 1 E711 Comparison to `None`");
  EXPECT_FALSE(report.findings[1].diagnostic.has_fix());
  EXPECT_EQ(Brief(report.findings[1].diagnostic.suggestions(0)), "21-30 y is None");
}

TEST(FormatsTest, SarifGivesRulesLinksAndFixesAndSkipsWhatIsSuppressed) {
  const Report report = Must(Read(ReadSarif,
                                  "A banner\n"
                                  R"({"runs": [
    {"tool": {"driver": {"name": "ruff", "rules": [{"id": "E711", "helpUri": "https://x.test/e"}]}},
     "results": [{"ruleId": "E711", "level": "error", "message": {"text": "Comparison"},
       "locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///no/copy/a%20b.py"},
         "region": {"startLine": 2, "startColumn": 16, "endLine": 2, "endColumn": 20}}}],
       "fixes": [{"description": {"text": "Replace"}, "artifactChanges": [
         {"artifactLocation": {"uri": "file:///no/copy/a%20b.py"}, "replacements": [
           {"deletedRegion": {"startLine": 2, "startColumn": 11, "endLine": 2, "endColumn": 20},
            "insertedContent": {"text": "y is None"}}]}]}]}]},
    {"tool": {"driver": {"rules": [{"id": "R1", "defaultConfiguration": {"level": "note"},
                                    "messageStrings": {"m": {"text": "about {0}"}}}]}},
     "artifacts": [{"location": {"uri": "a%20b.py"}}],
     "results": [
       {"ruleIndex": 0, "message": {"id": "m", "arguments": ["os"]}, "locations": [{"physicalLocation":
         {"artifactLocation": {"index": 0}, "region": {"charOffset": 7, "charLength": 2}}}]},
       {"ruleIndex": 0, "level": "error", "suppressions": [{"kind": "inSource"}]}]}]})",
                                  "a b.py"));
  ASSERT_THAT(report.findings, SizeIs(2));
  EXPECT_EQ(Brief(report.findings[0]), "a b.py:2:17 1 E711 Comparison");
  EXPECT_EQ(report.findings[0].diagnostic.see_also(), "https://x.test/e");
  EXPECT_EQ(Brief(report.findings[0].diagnostic.suggestions(0)), "21-30 y is None");
  EXPECT_EQ(Brief(report.findings[1]), "a b.py:1:8 3 R1 about os");
  EXPECT_EQ(report.incomplete, "");
}

TEST(FormatsTest, NoJsonReaderTakesOtherOutputForAnAllClear) {
  for (Reader* reader : {ReadGccJson, ReadSarif, ReadEslint, ReadRuff, ReadPlatformOs}) {
    for (const std::string& text : std::vector<std::string>{
             "", "Oops", "[1]", "{}", R"([{"kind": )", std::string(100'000, '[')}) {
      EXPECT_FALSE(Read(reader, text).ok()) << text.substr(0, 20);
    }
  }
}

TEST(FormatsTest, AFindingIsOldIfItsLineHasMovedButNotIfItIsASecondOfItsKind) {
  const Report before = Must(Read(ReadGcc, "a.py:1:1: error: bad", "a.py", "old()\n"));
  Report after =
      Must(Read(ReadGcc, "a.py:1:1: error: bad\na.py:2:1: error: bad", "a.py", "fresh()\nold()\n"));
  MarkPreexisting(before.findings, after.findings);
  EXPECT_FALSE(after.findings[0].diagnostic.has_preexisting());
  EXPECT_TRUE(after.findings[1].diagnostic.preexisting());
}

TEST(CheckConfigTest, EachMistakeIsNamedWithItsLine) {
  EXPECT_THAT(ParseChecks("checks:\n"
                          "- {name: a, files: '*.c', command: [cc, '{fiel}'], format: gcc}\n"
                          "- {name: a, files: '*.c', command: [cc], format: xml}\n"
                          "- {name: b, command: ['{compile_flags}'], format: gcc, timeuot: 1s}\n",
                          "/")
                  .problems,
              ElementsAre(AllOf(StartsWith("platy.yaml:2:"), HasSubstr("did you mean \"file\"")),
                          AllOf(StartsWith("platy.yaml:3:"), HasSubstr("not \"xml\"")),
                          HasSubstr("used twice"), HasSubstr("files must name"),
                          HasSubstr("needs {file}"), HasSubstr("did you mean \"timeout\"")));
}

TEST(CheckConfigTest, PatternsTakeBracesAndAnyDepth) {
  const Check check =
      ParseChecks(
          "checks: [{name: a, files: ['**/*.{c,h}'], ignore: gen, command: x, format: gcc}]", "/")
          .checks.at(0);
  EXPECT_TRUE(check.Takes("a.c"));
  EXPECT_TRUE(check.Takes("src/deep/a.h"));
  EXPECT_EQ(check.Declines("a.cc"), v1::CodeVerdict::REASON_UNSUPPORTED_TYPE);
  EXPECT_EQ(check.Declines("gen/a.c"), v1::CodeVerdict::REASON_IGNORED);
}

}  // namespace
}  // namespace platy::code_checks
