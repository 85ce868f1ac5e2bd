#include "common/git/repository.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

TEST(Git, ABlobHasTheIdThatGitGivesIt) {
  const TestProject project;
  for (const std::string& content :
       {std::string(), std::string("a\0b\n", 4), std::string(100'000, '\xff')}) {
    EXPECT_EQ(git::HashBlob(content) + "\n",
              project.Try({"git", "hash-object", "--stdin"}, content).out);
  }
}

}  // namespace
}  // namespace platy
