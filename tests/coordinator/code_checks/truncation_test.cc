#include "coordinator/code_checks/truncation.h"

#include <random>

#include "mcp-bridge/bridge.h"
#include "tests/support/checks.h"

namespace platy::code_checks {
namespace {

using Verdict = v1::CodeVerdict;

void Fill(v1::CodeDiagnostics* list, int count, size_t length) {
  for (int line = 1; line <= count; ++line) {
    v1::CodeDiagnostic& diagnostic = *list->add_list();
    diagnostic.set_check("c");
    diagnostic.set_severity(v1::CodeDiagnostic::SEVERITY_ERROR);
    diagnostic.set_message("\"é\n\x01" + std::string(length, 'm'));
    diagnostic.set_line(line);
    diagnostic.set_preexisting(true);
    v1::CodeEdit& edit = *diagnostic.add_suggestions()->add_edits();
    edit.set_start_index(0);
    edit.set_new_text("");
  }
}

TEST(TruncationTest, FilesTakeTurnsAndErrorsComeFirst) {
  Verdict first, second;
  Fill(first.mutable_errors(), 500, 100);
  Fill(first.mutable_warnings(), 3, 100);
  Fill(second.mutable_errors(), 5, 100);
  Truncate({&first, &second});
  EXPECT_EQ(first.truncated().errors().total(), 500);
  EXPECT_EQ(first.truncated().errors().returned(), first.errors().list_size());
  EXPECT_EQ(first.truncated().warnings().returned(), 0);
  EXPECT_FALSE(first.truncated().has_infos());
  EXPECT_FALSE(second.has_truncated());
}

TEST(TruncationTest, AFirstErrorStaysWhateverItsSize) {
  Verdict verdict;
  Fill(verdict.mutable_errors(), 2, 40'000);
  Truncate({&verdict});
  EXPECT_THAT(verdict.errors().list(), SizeIs(1));
}

TEST(TruncationTest, WhatIsShownIsAPrefixWithinTheBudgetOfRealJson) {
  std::mt19937 random(8);
  for (int round = 0; round < 5; ++round) {
    std::vector<Verdict> verdicts(1 + random() % 4);
    std::vector<Verdict*> pointers;
    for (Verdict& verdict : verdicts) {
      for (auto* list :
           {verdict.mutable_errors(), verdict.mutable_warnings(), verdict.mutable_infos()}) {
        Fill(list, 40 + random() % 40, 200 + random() % 200);
      }
      pointers.push_back(&verdict);
    }
    Truncate(pointers);
    size_t bytes = 0;
    for (const Verdict& verdict : verdicts) {
      for (const auto* list : {&verdict.errors(), &verdict.warnings(), &verdict.infos()}) {
        for (int i = 0; i < list->list_size(); ++i) {
          ASSERT_EQ(list->list(i).line(), i + 1);
          bytes += mcp::ToJsonLine(list->list(i)).size() + 1;
          ASSERT_EQ(JsonBytes(list->list(i)), mcp::ToJsonLine(list->list(i)).size());
        }
      }
    }
    EXPECT_LE(bytes, kMostDiagnosticBytes);
    EXPECT_GT(bytes, kMostDiagnosticBytes - 600);
  }
}

}  // namespace
}  // namespace platy::code_checks
