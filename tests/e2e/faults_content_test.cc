// Repositories whose commits do not hold everything: submodules, Git LFS and shallow clones.
#include "common/rpc/client.h"
#include "platy/v1/content.pb.h"
#include "tests/support/test_fleet.h"

namespace platy {
namespace {

class ContentFaultsTest : public testing::Test, protected TestFleet {
 protected:
  // lib, with lib/deep inside it, by URLs that are relative to $SCRATCH/origin.
  void AddNestedSubmodules() {
    Sh(R"(git config --global protocol.file.allow always
      git init -q --bare -b main $SCRATCH/origin; git remote add origin $SCRATCH/origin
      (cd $SCRATCH; for name in deep lib; do
        git init -q -b main $name; echo $name > $name/name; git -C $name add -A; git -C $name commit -qm Start
      done; cd lib; git submodule -q add $SCRATCH/deep deep; git commit -qm Deep)
      git submodule -q add ../lib lib; git submodule -q update --init --recursive)");
  }

  // In this clone only, and only for what is in assets/.
  void AddLargeFile() {
    Sh(R"(git lfs install --local; mkdir assets; cd assets; git lfs track '*.bin'
      seq 50000 > 'old one.bin')");
  }

  std::string FailureOfRun() { return FirstReason(Ask({"run"}, 1)["failed"]); }
};

TEST_F(ContentFaultsTest, NestedSubmodulesComeFromTheProjectsOwnCheckouts) {
  AddNestedSubmodules();
  // No URL has this commit, and then no URL leads anywhere.
  Sh("cd lib; echo unpushed > name; git commit -qam Unpushed; rm -rf $SCRATCH/lib $SCRATCH/deep");
  AddItems(2);
  Configure(
      R"sh(test -z "$(git status --porcelain; git submodule status --recursive | grep -v '^ ')"
      cat lib/name lib/deep/name > $PLATY_ITEM_ID.txt)sh",
      {{"verify", "test -e lib/deep/name"}, {"workers", 1}, {"max_attempts", 1}});
  EXPECT_THAT(Ask({"run"})["landed"], SizeIs(2));
  EXPECT_EQ(Read("T-002.txt"), "unpushed\ndeep\n");
  EXPECT_EQ(Sh("git diff --name-only main~2 main; git status --porcelain"), "T-001.txt\nT-002.txt");
}

TEST_F(ContentFaultsTest, ASubmoduleThatCannotBeHadIsASetUpErrorWithAdvice) {
  AddNestedSubmodules();
  AddItems(1);
  Configure(kWriteOwnFile, {{"max_attempts", 1}});
  Sh("git submodule -q deinit -f lib; rm -rf $SCRATCH/lib");
  EXPECT_THAT(FailureOfRun(), HasSubstr("the submodule lib cannot be had; run `git submodule"));
}

TEST_F(ContentFaultsTest, WorkInsideASubmoduleIsKeptAsideAndNoDanglingPointerLands) {
  AddNestedSubmodules();
  AddItems(1);
  Configure("cd lib/deep; echo precious > name; [ $PLATY_ATTEMPT = 1 ] || git commit -qam Mine",
            {{"max_attempts", 2}});
  const std::string failure = FailureOfRun();
  EXPECT_THAT(failure, HasSubstr("unpushed commits inside the submodule lib/deep"));
  EXPECT_EQ(Sh("cat $(cat .git/platy-workers/home)/1/kept/*/lib/deep/name"), "precious\nprecious");
}

TEST_F(ContentFaultsTest, AnAgentCanMoveASubmoduleToACommitOfItsUpstream) {
  AddNestedSubmodules();
  Sh("git config -f .gitmodules submodule.lib.url $SCRATCH/lib; cd $SCRATCH/lib;"
     "echo newer > name; git commit -qam Newer");
  AddItems(1);
  Configure("cd lib; git fetch -q; git checkout -q origin/main",
            {{"verify", "grep newer lib/name && test -e lib/deep/name"}, {"max_attempts", 1}});
  Ask({"run"});
  EXPECT_EQ(Sh("git rev-parse main:lib"), Sh("git -C $SCRATCH/lib rev-parse main"));
}

TEST_F(ContentFaultsTest, LargeFilesReachAgentVerifierCheckoutAndRemoteAndLandAsPointers) {
  AddLargeFile();
  AddItems(1);
  Configure(R"sh(test -z "$(git status --porcelain)"; rm assets/old*; git checkout -q .
      cat assets/old* assets/old* > assets/new.bin)sh",
            {{"verify", "[ $(cat assets/*.bin | wc -l) = 150000 ]"},
             {"remote", "origin"},
             {"max_attempts", 1}});
  Sh("git init -q --bare -b main $SCRATCH/origin; git remote add origin file://$SCRATCH/origin;"
     "git push -q origin main; rm -r .git/lfs/objects");
  const std::string config = Read(".git/config");
  Ask({"run"});
  EXPECT_THAT(Sh("git show main:assets/new.bin"), HasSubstr("oid sha256:"));
  EXPECT_EQ(Sh("wc -l < assets/new.bin; git status --porcelain"), "100000");
  EXPECT_EQ(Sh("find $SCRATCH/origin/lfs/objects -type f | wc -l"), "2");
  EXPECT_EQ(Read(".git/config"), config);
}

TEST_F(ContentFaultsTest, AJoinedWorkerGetsASubmodulesLargeFilesAndHandsInItsOwn) {
  AddLargeFile();
  Sh(R"(git init -q lib; cd lib; git lfs install --local; git lfs track big; seq 1000 > big
    git add -A; git commit -qm Big; cd ..; git submodule -q add ./lib lib)");
  AddItems(1);
  Configure("cat lib/big assets/old* > assets/new.bin", {{"max_attempts", 1}});
  const std::string address = NewAddress();
  StartCoordinator("home", address);
  StartWorker("far", Invite("worker", address));
  Ask({"run", "--workers", "0"});
  EXPECT_EQ(Sh("wc -l < assets/new.bin; git status --porcelain"), "51000");
}

TEST_F(ContentFaultsTest, ALargeFileThatNobodyHasIsASetUpErrorThatNamesIt) {
  AddLargeFile();
  AddItems(1);
  Configure(kWriteOwnFile, {{"max_attempts", 1}});
  Sh("rm -r .git/lfs/objects");
  EXPECT_THAT(FailureOfRun(), AllOf(HasSubstr("assets/old one.bin is kept in Git LFS"),
                                    HasSubstr("git lfs fetch")));
}

TEST_F(ContentFaultsTest, OnlySubmodulesAreServedAndOnlyWholeLargeFilesAreTaken) {
  AddItems(1);
  Configure();
  Sh("git clone -q . inner; git clone -q . $SCRATCH/outer; ln -s $SCRATCH/outer link");
  Ask({"status"});
  const rpc::Client client(root() + "/.platy/coordinator.sock");
  for (const char* path : {"inner", "link", "../scratch/outer", "missing"}) {
    v1::FetchSubmoduleRequest request;
    request.set_submodule(path);
    request.mutable_objects()->set_want(Sh("git rev-parse main"));
    const std::unique_ptr<rpc::Stream> stream = client.Open(request);
    v1::PackChunk chunk;
    EXPECT_FALSE(stream->Read(chunk)) << path;
    EXPECT_TRUE(absl::IsNotFound(stream->Finish())) << path;
  }
  for (const std::string& id : {std::string(64, 'a'), std::string("../config")}) {
    v1::PushLargeFileRequest request;
    request.set_id(id);
    request.set_data("something else");
    const std::unique_ptr<rpc::Stream> stream = client.Open(request);
    stream->EndWrites();
    v1::PushLargeFileResponse response;
    EXPECT_FALSE(stream->Read(response)) << id;
  }
  EXPECT_EQ(Sh("find .git/lfs -type f"), "");
}

TEST_F(ContentFaultsTest, AShallowCloneWorksBeforeAndAfterItIsDeepened) {
  AddItems(2);
  Configure("git log --oneline; git fsck --connectivity-only; " + kWriteOwnFile,
            {{"verify", "git log --oneline"}, {"max_attempts", 1}});
  const std::string clone = scratch() + "/shallow";
  Sh("git clone -q --depth 1 file://$PWD $SCRATCH/shallow");
  Ask({"run", "T-001", "--root", clone});
  Sh("git -C $SCRATCH/shallow fetch -q --unshallow");
  EXPECT_EQ(Ask({"run", "--root", clone})["landed"], Json({"T-002"}));
  EXPECT_EQ(Sh("cd $SCRATCH/shallow; git fsck --no-dangling --no-progress; cat T-00?.txt"),
            "T-001\nT-002");
}

}  // namespace
}  // namespace platy
