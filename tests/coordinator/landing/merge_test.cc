// Merges and commits are what git itself would make.
#include <random>

#include "coordinator/landing/candidate.h"
#include "tests/coordinator/landing/lander_test.h"

namespace platy {
namespace {

using MergeTest = LanderTest;

// A few renames, edits, removals and additions, among few enough names that the two sides meet.
std::string RandomChanges(std::mt19937& random) {
  const std::string names[] = {"a", "b", "c", "d/a", "d/b", "e/a", "a/x", "list"};
  std::string script;
  for (int count = 1 + static_cast<int>(random() % 3); count > 0; --count) {
    const std::string &path = names[random() % 8], &other = names[random() % 8];
    const std::string steps[] = {
        absl::StrCat("mkdir -p $(dirname ", other, ") && git mv ", path, " ", other),
        absl::StrCat("sed -i '", 1 + random() % 3 * 8, "s/$/ ", random() % 100, "/' ", path),
        "git rm -rq " + path,
        absl::StrCat("mkdir -p $(dirname ", path, ") && echo ", random() % 2, " >> ", path),
        "git mv d e"};
    absl::StrAppend(&script, "{ ", steps[random() % 5], "; } 2>/dev/null || true; git add -A; ");
  }
  return script + "git commit -q --allow-empty -m Change; git rev-parse HEAD";
}

TEST_F(MergeTest, AgreesWithGitMergeOnRandomTrees) {
  const std::string base =
      Sh("mkdir d; for f in a b d/a d/b list; do seq -f \"$f %g\" 20 > $f; done; echo 'list "
         "merge=union' > .gitattributes;"
         "git add -A; git commit -qm Base; git rev-parse HEAD");
  const auto repository = Must(git::Repository::Open(root()));
  std::mt19937 random(1);
  int conflicts = 0;
  for (int round = 0; round < 60; ++round) {
    const std::string work = Sh("git checkout -qf --detach " + base + "; " + RandomChanges(random));
    const std::string target =
        Sh("git checkout -qf --detach " + base + "; " + RandomChanges(random));
    const std::string by_git = Sh("if git merge -q --no-edit " + work +
                                  " >/dev/null 2>&1; then git rev-parse HEAD^{tree}; else git "
                                  "reset -q --hard; fi; rm -f .gitattributes");
    const git::Merged merged = Must(repository->Merge(base, target, work));
    EXPECT_EQ(merged.conflicts.empty() ? merged.tree : "", by_git) << "round " << round;
    conflicts += by_git.empty() ? 1 : 0;
  }
  EXPECT_GT(conflicts, 3);
}

TEST_F(MergeTest, RunsTheProjectsOwnDriver) {
  Sh("echo 'b merge=both' > .gitattributes; echo 'echo merging; cat $2 >> $1' > both.sh; git add "
     "-A; git commit -qm Driver;"
     "git config merge.both.driver 'sh both.sh %A %B'");
  MakeWork("echo theirs > b");
  Sh("echo ours > b; git commit -qam Ours");
  EXPECT_EQ(Sh("git show " + Build().candidate + ":b"), "ours\ntheirs");
}

TEST_F(MergeTest, AFileThatMeetsAFolderIsKeptAndExplained) {
  MakeWork("mkdir deploy; echo prod > deploy/prod");
  Sh("git mv long deploy; git commit -qm Rename");
  EXPECT_THAT(Build().failure.conflicts(), SizeIs(1));
  const auto repository = Must(git::Repository::Open(root()));
  order_.settings.set_branch("main");
  const StartingPoint point =
      Must(PrepareStart(*repository, order_.settings, order_.landing.work(), order_.author));
  EXPECT_THAT(point.explanation,
              AllOf(HasSubstr("directory in the way of deploy"), HasSubstr("the branch")));
  EXPECT_THAT(Sh("git ls-tree -r --name-only " + point.start),
              AllOf(HasSubstr("deploy~"), HasSubstr("deploy/prod")));
  MakeWork("git read-tree --reset -u " + point.start);
  EXPECT_THAT(Build().failure.summary(), HasSubstr("a conflict had moved aside"));
}

TEST_F(MergeTest, AMergeCommitsClosureSurvivesARebase) {
  order_.settings.set_merge_style(v1::MERGE_STYLE_MERGE_COMMIT);
  Sh("git branch upstream; git checkout -q upstream; git commit -q --allow-empty -m Theirs; git "
     "checkout -q main");
  Land("echo new > new");
  Sh("git rebase -q upstream");
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
}

TEST_F(MergeTest, ACommitOfABatchDoesNotClaimToHavePassed) {
  order_.batched = true;
  Land("echo new > new");
  EXPECT_THAT(Sh("git log -1 --format=%b"), HasSubstr("Verification: in a batch"));
}

TEST_F(MergeTest, SignsByConfigurationThatOnlyGitCanRead) {
  Sh("git remote add origin https://example.com/x; git config safe.bareRepository explicit; git "
     "update-index --index-version 4 --split-index;"
     "printf '[commit]\\ngpgsign = true\\n[gpg]\\nprogram = false\\n' > $SCRATCH/signing");
  MakeWork("echo new > new");
  Sh("git config 'includeIf.hasconfig:remote.*.url:https://example.com/**.path' $SCRATCH/signing");
  EXPECT_THAT(Build().note, HasSubstr("gpg failed"));
}

}  // namespace

}  // namespace platy
