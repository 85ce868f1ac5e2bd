#include "coordinator/code_checks/shadow.h"

#include <filesystem>
#include <random>

#include "coordinator/code_checks/compile_flags.h"
#include "tests/support/test_project.h"

namespace platy::code_checks {
namespace {

namespace fs = std::filesystem;

// Each path under the folder, with a file's content.
std::map<std::string, std::string> Contents(const std::string& dir) {
  std::map<std::string, std::string> contents;
  for (fs::recursive_directory_iterator entry(dir), end; entry != end; ++entry) {
    if (entry->path().filename() == ".git") {
      entry.disable_recursion_pending();
    } else {
      contents[entry->path().lexically_relative(dir)] = ReadFile(entry->path()).value_or("folder");
    }
  }
  return contents;
}

class ShadowTest : public testing::Test, protected TestProject {
 protected:
  std::vector<std::string> DependantsOf(const std::string& path) {
    Must(shadow_.Sync());
    shadow_.mentions().Update("", [](const std::string&) { return true; });
    std::vector<std::string> paths;
    for (const Dependant& dependant : shadow_.mentions().Dependants(path))
      paths.push_back(dependant.path);
    return paths;
  }

  const std::string copy_ = scratch() + "/copy";
  Shadow shadow_{root(), copy_};
};

TEST_F(ShadowTest, RandomChangesToEitherTreeLeaveAnExactCopy) {
  std::mt19937 random(8);
  const auto pick = [&] {
    std::string path(1, "abc"[random() % 3]);
    while (random() % 2 == 0 && path.size() < 5) path += {'/', "abc"[random() % 3]};
    return path;
  };
  std::optional<Shadow> shadow;
  for (int round = 0; round < 150; ++round) {
    // As after a restart.
    if (round % 25 == 0) shadow.emplace(root(), copy_);
    for (int step = 0; step < 4; ++step) {
      const std::string tree = (random() % 3 == 0 ? copy_ : root()) + "/";
      std::error_code impossible;
      switch (random() % 5) {
        case 0:
          fs::remove_all(tree + pick(), impossible);
          break;
        case 1:
          fs::rename(tree + pick(), tree + pick(), impossible);
          break;
        case 2:
          shadow->Put(pick(), "overlaid").IgnoreError();
          break;
        default:
          WriteFile(tree + pick(), absl::StrCat(random() % 10)).IgnoreError();
      }
    }
    const auto expected = Contents(root());
    Must(shadow->Sync());
    ASSERT_EQ(Contents(copy_), expected) << "round " << round;
    ASSERT_EQ(Contents(root()), expected);
  }
}

TEST_F(ShadowTest, LinksWithinTheProjectLeadIntoTheCopy) {
  Sh("mkdir src; echo real > src/a; ln -s \"$PWD/src\" absolute; ln -s ../scratch outside");
  Must(shadow_.Sync());
  Must(shadow_.Put("src/a", "overlaid"));
  EXPECT_EQ(Must(ReadFile(copy_ + "/absolute/a")), "overlaid");
  EXPECT_EQ(Must(RealPath(copy_ + "/outside")), scratch());
  EXPECT_FALSE(shadow_.Put("outside/x", "").ok());
  EXPECT_EQ(Read("src/a"), "real\n");
}

TEST_F(ShadowTest, AnIgnoredFolderIsCopiedUntilItGrowsAndThenLinkedAndLeftAlone) {
  Write(".gitignore", "out/\n");
  Write("out/config.h", "small");
  Must(shadow_.Sync());
  EXPECT_FALSE(shadow_.IsBehindLink("out/config.h"));
  Sh("cd out; seq 600 | xargs touch");
  Must(shadow_.Sync());
  EXPECT_TRUE(shadow_.IsBehindLink("out/config.h"));
  EXPECT_FALSE(shadow_.Put("out/config.h", std::nullopt).ok());
  Write("out/config.h", "edited");
  Must(shadow_.Sync());
  EXPECT_EQ(Must(ReadFile(copy_ + "/out/config.h")), "edited");
  Write(".gitignore", "");
  Must(shadow_.Sync());
  EXPECT_FALSE(shadow_.IsBehindLink("out/config.h"));
  EXPECT_THAT(ListDir(root() + "/out"), SizeIs(601));
}

TEST_F(ShadowTest, TheCopyKeepsItsOwnCachesAndTakesNoneOfTheUsers) {
  Write("target/CACHEDIR.TAG", "");
  Write("target/users", "");
  Must(shadow_.Sync());
  EXPECT_FALSE(Exists(copy_ + "/target"));
  Must(WriteFile(copy_ + "/target/CACHEDIR.TAG", ""));
  Must(shadow_.Sync());
  EXPECT_THAT(ListDir(copy_ + "/target"), ElementsAre("CACHEDIR.TAG"));
}

TEST_F(ShadowTest, DependantsFollowIncludesToAnyDepthAndEdits) {
  Write("z.h", "#include \"src/area.h\"\n");
  Write("a.c", "#include <z.h>\n");
  Write("b.c", "int area;\n");
  Write("lib/index.js", "");
  Write("app.js", "const x = require('./lib');\n");
  Write("a.txt", "the lib is large\n");
  EXPECT_THAT(DependantsOf("src/area.h"), ElementsAre("z.h", "a.c"));
  EXPECT_THAT(DependantsOf("lib/index.js"), ElementsAre("app.js", "a.txt"));
  Write("z.h", "");
  Write("b.c", "# include \"area.h\"\n");
  EXPECT_THAT(DependantsOf("src/area.h"), ElementsAre("b.c"));
}

TEST_F(ShadowTest, CompileFlagsPointIntoTheCopyAndWriteNothing) {
  Write("include/a.h", "");
  const Json entry = {
      {"directory", root() + "/build"},
      {"file", "../src/a.cc"},
      {"command",
       R"(ccache g++ -DN="a b" -I ../include -isystem /usr/include -MD -MF a.d -o a.o -c ../src/a.cc)"}};
  Write("build/compile_commands.json", mcp::Dump(Json::array({entry})));
  Must(shadow_.Sync());
  CompileFlags flags(root());
  EXPECT_THAT(Must(flags.For(shadow_, "", "src/a.cc")),
              ElementsAre("-DN=a b", "-I" + copy_ + "/include", "-isystem/usr/include"));
  EXPECT_THAT(Must(flags.For(shadow_, "", "include/a.h")),
              AllOf(Contains("-DN=a b"), Contains("-xc++-header")));
  EXPECT_THAT(flags.For(shadow_, "other.json", "src/a.cc").status().ToString(),
              HasSubstr("needs other.json"));
}

}  // namespace
}  // namespace platy::code_checks
