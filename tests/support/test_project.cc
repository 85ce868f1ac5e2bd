#include "tests/support/test_project.h"

#include <fcntl.h>

#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "common/process/linux.h"

namespace platy {

std::string PauseAt(const std::string& name) {
  return absl::StrFormat(
      R"(touch "$SCRATCH/%s.here"; until [ -e "$SCRATCH/%s.go" ]; do sleep 0.02; done)", name,
      name);
}

std::string ItemText(const std::string& id, const std::string& extra) {
  return absl::StrCat(
      "---\nid: ", id, "\ntitle: Do ", id, "\n",
      absl::StrContains(extra, "priority:") ? "" : "priority: P1\n",
      "type: feature\narea: core\nepic: general\n", extra, extra.empty() ? "" : "\n",
      "---\n\n## Goal\n\nThe goal of ", id,
      ".\n\n## Implementation Contract\n\nBe brief.\n\n## Acceptance\n\n- It is done.\n");
}

std::string Edit(const std::string& text, const char* from, const std::string& to) {
  return absl::StrReplaceAll(text, {{from, to}});
}

Json Shell(const std::string& when, const std::string& command) {
  return {{"when", when}, {"shell", command}};
}

std::string Running::err() const { return ReadFile(stem_ + ".err").value_or(""); }

Output Running::Wait() const {
  const int exit_status = WaitForExit(pid_);
  return {exit_status, Must(ReadFile(stem_ + ".out")), err()};
}

TestProject::TestProject(const std::string& folder) {
  std::signal(SIGPIPE, SIG_IGN);
  // Not the test runner's own folder, which under Bazel is inside a checkout and closed to
  // PostgreSQL.
  base_ = Must(RealPath(Or(GetEnv("TMPDIR"), "/tmp"))) + "/platy-test-" + RandomId();
  root_ = base_ + "/" + folder;
  scratch_ = base_ + "/scratch";
  env_ = {{"PATH", GetEnv("PATH")},
          {"HOME", base_ + "/home"},
          {"SCRATCH", scratch_},
          {"GIT_CONFIG_NOSYSTEM", "1"}};
  Must(MakeDirs(scratch_));
  Must(WriteFile(base_ + "/home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n"));
  Write("README.md", "one\n");
  Sh("git init -q -b main && git add -A && git commit -qm Start");
}

TestProject::~TestProject() {
  KillEverything();
  if (testing::Test::HasFailure()) std::cerr << Read(".platy/platy.log");
  RemoveTree(base_).IgnoreError();
}

void TestProject::Write(const std::string& path, const std::string& text) const {
  Must(WriteFile(root_ + "/" + path, text));
}

std::string TestProject::Read(const std::string& path) const {
  return ReadFile(root_ + "/" + path).value_or("");
}

void TestProject::AddItem(const std::string& id, const std::string& extra) const {
  Write("backlog/items/" + id + ".md", ItemText(id, extra));
}

void TestProject::AddItems(int count) const {
  for (int number = 1; number <= count; ++number) AddItem(absl::StrFormat("T-%03d", number));
}

void TestProject::Configure(const std::string& agent, const Json& run) const {
  Json config;
  config["backlog"]["id_prefix"] = "T";
  config["run"]["agent"] = "scripted";
  config["run"]["agents"]["scripted"]["command"] = {"sh", "-ec", agent};
  config["run"]["verify"] = "true";
  config["run"]["sandbox_writable"] = scratch_;
  config["run"].update(run);
  Write("platy.yaml", mcp::Dump(config, 1));
  Sh("git add -A && git commit -qm Configure");
}

std::string TestProject::Sh(const std::string& script) const {
  const Output output = Try({"sh", "-ec", script});
  if (output.exit_status != 0) throw std::runtime_error(script + ": " + output.out + output.err);
  return std::string(absl::StripSuffix(output.out, "\n"));
}

Output TestProject::Try(std::vector<std::string> argv, std::string input) const {
  return Must(RunCommand({std::move(argv), root_, env_}, {.input = std::move(input)}));
}

Output TestProject::Platy(std::vector<std::string> arguments, std::string input) const {
  arguments.insert(arguments.begin(), kBinary);
  return Try(std::move(arguments), std::move(input));
}

Json TestProject::Ask(std::vector<std::string> arguments, int exit_status) const {
  arguments.emplace_back("--json");
  const Output output = Platy(std::move(arguments));
  EXPECT_EQ(output.exit_status, exit_status) << output.out << output.err;
  return Must(mcp::ParseJson(output.out));
}

Json TestProject::Tool(const std::string& name, const Json& arguments) const {
  return Must(mcp::ParseJson(Platy({"tool", name, mcp::Dump(arguments)}).out));
}

Running TestProject::Start(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), kBinary);
  const std::string stem = base_ + "/" + RandomId();
  const Fd out = Must(OpenFile(stem + ".out", O_WRONLY | O_CREAT));
  const Fd err = Must(OpenFile(stem + ".err", O_WRONLY | O_CREAT));
  return {Must(Spawn({std::move(arguments), root_, env_}, {-1, out.get(), err.get()})), stem};
}

std::vector<std::string> TestProject::Closed() const {
  return absl::StrSplit(
      Sh("git log --reverse --topo-order --format=%B main | sed -n 's/^Platypus-Closes: //p'"),
      '\n', absl::SkipEmpty());
}

void TestProject::AwaitPause(const std::string& name) const {
  WaitUntil("the pause " + name, [&] { return Exists(scratch_ + "/" + name + ".here"); });
}

void TestProject::Resume(const std::string& name) const {
  Must(WriteFile(scratch_ + "/" + name + ".go", ""));
}

std::string TestProject::Note(const std::string& name) const {
  return ReadFile(scratch_ + "/" + name).value_or("");
}

std::vector<pid_t> TestProject::Processes(const std::string& word) const {
  const auto holds = [](pid_t pid, const char* file, const std::string& entry) {
    const std::vector<std::string> entries =
        absl::StrSplit(ReadFile(absl::StrCat("/proc/", pid, "/", file)).value_or(""), '\0');
    return std::count(entries.begin(), entries.end(), entry) > 0;
  };
  std::vector<pid_t> pids;
  for (const std::string& name : ListDir("/proc")) {
    pid_t pid = 0;
    if (absl::SimpleAtoi(name, &pid) && holds(pid, "environ", "SCRATCH=" + scratch_) &&
        holds(pid, "cmdline", word)) {
      pids.push_back(pid);
    }
  }
  return pids;
}

void TestProject::Signal(const std::string& word, int signal) const {
  std::vector<pid_t> pids;
  // Between a fork and its exec, a child looks like its parent.
  WaitUntil("there is one " + word, [&] { return (pids = Processes(word)).size() == 1; });
  kill(pids[0], signal);
}

void TestProject::KillEverything() const { KillMarked("SCRATCH=" + scratch_); }

std::vector<std::string> IdsOf(const Json& entries) {
  std::vector<std::string> ids;
  for (const Json& entry : entries) ids.push_back(entry.at("item_id"));
  return ids;
}

std::string FirstReason(const Json& entries) { return entries.at(0).at("reason"); }

}  // namespace platy
