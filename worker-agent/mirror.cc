#include "worker-agent/mirror.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/pack.h"
#include "common/git/repository.h"
#include "platy/v1/content.pb.h"

namespace platy {
namespace {

constexpr size_t kTipsRemembered = 32;

// Overrides what the user's global configuration could do to a slot's index or checkout, and has
// large checkouts use every core, without mapping whole packs.
constexpr char kConfig[] = R"([core]
	repositoryformatversion = 0
	bare = true
	splitIndex = false
	sparseCheckout = false
	untrackedCache = false
	ignoreStat = false
	trustCtime = true
	checkStat = default
	safecrlf = false
	packedGitWindowSize = 16m
	packedGitLimit = 64m
[submodule]
	recurse = false
[lfs]
	storage = lfs
[checkout]
	workers = 0
)";

constexpr char kLargeFilesConfig[] = R"([lfs]
	repositoryformatversion = 0
	storage = lfs
[filter "lfs"]
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
	process = git-lfs filter-process
	required = true
)";

// As `git init` does, so that no global setting decides it.
std::string FileModeConfig(const std::string& dir) {
  const std::string probe = absl::StrCat(dir, "/mode-", RandomId());
  struct stat info {};
  const auto sticks = [&](mode_t mode) {
    return chmod(probe.c_str(), mode) == 0 && stat(probe.c_str(), &info) == 0 &&
           (info.st_mode & S_IRWXU) == mode;
  };
  const bool is_kept = WriteFile(probe, "").ok() && sticks(0600) && sticks(0700);
  unlink(probe.c_str());
  return absl::StrCat("[core]\n\tfilemode = ", is_kept ? "true" : "false", "\n");
}

}  // namespace

Mirror::Mirror(const std::string& folder, std::string submodule)
    : dir_(folder + "/mirror.git"),
      git_(git::Git(folder).With("GIT_DIR", dir_)),
      submodule_(std::move(submodule)) {}

Mirror Mirror::OfSubmodule(const std::string& path) const {
  return {absl::StrCat(submodules_dir(), "/", git::HashBlob(path)),
          submodule_.empty() ? path : submodule_ + "/" + path};
}

std::vector<std::string> Mirror::Tips() const {
  return absl::StrSplit(ReadFile(tips_file()).value_or(""), '\n', absl::SkipEmpty());
}

absl::Status Mirror::Fetch(const rpc::Client& client, const std::string& commit) const {
  std::vector<std::string> tips = Tips();
  // A job whose commit is here does not wait for another's fetch.
  if (std::count(tips.begin(), tips.end(), commit) > 0) return absl::OkStatus();
  RETURN_IF_ERROR(MakeDirs(dir_));
  ASSIGN_OR_RETURN(const Fd lock, LockFile(dir_ + ".lock", absl::InfiniteDuration()));
  tips = Tips();
  if (std::count(tips.begin(), tips.end(), commit) > 0) return absl::OkStatus();
  if (tips.empty()) RETURN_IF_ERROR(Create());

  v1::FetchSubmoduleRequest request;
  request.set_submodule(submodule_);
  request.mutable_objects()->set_want(commit);
  request.mutable_objects()->mutable_have()->Add(tips.begin(), tips.end());
  RETURN_IF_ERROR(
      Receive(*(submodule_.empty() ? client.Open(request.objects()) : client.Open(request))));
  tips.insert(tips.begin(), commit);
  tips.resize(std::min(tips.size(), kTipsRemembered));
  return ReplaceFile(tips_file(), absl::StrJoin(tips, "\n"), Sync::kNo);
}

absl::Status Mirror::Receive(rpc::Stream& stream) const {
  // Only a fetch makes these, so they are from one that was killed, and can be as large as a clone.
  for (const std::string& folder : {dir_ + "/objects/", dir_ + "/objects/pack/"}) {
    for (const std::string& name : ListDir(folder)) {
      if (absl::StartsWith(name, "tmp_objdir-") || absl::StartsWith(name, "tmp_pack_")) {
        RemoveTree(folder + name).IgnoreError();
      }
    }
  }
  std::string shallow;
  bool ended = false;
  const auto next_piece = [&] {
    v1::PackChunk chunk;
    ended = ended || !stream.Read(chunk);
    shallow += chunk.shallow();
    return std::move(*chunk.mutable_data());
  };
  const absl::Status received = git::ReceivePack(git_, git::Trust::kTrusted, next_piece);
  while (received.ok() && !ended) next_piece();
  if (ended) RETURN_IF_ERROR(stream.Finish());
  RETURN_IF_ERROR(received);

  // Edges are only ever added: history that the project fetches later does not come here.
  const std::string edges = ReadFile(dir_ + "/shallow").value_or("");
  if (absl::StrContains(edges, shallow)) return absl::OkStatus();
  return ReplaceFile(dir_ + "/shallow", edges + shallow, Sync::kYes);
}

absl::Status Mirror::AdoptRules(const v1::CloneFacts& clone) const {
  const auto write = [&](const char* name, const std::string& text) {
    const std::string path = absl::StrCat(dir_, "/info/", name);
    if (ReadFile(path).value_or("") == text) return absl::OkStatus();
    RETURN_IF_ERROR(MakeDirs(DirName(path)));
    return ReplaceFile(path, text, Sync::kNo);
  };
  RETURN_IF_ERROR(write("exclude", clone.excludes()));
  return write("attributes", clone.attributes());
}

std::string Mirror::Excludes() const { return ReadFile(dir_ + "/info/exclude").value_or(""); }

absl::Status Mirror::Push(const rpc::Client& client, const std::string& task_id,
                          const std::string& lease, const v1::Work& work) const {
  RETURN_IF_ERROR(PushLargeFiles(client, lease, work));
  v1::PushWorkRequest header;
  header.set_task_id(task_id);
  header.set_lease(lease);
  header.set_commit(work.commit());
  const std::unique_ptr<rpc::Stream> stream = client.Open(header);
  bool ended = false;
  const absl::Status sent =
      git::SendPack(git_, work.commit(), {work.base()}, [&](absl::string_view data) {
        v1::PushWorkRequest piece;
        piece.set_data(data.data(), data.size());
        ended = !stream->Write(piece);
        return !ended;
      });
  if (!ended) RETURN_IF_ERROR(sent);
  stream->EndWrites();
  v1::PushWorkResponse response;
  stream->Read(response);
  return stream->Finish();
}

git::Git Mirror::CheckoutAt(const git::Git& git, const std::string& dir,
                            const std::string& index) const {
  return git.With("GIT_DIR", dir_)
      .With("GIT_WORK_TREE", dir)
      .With("GIT_INDEX_FILE", index)
      .With("GIT_LFS_SKIP_SMUDGE", "1");
}

absl::Status Mirror::Lend(const std::string& dir, std::map<std::string, std::string> files) const {
  files["objects/info/alternates"] = dir_ + "/objects\n";
  files["shallow"] = ReadFile(dir_ + "/shallow").value_or("");
  for (const auto& [name, text] : files) {
    if (!text.empty()) RETURN_IF_ERROR(WriteFile(dir + "/.git/" + name, text));
  }
  return absl::OkStatus();
}

absl::Status Mirror::ConfigureBorrower(const std::string& dir, const std::string& more) const {
  const bool has_large_files =
      absl::StrContains(ReadFile(dir_ + "/config").value_or(""), kLargeFilesConfig);
  return WriteFile(
      dir + "/.git/config",
      absl::StrCat("[core]\n\trepositoryformatversion = 0\n\tlogAllRefUpdates = true\n",
                   FileModeConfig(dir + "/.git"), "[gc]\n\tauto = 0\n",
                   has_large_files ? kLargeFilesConfig : "", more));
}

absl::Status Mirror::UseLargeFiles() const {
  return ReplaceFile(dir_ + "/config",
                     absl::StrCat(kConfig, FileModeConfig(dir_), kLargeFilesConfig), Sync::kYes);
}

absl::Status Mirror::Create() const {
  RETURN_IF_ERROR(RemoveTree(tags_file()));
  RETURN_IF_ERROR(MakeDirs(dir_ + "/objects/pack"));
  RETURN_IF_ERROR(MakeDirs(dir_ + "/refs"));
  RETURN_IF_ERROR(WriteFile(dir_ + "/config", kConfig + FileModeConfig(dir_)));
  return WriteFile(dir_ + "/HEAD", "ref: refs/heads/none\n");
}

}  // namespace platy
