// The mirror's Git LFS files. They travel over gRPC like its objects, never to an LFS server.
#include <unistd.h>

#include <filesystem>
#include <map>

#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/large_files.h"
#include "worker-agent/mirror.h"

namespace platy {
namespace {

constexpr int kFilesPerRequest = 1000;

// `paths` has a file's name for each id.
absl::Status Fetch(const rpc::Client& client, const v1::FetchLargeFilesRequest& request,
                   const std::map<std::string, std::string>& paths,
                   const git::LargeFileStore& store) {
  const std::unique_ptr<rpc::Stream> stream = client.Open(request);
  for (const v1::LargeFile& file : request.files()) {
    bool ended = false;
    absl::Status received = store.Receive(file.id(), [&] {
      v1::LargeFileChunk chunk;
      ended = !stream->Read(chunk);
      return std::move(*chunk.mutable_data());
    });
    if (absl::Status cause = ended ? stream->Finish() : absl::OkStatus(); !cause.ok()) {
      received = std::move(cause);
    }
    RETURN_IF_ERROR(InContext(OneLine(paths.at(file.id())) + " is kept in Git LFS", received));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Mirror::FillLargeFiles(const rpc::Client& client, const git::Git& checkout,
                                    const std::string& dir) const {
  ASSIGN_OR_RETURN(
      const std::vector<std::string> tracked,
      checkout.List({"--no-literal-pathspecs", "ls-files", "-z", ":(attr:filter=lfs)"}));
  const git::LargeFileStore store(large_files_dir());
  std::vector<std::string> pointers;
  std::map<std::string, std::string> missing;
  std::vector<v1::FetchLargeFilesRequest> requests;
  for (const std::string& path : tracked) {
    if (std::error_code error; std::filesystem::is_symlink(dir + "/" + path, error)) continue;
    const std::optional<v1::LargeFile> file =
        git::ReadPointer(ReadFile(dir + "/" + path, git::kLargestPointerBytes).value_or(""));
    if (!file) continue;
    pointers.push_back(path);
    if (store.Has(file->id()) || !missing.emplace(file->id(), path).second) continue;
    if (requests.empty() || requests.back().files_size() == kFilesPerRequest) {
      requests.emplace_back().set_submodule(submodule_);
    }
    *requests.back().add_files() = *file;
  }
  if (pointers.empty()) return absl::OkStatus();
  if (!FindProgram("git-lfs", GetEnv("PATH"))) {
    return absl::FailedPreconditionError(
        OneLine(pointers.front()) + " is kept in Git LFS; install git-lfs where the worker runs");
  }
  RETURN_IF_ERROR(UseLargeFiles());
  for (const auto& request : requests)
    RETURN_IF_ERROR(platy::Fetch(client, request, missing, store));
  for (const std::string& path : pointers) unlink((dir + "/" + path).c_str());
  return checkout.With("GIT_LFS_SKIP_SMUDGE", "0")
      .Do({"-c", "lfs.fetchinclude=", "-c", "lfs.fetchexclude=", "checkout-index", "--index", "-z",
           "--stdin"},
          git::NulSeparated(pointers));
}

absl::Status Mirror::PushLargeFiles(const rpc::Client& client, const std::string& lease,
                                    const v1::Work& work) const {
  const git::LargeFileStore store(large_files_dir());
  if (store.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string listed,
                   git_.Run({"lfs", "ls-files", "--long", work.base(), work.commit()}));
  for (const absl::string_view line : absl::StrSplit(listed, '\n')) {
    v1::PushLargeFileRequest header;
    header.set_id(std::string(line.substr(0, line.find(' '))));
    header.set_lease(lease);
    if (!git::IsLargeFileId(header.id()) || !store.Has(header.id())) continue;
    const std::unique_ptr<rpc::Stream> stream = client.Open(header);
    const absl::Status sent = store.Send(header.id(), [&](absl::string_view data) {
      v1::PushLargeFileRequest piece;
      piece.set_data(data.data(), data.size());
      return stream->Write(piece);
    });
    if (!absl::IsCancelled(sent)) RETURN_IF_ERROR(sent);
    stream->EndWrites();
    v1::PushLargeFileResponse response;
    stream->Read(response);
    RETURN_IF_ERROR(stream->Finish());
  }
  return absl::OkStatus();
}

}  // namespace platy
