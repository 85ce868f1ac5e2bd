#include "common/base/text.h"

#include "tests/support/checks.h"

namespace platy {
namespace {

TEST(TextTest, OneLineLeavesNothingThatCouldSteerATerminalOrAddALine) {
  EXPECT_EQ(OneLine("  \x1b[31mred\x1b[0m\r\n\tnext\x07\xC2\x9B "), "red next");
  EXPECT_EQ(OneLine("naïve words", 4), "naïv...");
}

TEST(TextTest, OnlyValidUtf8IsKept) {
  EXPECT_EQ(CleanUtf8("é日🙂"), "é日🙂");
  for (const char* bad : {"\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE6\x97"}) {
    EXPECT_THAT(CleanUtf8(bad), StartsWith("\xEF\xBF\xBD"));
  }
  EXPECT_EQ(Tail("aé", 1), "\xEF\xBF\xBD");
}

TEST(TextTest, SuggestsOnlyNearMisses) {
  EXPECT_EQ(Closest("wrokers", {"verify", "workers"}), "workers");
  EXPECT_EQ(Closest("banana", {"verify", "workers"}), "");
}

}  // namespace
}  // namespace platy
