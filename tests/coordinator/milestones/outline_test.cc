#include "coordinator/milestones/outline.h"

#include "tests/support/checks.h"

namespace platy::milestones {
namespace {

Outline OutlineOf(const std::string& text) {
  return ReadOutline(Must(Document::Parse("t.md", text)));
}

// The text of each box, after its mark and a dot if it is inside another.
std::vector<std::string> Boxes(const std::string& text) {
  std::vector<std::string> boxes;
  for (const Box& box : OutlineOf(text).boxes) {
    boxes.push_back(absl::StrCat(box.task >= 0 ? "." : "",
                                 std::string(1, "o/x"[static_cast<int>(box.mark)]), box.text));
  }
  return boxes;
}

TEST(OutlineTest, EveryKindOfListAndHeadingHoldsBoxes) {
  EXPECT_THAT(Boxes("- [ ] a\n* [x] b\n+ [/] c\n\n1. [X] d\n   - [ ] e\n\n> - [ ] f\n\n## [ ] "
                    "g\n#### [x] h\n\n        - [ ] i\n"
                    "# Other\n<details>\n- [ ] j\n</details>\n"),
              ElementsAre("oa", "xb", "/c", "xd", ".oe", "of", "og", ".xh", ".oi", "oj"));
}

TEST(OutlineTest, CodeCommentsLinksAndFrontMatterHoldNone) {
  const Outline outline = OutlineOf(
      "---\nlist:\n- [ ]\n---\n```\n- [ ] a\n- []\n```\n~~~md\n### [ ] b\n~~~\n<!--\n- [ ] c\n\n- "
      "[-] d\n-->\n\n"
      "- [text](url)\n- [x](url)\n- [ref]\n- [[Wiki]]\n- `[ ]` e\n- see [ ] f\n\n## [1.0] "
      "notes\n\n[ref]: url\n");
  EXPECT_THAT(outline.boxes, IsEmpty());
  EXPECT_THAT(outline.malformed_lines, IsEmpty());
  EXPECT_FALSE(outline.unclosed);
}

TEST(OutlineTest, WhatWasMeantAsABoxIsMalformed) {
  EXPECT_THAT(
      OutlineOf("-[ ] a\n- [] b\n- [-] c\n- [  ] d\n- [ ] fine\n* [?] e\n###[x] f\n- [WIP] g\n")
          .malformed_lines,
      ElementsAre(0, 1, 2, 3, 5, 6, 7));
}

TEST(OutlineTest, AFenceOrCommentThatNeverClosesIsNoticed) {
  EXPECT_TRUE(OutlineOf("- [x] a\n\n```\n- [ ] hidden\n").unclosed);
  EXPECT_TRUE(OutlineOf("- [x] a\n\n<!--\n- [ ] hidden\n").unclosed);
}

TEST(OutlineTest, ABoxEndsWithItsOwnLinesAndNeverInsideAFence) {
  const auto end = [](const std::string& text) { return OutlineOf(text).boxes.at(0).end; };
  EXPECT_EQ(end("- [x] a\n\n```\nother\n```\n"), 1);
  EXPECT_EQ(end("- [x] a\n  ```\n  own\n\n  ```\n\n---\n- [ ] b\n"), 5);
  EXPECT_EQ(end("### [x] a\nAbout it.\n- [x] b\n\nNotes to keep.\n"), 3);
  EXPECT_EQ(end("### [x] a\n\nAbout it.\n\n## Next\n"), 3);
}

TEST(DocumentTest, SettingAValueKeepsEverythingElse) {
  Document document = Must(Document::Parse("s.md",
                                           "\xEF\xBB\xBF--- \r\na: plain # why\r\nb: >\r\n  "
                                           "folded\r\n  text\r\nc: 'kept'\r\n---\r\na: body\r\n"));
  for (const char* key : {"a", "b", "d"}) document.Set(key, "new");
  EXPECT_EQ(document.Encode(),
            "\xEF\xBB\xBF--- \r\na: \"new\" # why\r\nb: \"new\"\r\nc: 'kept'\r\nd: "
            "\"new\"\r\n---\r\na: body\r\n");
  EXPECT_THAT(Must(document.Values({"b", "c", "e"})), ElementsAre("new", "kept", ""));
}

}  // namespace
}  // namespace platy::milestones
