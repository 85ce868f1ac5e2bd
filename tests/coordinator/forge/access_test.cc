#include "coordinator/forge/access.h"

#include "common/base/enums.h"
#include "coordinator/backlog/config.h"
#include "tests/support/checks.h"

namespace platy::forge {
namespace {

// "kind url repository", or the error.
std::string Derived(const std::string& remote, const std::string& section = "{}") {
  const Config config = ParseConfig("forge: " + section);
  if (!config.run_problems.empty()) return config.run_problems[0];
  const absl::StatusOr<v1::ForgeSettings> forge = Complete(config.forge, remote);
  return forge.ok()
             ? absl::StrCat(Spell(forge->kind()), " ", forge->url(), " ", forge->repository())
             : std::string(forge.status().message());
}

TEST(ForgeAccessTest, AllFollowsFromARemoteOnAKnownHost) {
  for (const char* remote :
       {"https://github.com/team/shop", "https://me:secret@GitHub.com/team/shop.git/",
        "git@github.com:team/shop.git", "ssh://git@ssh.github.com:443/team/shop.git"}) {
    EXPECT_EQ(Derived(remote), "github https://github.com team/shop") << remote;
  }
  EXPECT_EQ(Derived("git@gitlab.com:a/b/shop.git"), "gitlab https://gitlab.com a/b/shop");
  EXPECT_EQ(GithubApiRoot("https://github.com"), "https://api.github.com");
  EXPECT_EQ(GithubApiRoot("https://code.example.com"), "https://code.example.com/api/v3");
}

TEST(ForgeAccessTest, AnotherHostNeedsItsKind) {
  for (const char* remote :
       {"https://github.com.example.com/a/b", "https://github.com@example.com/a/b"}) {
    EXPECT_THAT(Derived(remote), HasSubstr("set forge.kind in"));
  }
  EXPECT_EQ(Derived("ssh://git@example.com:2222/a/b.git", "{kind: forgejo}"),
            "gitea https://example.com a/b");
  EXPECT_EQ(
      Derived("https://example.com/git/a/b", "{kind: gitea, url: 'https://example.com/git/'}"),
      "gitea https://example.com/git a/b");
  EXPECT_THAT(Derived("../bare.git"), HasSubstr("forge.kind, forge.url, forge.repository"));
}

TEST(ForgeAccessTest, MistakesInTheSettingsAreNamed) {
  EXPECT_THAT(Derived("", "{url: 'https://me:secret@example.com'}"),
              AllOf(HasSubstr("forge.url"), Not(HasSubstr("secret"))));
  EXPECT_THAT(Derived("", "{repository: a/../b}"), HasSubstr("such as team/shop"));
  EXPECT_THAT(Derived("", "{token: abc}"), HasSubstr("GH_TOKEN"));
  EXPECT_THAT(Derived("", "{marge: auto}"), HasSubstr("merge"));
  EXPECT_THAT(ParseConfig("run: {land: pull_request}").run_problems,
              ElementsAre(HasSubstr("needs run.remote")));
  EXPECT_THAT(ParseConfig("run: {commit_subject: '{kind}: {title}'}").run_problems,
              ElementsAre(HasSubstr("knows only")));
}

}  // namespace
}  // namespace platy::forge
