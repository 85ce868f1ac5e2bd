
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/large_files.h"
#include "coordinator/jobs/clone_facts.h"
#include "coordinator/jobs/handlers.h"
#include "coordinator/jobs/past_leases.h"
#include "coordinator/jobs/transfers.h"
#include "coordinator/landing/work_archive.h"

namespace platy {
namespace {

constexpr size_t kMostLargeFileBytes = size_t{8} << 30;

absl::Status BadId() {
  return absl::InvalidArgumentError("a Git LFS file is named by its SHA-256");
}

// For an empty path, the project. No other repository inside the project's folder is served.
absl::StatusOr<git::Git> CheckoutOf(const Layout& layout, const std::string& submodule) {
  const absl::Status missing = absl::NotFoundError(
      absl::StrCat("the project has no submodule checked out at ", OneLine(submodule)));
  std::string dir = layout.root;
  if (!submodule.empty()) dir += "/" + submodule;
  if (RealPath(dir).value_or("") != dir || !Exists(dir + "/.git")) return missing;
  for (std::string inner = dir; inner != layout.root;) {
    inner = git::Git(inner).Run({"rev-parse", "--show-superproject-working-tree"}).value_or("");
    if (!absl::StartsWith(inner, layout.root)) return missing;
  }
  return git::Git(dir);
}

absl::Status FetchSubmodule(Services& services, const v1::FetchSubmoduleRequest& request,
                            rpc::Call& call) {
  ASSIGN_OR_RETURN(const git::Git git, CheckoutOf(services.project.layout(), request.submodule()));
  const auto has = [&](const std::string& id) {
    return git::IsObjectId(id) && git.Do({"cat-file", "-e", id + "^{commit}"}).ok();
  };
  const std::string& want = request.objects().want();
  if (!has(want)) {
    return absl::NotFoundError("the project's checkout of it lacks the commit " +
                               OneLine(want, 40));
  }
  // The worker lists its newest first, and one is enough to spare nearly all.
  const auto& offered = request.objects().have();
  std::vector<std::string> have;
  if (const auto known = std::find_if(offered.begin(), offered.end(), has);
      known != offered.end()) {
    have.push_back(*known);
  }
  ASSIGN_OR_RETURN(const std::string edges,
                   git.Run({"rev-parse", "--path-format=absolute", "--git-path", "shallow"}));
  return StreamPack(git, want, have, ReadFile(edges).value_or(""), call);
}

absl::Status FetchTags(Services& services, const v1::FetchTagsRequest& request, rpc::Call& call) {
  ASSIGN_OR_RETURN(const v1::CloneFacts facts, DescribeClone(services.project, {}));
  std::set<std::string> tagged;
  for (const auto& [name, id] : facts.refs()) tagged.insert(id);
  for (const std::string& id : request.want()) {
    if (tagged.count(id) == 0) return absl::NotFoundError("no tag names " + OneLine(id, 40));
  }
  if (request.want().empty()) return absl::InvalidArgumentError("no object is asked for");
  std::vector<std::string> have(request.have().begin(), request.have().end());
  std::erase_if(have, [](const std::string& id) { return !git::IsObjectId(id); });
  const auto read_edges = [](const git::Repository& repository) -> absl::StatusOr<std::string> {
    return ReadFile(repository.common_dir() + "shallow").value_or("");
  };
  ASSIGN_OR_RETURN(std::string edges, services.project.WithRepository(read_edges));
  return StreamPack(git::Git(services.project.layout().root), absl::StrJoin(request.want(), "\n"),
                    have, std::move(edges), call);
}

// Has git-lfs download the file, from wherever the project's set-up says.
absl::Status Download(const git::Git& git, const v1::LargeFile& file) {
  return git.With("GIT_LFS_SKIP_SMUDGE", "0")
      .Run({"lfs", "smudge"},
           {.input = git::PointerTo(file), .on_output = [](absl::string_view) { return true; }})
      .status();
}

absl::Status FetchLargeFiles(Services& services, const v1::FetchLargeFilesRequest& request,
                             rpc::Call& call) {
  ASSIGN_OR_RETURN(const git::Git git, CheckoutOf(services.project.layout(), request.submodule()));
  ASSIGN_OR_RETURN(const git::LargeFileStore store, git::LargeFileStore::Of(git));
  const auto send = [&](absl::string_view data) {
    v1::LargeFileChunk chunk;
    chunk.set_data(data.data(), data.size());
    call.Send(chunk);
    return call.Flush();
  };
  for (const v1::LargeFile& file : request.files()) {
    if (!git::IsLargeFileId(file.id())) return BadId();
    if (!store.Has(file.id())) Download(git, file).IgnoreError();
    if (!store.Has(file.id())) {
      return absl::NotFoundError(
          "the project lacks its content and cannot download it; `git lfs fetch` there says why");
    }
    RETURN_IF_ERROR(store.Send(file.id(), send));
    send("");
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::PushLargeFileResponse> PushLargeFile(Services& services,
                                                        const v1::PushLargeFileRequest& first,
                                                        rpc::Call& call) {
  if (!git::IsLargeFileId(first.id())) return BadId();
  ASSIGN_OR_RETURN(const git::LargeFileStore store,
                   git::LargeFileStore::Of(git::Git(services.project.layout().root)));
  ASSIGN_OR_RETURN(const std::string task_id, TaskOfLease(services.store, first.lease()));
  if (!store.Has(first.id())) {
    Upload upload(first, call, kMostLargeFileBytes);
    const absl::Status received = store.Receive(first.id(), [&] { return upload.Next(); });
    if (upload.too_large()) {
      return absl::ResourceExhaustedError("a Git LFS file of an attempt may take 8 GiB at most");
    }
    RETURN_IF_ERROR(received);
  }
  if (!task_id.empty()) RETURN_IF_ERROR(services.archive.Keep(task_id, first.id()));
  return v1::PushLargeFileResponse();
}

}  // namespace

void AddContentService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, FetchSubmodule);
  Serve(services, handlers, FetchTags);
  Serve(services, handlers, FetchLargeFiles);
  Serve(services, handlers, PushLargeFile);
}

}  // namespace platy
