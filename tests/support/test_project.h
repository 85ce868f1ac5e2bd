// A real git repository in a temporary folder, and the real binary to run on it.
#ifndef PLATY_TESTS_SUPPORT_TEST_PROJECT_H_
#define PLATY_TESTS_SUPPORT_TEST_PROJECT_H_

#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/process/subprocess.h"
#include "mcp-bridge/json.h"
#include "tests/support/checks.h"

namespace platy {

using mcp::Json;

// The built `platy`, and the top of its source.
extern const std::string kBinary;
extern const std::string kSourceDir;

// A scripted agent that makes a file named for its task's item.
inline const std::string kWriteOwnFile = "echo $PLATY_ITEM_ID > $PLATY_ITEM_ID.txt";

// Shell that says that it has got here, and waits for the test to let it go on.
std::string PauseAt(const std::string& name);

// The text of a valid item. `extra` is more front matter.
std::string ItemText(const std::string& id, const std::string& extra = "");

// The text with each `from` replaced.
std::string Edit(const std::string& text, const char* from, const std::string& to);

// A step for the scripted model of a real agent CLI: once it is told `when`, it runs the command.
Json Shell(const std::string& when, const std::string& command);

// A process that a test started.
class Running {
 public:
  Running(pid_t pid, std::string output_stem) : pid_(pid), stem_(std::move(output_stem)) {}

  pid_t pid() const { return pid_; }
  std::string err() const;
  Output Wait() const;

 private:
  pid_t pid_;
  std::string stem_;
};

// Everything runs with a private HOME and nothing else of the caller's environment but PATH.
// $SCRATCH is a folder for notes between the test and its agents.
class TestProject {
 public:
  // On the branch main, with one commit.
  explicit TestProject(const std::string& folder = "project");
  // Kills what was started from here.
  ~TestProject();

  const std::string& root() const { return root_; }
  const std::string& scratch() const { return scratch_; }
  Environment& env() { return env_; }

  void Write(const std::string& path, const std::string& text) const;
  // "" if there is no such file.
  std::string Read(const std::string& path) const;
  void AddItem(const std::string& id, const std::string& extra = "") const;
  // T-001 and onwards.
  void AddItems(int count) const;
  // Writes platy.yaml with a shell script as the agent and these further keys of `run`, and
  // commits.
  void Configure(const std::string& agent = kWriteOwnFile, const Json& run = Json::object()) const;

  // Must succeed. Returns the output less its last newline.
  std::string Sh(const std::string& script) const;
  Output Try(std::vector<std::string> argv, std::string input = "") const;
  Output Platy(std::vector<std::string> arguments, std::string input = "") const;
  // Runs a command with --json, and expects the exit status.
  Json Ask(std::vector<std::string> arguments, int exit_status = 0) const;
  Json Tool(const std::string& name, const Json& arguments = Json::object()) const;
  Running Start(std::vector<std::string> arguments) const;

  // The items that main's trailers close, oldest first, with repeats.
  std::vector<std::string> Closed() const;

  void AwaitPause(const std::string& name) const;
  void Resume(const std::string& name) const;
  std::string Note(const std::string& name) const;

  // The live processes that were started from here; only those whose command line has `word`.
  std::vector<pid_t> Processes(const std::string& word = "") const;
  // Sends the signal to the one process that has `word` as an argument.
  void Signal(const std::string& word, int signal) const;
  void KillEverything() const;

 private:
  std::string base_, root_, scratch_;
  Environment env_;
};

// The `item_id` of each entry.
std::vector<std::string> IdsOf(const Json& entries);

// The reason of the first entry.
std::string FirstReason(const Json& entries);

}  // namespace platy

#endif  // PLATY_TESTS_SUPPORT_TEST_PROJECT_H_
