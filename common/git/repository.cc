#include "common/git/repository.h"

#include <git2.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"

namespace platy::git {
namespace {

// Owns a libgit2 object. `out()` is for the call that makes it.
template <typename T, void (*Free)(T*)>
class Handle {
 public:
  Handle() = default;
  Handle(Handle&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  ~Handle() { Free(object_); }

  T** out() { return &object_; }
  T* get() const { return object_; }

 private:
  T* object_ = nullptr;
};

using CommitHandle = Handle<git_commit, git_commit_free>;
using Object = Handle<git_object, git_object_free>;
using Reference = Handle<git_reference, git_reference_free>;
using Signature = Handle<git_signature, git_signature_free>;
using Tree = Handle<git_tree, git_tree_free>;

void Initialize() {
  [[maybe_unused]] static const bool done = [] {
    git_libgit2_init();
    git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    git_libgit2_opts(GIT_OPT_SET_CACHE_MAX_SIZE, ssize_t{8} << 20);
    // Sparse checkouts set this extension, and it changes nothing that is read here.
    const char* extensions[] = {"worktreeconfig"};
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, size_t{1});
    return true;
  }();
}

absl::Status Check(int code, absl::string_view action) {
  if (code >= 0) return absl::OkStatus();
  const git_error* error = git_error_last();
  return {code == GIT_ENOTFOUND   ? absl::StatusCode::kNotFound
          : code == GIT_EMODIFIED ? absl::StatusCode::kAborted
                                  : absl::StatusCode::kInternal,
          absl::StrCat("cannot ", action, ": ", OneLine(error ? error->message : "unknown error"))};
}

// All zeros, which names nothing, if `id` is malformed.
git_oid Oid(const std::string& id) {
  git_oid oid{};
  if (IsObjectId(id)) git_oid_fromstr(&oid, id.c_str());
  return oid;
}

std::string Hex(const git_oid* oid) { return git_oid_tostr_s(oid); }

absl::StatusOr<CommitHandle> LookUpCommit(git_repository* repository, const std::string& id) {
  const git_oid oid = Oid(id);
  CommitHandle commit;
  RETURN_IF_ERROR(Check(git_commit_lookup(commit.out(), repository, &oid), "read commit " + id));
  return commit;
}

// `id` names a tree or a commit.
absl::StatusOr<Tree> LookUpTree(git_repository* repository, const std::string& id) {
  const git_oid oid = Oid(id);
  Object object;
  RETURN_IF_ERROR(
      Check(git_object_lookup(object.out(), repository, &oid, GIT_OBJECT_ANY), "read " + id));
  Tree tree;
  RETURN_IF_ERROR(Check(
      git_object_peel(reinterpret_cast<git_object**>(tree.out()), object.get(), GIT_OBJECT_TREE),
      "read the tree of " + id));
  return tree;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Repository>> Repository::Open(const std::string& root) {
  Initialize();
  git_repository* opened = nullptr;
  const absl::Status status =
      Check(git_repository_open_ext(&opened, root.c_str(), GIT_REPOSITORY_OPEN_NO_SEARCH, nullptr),
            "open the repository");
  if (absl::IsNotFound(status)) {
    return absl::FailedPreconditionError(
        absl::StrCat(CleanUtf8(root),
                     " is not the top level of a git repository; run `git init` there and make a "
                     "first commit, or name the right folder with --root"));
  }
  if (!status.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        status.message(), "; Platy needs a full SHA-1 clone that belongs to the user who runs it"));
  }
  std::unique_ptr<Repository> repository(new Repository(opened));
  if (git_repository_is_bare(opened) != 0) {
    return absl::FailedPreconditionError("this repository is bare; run Platy in a clone of it");
  }
  return repository;
}

Repository::~Repository() { git_repository_free(repository_); }

std::string Repository::common_dir() const { return git_repository_commondir(repository_); }

std::string Repository::work_dir() const { return git_repository_workdir(repository_); }

std::optional<std::string> Repository::CurrentBranch() const {
  Reference head;
  if (git_reference_lookup(head.out(), repository_, "HEAD") != 0) return std::nullopt;
  const char* target = git_reference_symbolic_target(head.get());
  if (target == nullptr) return std::nullopt;
  return std::string(absl::StripPrefix(target, "refs/heads/"));
}

absl::StatusOr<std::string> Repository::LocalTip(const std::string& branch) const {
  git_oid oid;
  const std::string name = branch.empty() ? "HEAD" : "refs/heads/" + branch;
  RETURN_IF_ERROR(Check(git_reference_name_to_id(&oid, repository_, name.c_str()), "find " + name));
  return Hex(&oid);
}

absl::StatusOr<std::string> Repository::Tip(const std::string& branch) const {
  absl::StatusOr<std::string> local = LocalTip(branch);
  const std::optional<std::string> remote = TargetOf(RemoteRef(branch));
  if (!remote || (local.ok() && Contains(*local, *remote))) return local;
  return *remote;
}

std::optional<std::string> Repository::TargetOf(const std::string& ref) const {
  git_oid oid;
  if (git_reference_name_to_id(&oid, repository_, ref.c_str()) != 0) return std::nullopt;
  return Hex(&oid);
}

bool Repository::HasCommit(const std::string& id) const {
  return LookUpCommit(repository_, id).ok();
}

bool Repository::Contains(const std::string& commit, const std::string& ancestor) const {
  // Nearly always the ancestor is a few first parents away, which is also cheap in a shallow clone.
  absl::StatusOr<std::string> step = commit;
  for (int i = 0; i < 64 && step.ok(); ++i, step = FirstParent(*step)) {
    if (*step == ancestor) return true;
  }
  return Git(work_dir()).Do({"merge-base", "--is-ancestor", ancestor, commit}).ok();
}

absl::StatusOr<std::string> Repository::TreeOf(const std::string& commit) const {
  ASSIGN_OR_RETURN(const CommitHandle found, LookUpCommit(repository_, commit));
  return Hex(git_commit_tree_id(found.get()));
}

absl::StatusOr<std::string> Repository::MessageOf(const std::string& commit) const {
  git_oid prefix{};
  CommitHandle found;
  RETURN_IF_ERROR(
      Check(git_oid_fromstrn(&prefix, commit.data(), commit.size()), "read a commit id"));
  RETURN_IF_ERROR(Check(git_commit_lookup_prefix(found.out(), repository_, &prefix, commit.size()),
                        "read commit " + commit));
  return git_commit_message(found.get());
}

absl::StatusOr<std::string> Repository::FirstParent(const std::string& commit) const {
  ASSIGN_OR_RETURN(const CommitHandle found, LookUpCommit(repository_, commit));
  const git_oid* parent = git_commit_parent_id(found.get(), 0);
  if (parent == nullptr) return absl::NotFoundError(commit + " has no parent");
  return Hex(parent);
}

absl::StatusOr<Entry> Repository::EntryAt(const std::string& commit,
                                          const std::string& path) const {
  ASSIGN_OR_RETURN(const Tree tree, LookUpTree(repository_, commit));
  Handle<git_tree_entry, git_tree_entry_free> entry;
  if (git_tree_entry_bypath(entry.out(), tree.get(), path.c_str()) != 0) return Entry{};
  return Entry{git_tree_entry_filemode(entry.get()), Hex(git_tree_entry_id(entry.get()))};
}

absl::StatusOr<std::string> Repository::ReadBlob(const std::string& id) const {
  const git_oid oid = Oid(id);
  Handle<git_blob, git_blob_free> blob;
  RETURN_IF_ERROR(Check(git_blob_lookup(blob.out(), repository_, &oid), "read blob " + id));
  return std::string(static_cast<const char*>(git_blob_rawcontent(blob.get())),
                     git_blob_rawsize(blob.get()));
}

absl::StatusOr<size_t> Repository::BlobSize(const std::string& id) const {
  const git_oid oid = Oid(id);
  Handle<git_odb, git_odb_free> objects;
  size_t size = 0;
  git_object_t type = GIT_OBJECT_ANY;
  RETURN_IF_ERROR(Check(git_repository_odb(objects.out(), repository_), "read blob " + id));
  RETURN_IF_ERROR(Check(git_odb_read_header(&size, &type, objects.get(), &oid), "read blob " + id));
  return size;
}

absl::StatusOr<std::vector<std::string>> Repository::ListFolder(const std::string& commit,
                                                                const std::string& folder) const {
  ASSIGN_OR_RETURN(const Entry entry,
                   folder.empty() ? Entry({kModeFolder, commit}) : EntryAt(commit, folder));
  std::vector<std::string> names;
  if (entry.mode != kModeFolder) return names;
  ASSIGN_OR_RETURN(const Tree tree, LookUpTree(repository_, entry.id));
  for (size_t i = 0; i < git_tree_entrycount(tree.get()); ++i) {
    names.emplace_back(git_tree_entry_name(git_tree_entry_byindex(tree.get(), i)));
  }
  return names;
}

absl::Status Repository::Walk(
    const std::string& tip, const std::string& known,
    const std::function<void(const std::string& id, const char* message)>& visit) const {
  // libgit2's own walk parses each commit twice, and fails at the edge of a shallow clone.
  const absl::flat_hash_set<std::string> edge =
      absl::StrSplit(ReadFile(common_dir() + "shallow").value_or(""), '\n', absl::SkipEmpty());
  struct Pending {
    git_time_t time;
    std::string id;
    bool operator<(const Pending& other) const {
      return std::tie(other.time, id) < std::tie(time, other.id);
    }
  };
  // Newest first. A commit is old if `known` contains it; the walk ends when all pending ones are.
  // Dates that run backwards can cause an old commit to be visited, never a new one to be missed.
  std::map<Pending, CommitHandle> pending;
  absl::flat_hash_set<std::string> seen, old, pending_new;
  const auto reach = [&](const std::string& id, bool is_old) -> absl::Status {
    if (is_old) {
      old.insert(id);
      pending_new.erase(id);
    }
    if (!seen.insert(id).second) return absl::OkStatus();
    ASSIGN_OR_RETURN(CommitHandle commit, LookUpCommit(repository_, id));
    if (!is_old) pending_new.insert(id);
    const git_time_t time = git_commit_time(commit.get());
    pending.emplace(Pending{time, id}, std::move(commit));
    return absl::OkStatus();
  };
  if (!known.empty()) RETURN_IF_ERROR(reach(known, true));
  RETURN_IF_ERROR(reach(tip, false));
  while (!pending_new.empty()) {
    const auto next = pending.extract(pending.begin());
    const std::string& id = next.key().id;
    const git_commit* commit = next.mapped().get();
    if (pending_new.erase(id) != 0) visit(id, git_commit_message(commit));
    if (edge.contains(id)) continue;
    for (unsigned i = 0; i < git_commit_parentcount(commit); ++i) {
      RETURN_IF_ERROR(reach(Hex(git_commit_parent_id(commit, i)), old.contains(id)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Change>> Repository::Diff(const std::string& from,
                                                     const std::string& to) const {
  // git_diff_tree_to_tree reads every subtree; this skips those that are the same on both sides.
  struct Folder {
    std::string prefix, before, after;
  };
  std::vector<Folder> folders = {{"", from, to}};
  std::vector<Change> changes;
  while (!folders.empty()) {
    const Folder folder = std::move(folders.back());
    folders.pop_back();
    std::map<std::string, Change> differing;
    ASSIGN_OR_RETURN(const Tree before,
                     folder.before.empty() ? Tree() : LookUpTree(repository_, folder.before));
    ASSIGN_OR_RETURN(const Tree after,
                     folder.after.empty() ? Tree() : LookUpTree(repository_, folder.after));
    const auto collect = [&](git_tree* tree, git_tree* other, Entry Change::*side) {
      for (size_t i = 0; tree != nullptr && i < git_tree_entrycount(tree); ++i) {
        const git_tree_entry* entry = git_tree_entry_byindex(tree, i);
        const char* name = git_tree_entry_name(entry);
        const git_tree_entry* twin = other ? git_tree_entry_byname(other, name) : nullptr;
        if (twin == nullptr || git_tree_entry_filemode(twin) != git_tree_entry_filemode(entry) ||
            git_oid_equal(git_tree_entry_id(twin), git_tree_entry_id(entry)) == 0) {
          differing[name].*side = {git_tree_entry_filemode(entry), Hex(git_tree_entry_id(entry))};
        }
      }
    };
    collect(before.get(), after.get(), &Change::before);
    collect(after.get(), before.get(), &Change::after);
    for (auto& [name, change] : differing) {
      change.path = folder.prefix + name;
      Folder inner = {change.path + "/"};
      if (change.before.mode == GIT_FILEMODE_TREE)
        inner.before = std::exchange(change.before, {}).id;
      if (change.after.mode == GIT_FILEMODE_TREE) inner.after = std::exchange(change.after, {}).id;
      if (inner.before != inner.after) folders.push_back(std::move(inner));
      if (change.before != change.after) changes.push_back(std::move(change));
    }
  }
  std::sort(changes.begin(), changes.end(),
            [](const Change& a, const Change& b) { return a.path < b.path; });
  return changes;
}

absl::StatusOr<std::string> Repository::WriteBlob(absl::string_view content) {
  git_oid oid;
  RETURN_IF_ERROR(
      Check(git_blob_create_from_buffer(&oid, repository_, content.data(), content.size()),
            "write a blob"));
  return Hex(&oid);
}

absl::StatusOr<std::string> Repository::EditTree(const std::string& tree,
                                                 const std::map<std::string, Entry>& entries) {
  std::string edited = tree;
  // Removals come first, since a file may take the place of a folder.
  for (const git_tree_update_t action : {GIT_TREE_UPDATE_REMOVE, GIT_TREE_UPDATE_UPSERT}) {
    std::vector<git_tree_update> updates;
    for (const auto& [path, entry] : entries) {
      if ((entry.mode == 0) != (action == GIT_TREE_UPDATE_REMOVE)) continue;
      updates.push_back(
          {action, Oid(entry.id), static_cast<git_filemode_t>(entry.mode), path.c_str()});
    }
    if (updates.empty()) continue;
    ASSIGN_OR_RETURN(const Tree before, LookUpTree(repository_, edited));
    git_oid oid;
    RETURN_IF_ERROR(Check(
        git_tree_create_updated(&oid, repository_, before.get(), updates.size(), updates.data()),
        "write a tree"));
    edited = Hex(&oid);
  }
  return edited;
}

absl::StatusOr<std::string> Repository::Commit(const NewCommit& commit) {
  Signature author, committer;
  RETURN_IF_ERROR(Check(
      git_signature_now(author.out(), commit.author.name().c_str(), commit.author.email().c_str()),
      "use the author's identity"));
  RETURN_IF_ERROR(Check(git_signature_now(committer.out(), commit.committer.name().c_str(),
                                          commit.committer.email().c_str()),
                        "use the committer's identity"));
  ASSIGN_OR_RETURN(const Tree tree, LookUpTree(repository_, commit.tree));
  std::vector<CommitHandle> owned;
  std::vector<const git_commit*> parents;
  for (const std::string& id : commit.parents) {
    ASSIGN_OR_RETURN(CommitHandle parent, LookUpCommit(repository_, id));
    parents.push_back(parent.get());
    owned.push_back(std::move(parent));
  }
  git_oid oid;
  RETURN_IF_ERROR(
      Check(git_commit_create(&oid, repository_, nullptr, author.get(), committer.get(), nullptr,
                              commit.message.c_str(), tree.get(), parents.size(), parents.data()),
            "write a commit"));
  return Hex(&oid);
}

absl::Status Repository::SetRef(const std::string& name, const std::string& commit) {
  const git_oid oid = Oid(commit);
  Reference reference;
  return Check(git_reference_create(reference.out(), repository_, name.c_str(), &oid, 1, nullptr),
               "write " + name);
}

absl::Status Repository::RemoveRef(const std::string& name) {
  if (!TargetOf(name)) return absl::OkStatus();
  return Check(git_reference_remove(repository_, name.c_str()), "remove " + name);
}

absl::Status Repository::MoveBranch(const std::string& branch, const std::string& from,
                                    const std::string& to, const std::string& log_message) {
  const git_oid old_oid = Oid(from);
  const git_oid new_oid = Oid(to);
  Reference reference;
  return Check(
      git_reference_create_matching(reference.out(), repository_, ("refs/heads/" + branch).c_str(),
                                    &new_oid, 1, &old_oid, log_message.c_str()),
      "move the branch " + branch);
}

std::string HashBlob(absl::string_view content) {
  // Not by libgit2: starting it parses the system's certificates, which would slow every job.
  const std::string object =
      absl::StrCat("blob ", content.size(), absl::string_view("\0", 1), content);
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  EVP_Digest(object.data(), object.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr,
             EVP_sha1(), nullptr);
  return absl::BytesToHexString(digest);
}

bool IsValidBranchName(const std::string& name) {
  Initialize();
  int valid = 0;
  return git_branch_name_is_valid(&valid, name.c_str()) == 0 && valid != 0;
}

}  // namespace platy::git
