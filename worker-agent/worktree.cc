#include "worker-agent/worktree.h"

#include <unistd.h>

#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/submodules.h"
#include "worker-agent/submodules.h"

namespace platy {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostAgentTips = 64;

std::string ConfigValue(const std::string& text) {
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

std::string IgnorePattern(const std::string& path) {
  return absl::StrCat(
      "/", absl::StrReplaceAll(path, {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}}),
      "\n");
}

std::vector<std::string> Lines(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

absl::StatusOr<std::vector<git::Change>> Diff(const git::Git& git, const std::string& from,
                                              const std::string& to) {
  ASSIGN_OR_RETURN(const auto parts,
                   git.List({"diff-tree", "-r", "-z", "--ignore-submodules=none", from, to}));
  const auto mode = [](const std::string& octal) {
    return static_cast<uint32_t>(std::stoul(octal, nullptr, 8));
  };
  std::vector<git::Change> changes;
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    // ":<old mode> <new mode> <old id> <new id> <letter>", then the path.
    const std::vector<std::string> fields = absl::StrSplit(parts[i].substr(1), ' ');
    changes.push_back(
        {parts[i + 1], {mode(fields.at(0)), fields.at(2)}, {mode(fields.at(1)), fields.at(3)}});
  }
  return changes;
}

// In the index.
absl::Status Undo(const git::Git& git, const std::vector<git::Change>& changes) {
  std::string entries;
  for (const git::Change& change : changes) {
    absl::StrAppendFormat(&entries, "%o %s\t%s%c", change.before.mode, change.before.id,
                          change.path, '\0');
  }
  return git.Do({"update-index", "-z", "--index-info"}, entries);
}

// Those that are new, and are no submodules.
absl::StatusOr<std::vector<std::string>> EmbeddedRepositories(const git::Git& git,
                                                              const std::string& from,
                                                              const std::string& to) {
  ASSIGN_OR_RETURN(const std::vector<git::Change> changes, Diff(git, from, to));
  return git::EmbeddedRepositories(changes);
}

}  // namespace

Worktree::Worktree(const Mirror& mirror, std::string slot_dir)
    : mirror_(mirror),
      slot_dir_(std::move(slot_dir)),
      dir_(slot_dir_ + "/work"),
      index_(slot_dir_ + "/index"),
      own_git_(dir_),
      agent_git_(dir_) {
  SetUpGit({});
  unlink((index_ + ".lock").c_str());
}

void Worktree::SetUpGit(const std::vector<std::string>& wrapper) {
  const git::Git git = git::Git(dir_).Under(wrapper);
  own_git_ = mirror_.CheckoutAt(git, dir_, index_);
  agent_git_ = git.With("GIT_CEILING_DIRECTORIES", slot_dir_);
}

void Worktree::Confine(Sandbox sandbox) {
  sandbox.readable.push_back(mirror_.dir());
  sandbox.writable = {slot_dir_, mirror_.dir() + "/objects"};
  sandbox.AllowFolder(mirror_.large_files_dir(), {});
  SetUpGit(sandbox.Wrapper(dir_, CurrentEnvironment()));
}

absl::Status Worktree::Reset(const v1::Job& job, v1::JobKind kind, const rpc::Client& client) {
  SetUpGit({});
  if (!CheckOut(job, kind).ok()) {
    RETURN_IF_ERROR(RemoveTree(dir_));
    RETURN_IF_ERROR(RemoveTree(index_));
    RETURN_IF_ERROR(CheckOut(job, kind));
  }
  RETURN_IF_ERROR(mirror_.FillLargeFiles(client, own_git_, dir_));
  RETURN_IF_ERROR(CreateRepository(job));
  RETURN_IF_ERROR(CheckOutSubmodules(client, mirror_, dir_));
  for (const v1::CopiedFile& file : job.files()) {
    if (IsBehindLink(dir_, file.path())) {
      return absl::InvalidArgumentError("run.copy names " + file.path() +
                                        ", which is behind a link");
    }
    const std::string path = dir_ + "/" + file.path();
    RETURN_IF_ERROR(RemoveTree(path));
    RETURN_IF_ERROR(WriteFile(path, file.content(), file.executable() ? 0700 : 0600));
  }
  return absl::OkStatus();
}

absl::Status Worktree::CheckOut(const v1::Job& job, v1::JobKind kind) {
  RETURN_IF_ERROR(MakeDirs(dir_));
  RETURN_IF_ERROR(RemoveSubmodules());
  RETURN_IF_ERROR(RemoveTree(dir_ + "/.git"));
  const bool was_empty = ListDir(dir_).empty();
  RETURN_IF_ERROR(own_git_.Do({"read-tree", "--reset", "-u", job.start()}));
  if (was_empty) return absl::OkStatus();
  const bool stays_warm = kind == v1::JOB_KIND_ATTEMPT && job.settings().reuse_worktrees();
  return own_git_.Do({"clean", stays_warm ? "-ffdq" : "-ffdqx"});
}

absl::Status Worktree::CreateRepository(const v1::Job& job) {
  const std::string& branch = job.settings().branch();
  std::string excludes;
  for (const v1::CopiedFile& file : job.files()) excludes += IgnorePattern(file.path());
  RETURN_IF_ERROR(mirror_.Lend(dir_, {{"HEAD", "ref: refs/heads/" + branch + "\n"},
                                      {"refs/heads/" + branch, job.head() + "\n"},
                                      {"info/exclude", excludes}}));
  RETURN_IF_ERROR(mirror_.ConfigureBorrower(
      dir_, absl::StrCat("[user]\n\tname = ", ConfigValue(job.author().name()),
                         "\n\temail = ", ConfigValue(job.author().email()), "\n")));
  // git replaces an index rather than writing into it, so a second name is as good as a copy.
  const std::string index = dir_ + "/.git/index";
  return link(index_.c_str(), index.c_str()) == 0 ? absl::OkStatus() : FileError("create", index);
}

absl::Status Worktree::RemoveSubmodules() {
  if (!Exists(dir_ + "/.gitmodules")) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<git::Gitlink> links, git::GitlinksIn(own_git_));
  for (const git::Gitlink& link : links) {
    if (!IsBehindLink(dir_, link.path)) RETURN_IF_ERROR(RemoveTree(dir_ + "/" + link.path));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Worktree::WriteTree(const v1::SlotJournal& journal) {
  if (journal.start() != journal.base()) {
    // Git would not look into the folder that an earlier attempt's repository has left.
    ASSIGN_OR_RETURN(auto emptied, EmbeddedRepositories(own_git_, journal.base(), journal.start()));
    std::erase_if(emptied,
                  [&](const std::string& path) { return Exists(dir_ + "/" + path + "/.git"); });
    RETURN_IF_ERROR(Untrack(emptied));
  }
  // It began as a second name for ours, and git replaces an index rather than writing into it.
  std::error_code missing;
  const bool agent_has_staged = fs::hard_link_count(dir_ + "/.git/index", missing) == 1;
  RETURN_IF_ERROR(own_git_.Do({"add", "--all"}));
  if (agent_has_staged) RETURN_IF_ERROR(FollowAgentsIndex());
  RETURN_IF_ERROR(Untrack({journal.copied().begin(), journal.copied().end()}));
  if (!journal.setup_tree().empty()) RETURN_IF_ERROR(UndoSetup(journal));
  ASSIGN_OR_RETURN(const std::string tree, own_git_.Run({"write-tree"}));
  return WithoutCopies(journal, tree);
}

absl::Status Worktree::Untrack(const std::vector<std::string>& paths) {
  if (paths.empty()) return absl::OkStatus();
  return own_git_.Do({"update-index", "--force-remove", "-z", "--stdin"}, git::NulSeparated(paths));
}

// Of ignored files, those belong in the commit that the agent has added by force or left tracked.
absl::Status Worktree::FollowAgentsIndex() {
  const std::vector<std::string> list = {"ls-files", "-z", "--cached", "--ignored",
                                         "--exclude-standard"};
  const absl::StatusOr<std::vector<std::string>> wanted = agent_git_.List(list);
  if (!wanted.ok()) return absl::OkStatus();
  if (!wanted->empty()) {
    RETURN_IF_ERROR(own_git_.Do({"update-index", "--add", "--remove", "-z", "--stdin"},
                                git::NulSeparated(*wanted)));
  }
  // A repository that it has made anew never knew them.
  if (!Exists(dir_ + "/.git/objects/info/alternates")) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::vector<std::string> dropped, own_git_.List(list));
  const std::set<std::string> kept(wanted->begin(), wanted->end());
  std::erase_if(dropped, [&](const std::string& path) { return kept.count(path) != 0; });
  return Untrack(dropped);
}

absl::StatusOr<std::string> Worktree::WithoutCopies(const v1::SlotJournal& journal,
                                                    const std::string& tree) {
  if (journal.copied_blobs().empty() || journal.base().empty()) return tree;
  const std::set<std::string> blobs(journal.copied_blobs().begin(), journal.copied_blobs().end());
  ASSIGN_OR_RETURN(std::vector<git::Change> copies, Diff(own_git_, journal.base(), tree));
  std::erase_if(copies,
                [&](const git::Change& change) { return blobs.count(change.after.id) == 0; });
  if (copies.empty()) return tree;
  // What the branch has already, as in an .env.example, is no secret.
  ASSIGN_OR_RETURN(const std::string known, own_git_.Run({"ls-tree", "-r", journal.base()}));
  std::erase_if(
      copies, [&](const git::Change& change) { return absl::StrContains(known, change.after.id); });
  RETURN_IF_ERROR(Undo(own_git_, copies));
  return own_git_.Run({"write-tree"});
}

absl::Status Worktree::UndoSetup(const v1::SlotJournal& journal) {
  ASSIGN_OR_RETURN(std::vector<git::Change> by_setup,
                   Diff(own_git_, journal.start(), journal.setup_tree()));
  if (by_setup.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto edited, own_git_.List({"diff-index", "--cached", "-z", "--name-only",
                                                     journal.setup_tree()}));
  const std::set<std::string> by_agent(edited.begin(), edited.end());
  std::erase_if(by_setup,
                [&](const git::Change& change) { return by_agent.count(change.path) != 0; });
  return Undo(own_git_, by_setup);
}

absl::StatusOr<std::optional<v1::Work>> Worktree::Snapshot(const v1::SlotJournal& journal) {
  RETURN_IF_ERROR(git::RefuseWorkInSubmodules(agent_git_, dir_));
  ASSIGN_OR_RETURN(const std::string tree, WriteTree(journal));
  ASSIGN_OR_RETURN(const auto embedded, EmbeddedRepositories(own_git_, journal.base(), tree));
  for (const std::string& path : embedded) {
    RETURN_IF_ERROR(MoveAside(dir_ + "/" + path, kept_dir(), journal.result().task_id()).status());
    RETURN_IF_ERROR(MakeDirs(dir_ + "/" + path));
  }
  return Commit(journal, tree);
}

absl::StatusOr<std::optional<v1::Work>> Worktree::Commit(const v1::SlotJournal& journal,
                                                         const std::string& tree) {
  ASSIGN_OR_RETURN(const std::vector<std::string> tips, KeepAgentCommits(journal));
  ASSIGN_OR_RETURN(const std::string base_tree,
                   own_git_.Run({"rev-parse", journal.base() + "^{tree}"}));
  if (tree == base_tree && tips.empty()) return std::nullopt;

  std::vector<std::string> arguments = {"commit-tree",
                                        "--no-gpg-sign",
                                        tree,
                                        "-p",
                                        journal.base(),
                                        "-m",
                                        "Snapshot of " + journal.result().task_id()};
  for (const std::string& tip : tips) arguments.insert(arguments.end(), {"-p", tip});
  const v1::Identity platy = git::PlatyIdentity();
  v1::Work work;
  work.set_base(journal.base());
  ASSIGN_OR_RETURN(*work.mutable_commit(), own_git_.As(platy, platy).Run(arguments));
  return work;
}

absl::StatusOr<std::optional<v1::Work>> Worktree::SnapshotMeanwhile(const v1::SlotJournal& journal,
                                                                    std::string& tree) const {
  // With the real index, a file that the agent has yet to ignore would stay in the work.
  const std::string index = index_ + ".meanwhile";
  for (const std::string& stale : {index, index + ".lock"}) unlink(stale.c_str());
  if (link(index_.c_str(), index.c_str()) != 0) return FileError("create", index);
  Worktree aside = *this;
  aside.own_git_ = own_git_.With("GIT_INDEX_FILE", index);
  RETURN_IF_ERROR(git::RefuseWorkInSubmodules(agent_git_, dir_));
  ASSIGN_OR_RETURN(const std::string now, aside.WriteTree(journal));
  if (std::exchange(tree, now) == now) return std::nullopt;
  return aside.Commit(journal, now);
}

bool Worktree::Leaks(const v1::SlotJournal& journal, const std::string& commit) const {
  if (journal.copied().empty()) return false;
  std::vector<std::string> by_name = {"rev-list",           "-1", "--full-history", commit,
                                      "^" + journal.base(), "--"};
  by_name.insert(by_name.end(), journal.copied().begin(), journal.copied().end());
  const auto objects = agent_git_.Run({"rev-list", "--objects", commit, "^" + journal.base()});
  return !agent_git_.Run(by_name).value_or("?").empty() || !objects.ok() ||
         std::any_of(journal.copied_blobs().begin(), journal.copied_blobs().end(),
                     [&](const std::string& blob) { return absl::StrContains(*objects, blob); });
}

absl::StatusOr<std::vector<std::string>> Worktree::KeepAgentCommits(
    const v1::SlotJournal& journal) {
  std::vector<std::string> tips;
  if (ListDir(dir_ + "/.git/objects").size() <= 1) return tips;
  // If the agent has broken its repository, its files are still worth keeping.
  const auto listed = agent_git_.Run(
      {"rev-list", "--topo-order", "--parents", "--all", "--reflog", "--not", journal.base()});
  std::set<std::string> parents;
  for (const std::string& line : Lines(listed.value_or(""))) {
    const std::vector<std::string> ids = absl::StrSplit(line, ' ');
    parents.insert(ids.begin() + 1, ids.end());
    if (parents.count(ids[0]) != 0 || tips.size() == kMostAgentTips) continue;
    if (!Leaks(journal, ids[0])) tips.push_back(ids[0]);
  }
  for (const std::string& name : ListDir(dir_ + "/.git/objects")) {
    if (tips.empty() || name == "info") continue;
    const std::string to = mirror_.dir() + "/objects/" + name + "/";
    const std::string from = dir_ + "/.git/objects/" + name + "/";
    RETURN_IF_ERROR(MakeDirs(to));
    for (const std::string& file : ListDir(from)) {
      if (link((from + file).c_str(), (to + file).c_str()) != 0 && errno != EEXIST) {
        return FileError("keep", from + file);
      }
    }
  }
  return tips;
}

void Worktree::RemoveCopiedFiles(const v1::SlotJournal& journal) {
  for (const std::string& path : journal.copied()) {
    if (!IsBehindLink(dir_, path)) unlink((dir_ + "/" + path).c_str());
  }
}

absl::StatusOr<std::string> Worktree::SetAside(const std::string& name) {
  return MoveAside(dir_, kept_dir(), name);
}

}  // namespace platy
