#include "worker-agent/submodules.h"

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/submodules.h"

namespace platy {
namespace {

// Marks the commit that a submodule was given as one that exists elsewhere.
constexpr char kGivenRef[] = "refs/remotes/platy/given";

// `git submodule sync` adds the URL.
constexpr char kOriginConfig[] =
    "[remote \"origin\"]\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n";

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

}  // namespace

absl::Status CheckOutSubmodules(const rpc::Client& client, const Mirror& mirror,
                                const std::string& dir) {
  if (!Exists(dir + "/.gitmodules")) return absl::OkStatus();
  const git::Git parent(dir);
  ASSIGN_OR_RETURN(const std::vector<git::Gitlink> links, git::GitlinksIn(parent));
  if (links.empty()) return absl::OkStatus();
  for (const git::Gitlink& link : links) {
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

}  // namespace platy
