#include "coordinator/rules/scheduling/surfaces.h"

#include "tests/support/checks.h"

namespace platy {
namespace {

Strings Of(std::initializer_list<std::string> paths) { return {paths.begin(), paths.end()}; }

TEST(SurfacesTest, PathsAreNormalizedAndStayInside) {
  EXPECT_EQ(Must(NormalizePath(" ./src//a/ ")), "src/a");
  EXPECT_EQ(Must(NormalizePath("src\\a.c")), "src/a.c");
  EXPECT_EQ(Must(NormalizePath("./")), ".");
  for (const char* path : {"/etc", "../x", "a/../../x", ""})
    EXPECT_FALSE(NormalizePath(path).ok()) << path;
}

TEST(SurfacesTest, ASurfaceCoversWhatIsUnderItAndWhatItsPatternMatches) {
  EXPECT_TRUE(Covers("src", "src/a/b.c"));
  EXPECT_FALSE(Covers("src", "src2/a.c"));
  EXPECT_TRUE(Covers("src/**/*.c", "src/a.c"));
  EXPECT_TRUE(Covers("src/**/test/**/*.c", "src/net/test/a.c"));
  EXPECT_TRUE(Covers("src/**/test/**/*.c", "src/test/net/a.c"));
  EXPECT_FALSE(Covers("src/**/test/**/*.c", "src/latest/a.c"));
  EXPECT_TRUE(Covers("src/a.{c,h}", "src/a.h"));
  EXPECT_TRUE(Covers("{{name}}/src", "{{name}}/src/a.c"));
  EXPECT_TRUE(Covers("{{name}}/**/*.c", "{{name}}/a.c"));
  EXPECT_FALSE(Covers("{{name}}/**/*.c", "name/src/a.c"));
  EXPECT_TRUE(Covers("docs/re\u0301sume\u0301", "docs/r\u00E9sum\u00E9/a.md"));
  EXPECT_TRUE(Covers("src/*.c", "src/deep/a.c"));
  EXPECT_FALSE(Covers("src/*.c", "src/a.h"));
  EXPECT_TRUE(Covers("app/[id]", "app/[id]/page.tsx"));
}

TEST(SurfacesTest, PlatysOwnFilesMustBeNamed) {
  const Strings guarded = Of({"platy.yaml", "backlog"});
  EXPECT_TRUE(InScope({}, guarded, "anything"));
  for (const char* path : {"platy.yaml", "backlog/items/A-001.md"}) {
    EXPECT_FALSE(InScope({}, guarded, path));
    EXPECT_FALSE(InScope(Of({".", "*"}), guarded, path));
    EXPECT_TRUE(InScope(Of({"platy.yaml", "backlog/items"}), guarded, path));
  }
}

TEST(SurfacesTest, SharedSurfacesNeverOverlap) {
  EXPECT_TRUE(Overlap(Of({"docs"}), Of({"docs/a.md"}), {}));
  EXPECT_FALSE(Overlap(Of({"docs"}), Of({"docs/a.md"}), Of({"docs"})));
  EXPECT_TRUE(Overlap(Of({"docs", "src"}), Of({"docs", "src/*.c"}), Of({"docs"})));
  EXPECT_FALSE(Overlap({}, Of({"."}), {}));
}

}  // namespace
}  // namespace platy
