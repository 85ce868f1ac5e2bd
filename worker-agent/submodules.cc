#include "worker-agent/submodules.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy {
namespace {

// Marks the commit that a submodule was given as one that exists elsewhere.
constexpr char kGivenRef[] = "refs/remotes/platy/given";

// `git submodule sync` adds the URL.
constexpr char kOriginConfig[] =
    "[remote \"origin\"]\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n";

// Those in a folder that `git` reaches with `-C`.
absl::StatusOr<std::vector<Gitlink>> GitlinksIn(const git::Git& git, const std::string& folder) {
  ASSIGN_OR_RETURN(const auto entries, git.List({"-C", folder, "ls-files", "-z", "--stage"}));
  std::vector<Gitlink> links;
  for (const std::string& entry : entries) {
    // "<mode> <id> <stage>\t<path>"
    if (!absl::StartsWith(entry, "160000 ")) continue;
    links.push_back({entry.substr(entry.find('\t') + 1), entry.substr(entry.find(' ') + 1, 40)});
  }
  return links;
}

absl::Status CloneFromUrl(const git::Git& parent, const std::string& path) {
  RETURN_IF_ERROR(parent.Do({"submodule", "update", "--init", "--recursive", "-q", "--", path}));
  RETURN_IF_ERROR(parent.Do({"-C", path, "update-ref", kGivenRef, "HEAD"}));
  return parent.Do({"-C", path, "submodule", "foreach", "--recursive", "-q",
                    absl::StrCat("git update-ref ", kGivenRef, " HEAD")});
}

absl::Status CheckOutFromMirror(const rpc::Client& client, const Mirror& mirror,
                                const std::string& commit, const std::string& dir) {
  RETURN_IF_ERROR(mirror.Lend(dir, {{"HEAD", commit + "\n"}, {kGivenRef, commit + "\n"}}));
  const git::Git checkout = mirror.CheckoutAt(git::Git(dir), dir, dir + "/.git/index");
  RETURN_IF_ERROR(checkout.Do({"read-tree", "--reset", "-u", commit}));
  RETURN_IF_ERROR(mirror.FillLargeFiles(client, checkout, dir));
  RETURN_IF_ERROR(mirror.ConfigureBorrower(dir, kOriginConfig));
  return CheckOutSubmodules(client, mirror, dir);
}

absl::Status RefuseWorkBelow(const git::Git& git, const std::string& top,
                             const std::string& folder) {
  // A job that has broken its own repository still has files that are worth keeping.
  for (const Gitlink& link : GitlinksIn(git, folder).value_or(std::vector<Gitlink>())) {
    const std::string path = folder == "." ? link.path : folder + "/" + link.path;
    if (!Exists(absl::StrCat(top, "/", path, "/.git"))) continue;
    RETURN_IF_ERROR(RefuseWorkBelow(git, top, path));
    ASSIGN_OR_RETURN(const std::string edits, git.Run({"-C", path, "status", "--porcelain"}));
    ASSIGN_OR_RETURN(const std::string commits,
                     git.Run({"-C", path, "rev-list", "-1", "HEAD", "--branches", "--glob=stash*",
                              "--not", "--remotes", "--tags"}));
    if (edits.empty() && commits.empty()) continue;
    return absl::FailedPreconditionError(absl::StrCat("a commit cannot hold ",
                                                      edits.empty() ? "unpushed commits" : "edits",
                                                      " inside the submodule ", OneLine(path)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Gitlink>> GitlinksOf(const git::Git& git) {
  return GitlinksIn(git, ".");
}

absl::Status CheckOutSubmodules(const rpc::Client& client, const Mirror& mirror,
                                const std::string& dir) {
  if (!Exists(dir + "/.gitmodules")) return absl::OkStatus();
  const git::Git parent(dir);
  ASSIGN_OR_RETURN(const std::vector<Gitlink> links, GitlinksOf(parent));
  if (links.empty()) return absl::OkStatus();
  for (const Gitlink& link : links) {
    const Mirror inner = mirror.OfSubmodule(link.path);
    const absl::Status fetched = inner.Fetch(client, link.commit);
    if (fetched.ok()) {
      RETURN_IF_ERROR(CheckOutFromMirror(client, inner, link.commit, dir + "/" + link.path));
    } else if (!absl::IsNotFound(fetched)) {
      return fetched;
    } else if (const absl::Status cloned = CloneFromUrl(parent, link.path); !cloned.ok()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the submodule ", OneLine(link.path), " cannot be had; run `git submodule update --init ",
          "--recursive` in the project. ", fetched.message(), ", and ", cloned.message()));
    }
  }
  // For a job that fetches a newer commit. A gitlink that .gitmodules lacks has no URL.
  if (parent.Do({"submodule", "init", "-q"}).ok())
    parent.Do({"submodule", "sync", "-q"}).IgnoreError();
  return absl::OkStatus();
}

absl::Status RefuseWorkInSubmodules(const git::Git& git, const std::string& dir) {
  return Exists(dir + "/.gitmodules") ? RefuseWorkBelow(git, dir, ".") : absl::OkStatus();
}

}  // namespace platy
