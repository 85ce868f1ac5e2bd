#include "worker-agent/worktree.h"

#include <unistd.h>

#include <filesystem>
#include <set>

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

// A checked-out link must not lead a copied file, or its removal, out of the worktree.
bool IsBehindLink(const std::string& dir, const std::string& path) {
  for (std::string above = DirName(path); above != "."; above = DirName(above)) {
    if (std::error_code error; fs::is_symlink(dir + "/" + above, error)) return true;
  }
  return false;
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

absl::Status Worktree::Reset(const v1::Job& job, const rpc::Client& client) {
  SetUpGit({});
  if (!CheckOut(job).ok()) {
    RETURN_IF_ERROR(RemoveTree(dir_));
    RETURN_IF_ERROR(RemoveTree(index_));
    RETURN_IF_ERROR(CheckOut(job));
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

absl::Status Worktree::CheckOut(const v1::Job& job) {
  RETURN_IF_ERROR(MakeDirs(dir_));
  RETURN_IF_ERROR(RemoveSubmodules());
  RETURN_IF_ERROR(RemoveTree(dir_ + "/.git"));
  const bool was_empty = ListDir(dir_).empty();
  RETURN_IF_ERROR(own_git_.Do({"read-tree", "--reset", "-u", job.start()}));
  if (was_empty) return absl::OkStatus();
  return own_git_.Do({"clean", job.settings().reuse_worktrees() ? "-ffdq" : "-ffdqx"});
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
  RETURN_IF_ERROR(own_git_.Do({"add", "--all"}));
  if (AgentWroteObjects()) {
    // An ignored file that the agent added by force is meant to be in the commit.
    const auto forced =
        agent_git_.List({"ls-files", "-z", "--cached", "--ignored", "--exclude-standard"});
    if (forced.ok() && !forced->empty()) {
      RETURN_IF_ERROR(own_git_.Do({"update-index", "--add", "--remove", "-z", "--stdin"},
                                  git::NulSeparated(*forced)));
    }
  }
  if (!journal.copied().empty()) {
    RETURN_IF_ERROR(
        own_git_.Do({"update-index", "--force-remove", "-z", "--stdin"},
                    git::NulSeparated({journal.copied().begin(), journal.copied().end()})));
  }
  if (!journal.setup_tree().empty()) RETURN_IF_ERROR(UndoSetup(journal));
  return own_git_.Run({"write-tree"});
}

absl::Status Worktree::UndoSetup(const v1::SlotJournal& journal) {
  ASSIGN_OR_RETURN(const auto by_setup,
                   own_git_.List({"diff-tree", "-r", "-z", journal.start(), journal.setup_tree()}));
  if (by_setup.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto edited, own_git_.List({"diff-index", "--cached", "-z", "--name-only",
                                                     journal.setup_tree()}));
  const std::set<std::string> by_agent(edited.begin(), edited.end());
  std::vector<std::string> entries;
  for (size_t i = 0; i + 1 < by_setup.size(); i += 2) {
    // ":<old mode> <new mode> <old id> <new id> <letter>", then the path.
    const std::vector<std::string> fields = absl::StrSplit(by_setup[i].substr(1), ' ');
    if (by_agent.count(by_setup[i + 1]) != 0) continue;
    entries.push_back(absl::StrCat(fields.at(0), " ", fields.at(2), "\t", by_setup[i + 1]));
  }
  return own_git_.Do({"update-index", "-z", "--index-info"}, git::NulSeparated(entries));
}

absl::StatusOr<std::optional<v1::Work>> Worktree::Snapshot(const v1::SlotJournal& journal) {
  RETURN_IF_ERROR(git::RefuseWorkInSubmodules(agent_git_, dir_));
  ASSIGN_OR_RETURN(const std::string tree, WriteTree(journal));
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
  ASSIGN_OR_RETURN(const std::optional<v1::Work> work, aside.Snapshot(journal));
  if (!work) return work;
  ASSIGN_OR_RETURN(const std::string now, own_git_.Run({"rev-parse", work->commit() + "^{tree}"}));
  return std::exchange(tree, now) == now ? std::nullopt : work;
}

bool Worktree::AgentWroteObjects() const { return ListDir(dir_ + "/.git/objects").size() > 1; }

absl::StatusOr<std::vector<std::string>> Worktree::KeepAgentCommits(
    const v1::SlotJournal& journal) {
  std::vector<std::string> tips;
  if (!AgentWroteObjects()) return tips;
  // If the agent has broken its repository, its files are still worth keeping.
  const auto listed = agent_git_.Run(
      {"rev-list", "--topo-order", "--parents", "--all", "--reflog", "--not", journal.base()});
  std::set<std::string> parents;
  for (const std::string& line : Lines(listed.value_or(""))) {
    const std::vector<std::string> ids = absl::StrSplit(line, ' ');
    parents.insert(ids.begin() + 1, ids.end());
    if (parents.count(ids[0]) != 0 || tips.size() == kMostAgentTips) continue;
    std::vector<std::string> leak = {"rev-list",           "-1", "--full-history", ids[0],
                                     "^" + journal.base(), "--"};
    leak.insert(leak.end(), journal.copied().begin(), journal.copied().end());
    if (journal.copied().empty() || agent_git_.Run(leak).value_or("?").empty())
      tips.push_back(ids[0]);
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
  return MoveAside(dir_, DirName(slot_dir_) + "/kept", name);
}

}  // namespace platy
