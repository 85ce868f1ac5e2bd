// What Platy needs to know of a kind of coding agent. A program that speaks the Agent Client
// Protocol needs no new kind; see acp_programs.h. For any other, implement Agent and extend
// NewAgent, the AgentKind enum and the table in common/base/agent_kinds.cc.
#ifndef PLATY_WORKER_AGENT_AGENTS_AGENT_H_
#define PLATY_WORKER_AGENT_AGENTS_AGENT_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/json.h"
#include "common/process/subprocess.h"
#include "platy/v1/worker.pb.h"

namespace platy {

struct AgentSetup {
  v1::Agent settings;
  v1::ToolLimits limits;
  // What it may spend, or 0.
  double dollars = 0;
  std::string worktree;
  // An empty folder for this one run.
  std::string scratch;
  Environment env;
  // Platy's sandbox is around it.
  bool confined = false;
  // The command of the MCP server `platy`, if it is to have one.
  std::vector<std::string> mcp_server;
  // Runs a short command where the agent runs, with more variables, and returns its stdout.
  std::function<absl::StatusOr<std::string>(const std::vector<std::string>&, const Environment&)>
      run;
  // After so long without output, it is taken to have stalled.
  absl::Duration longest_silence = absl::Minutes(10);
};

struct Launch {
  std::vector<std::string> argv;
  Environment more_env;
  // Its stdin stays open for AgentProgress::input. Otherwise the prompt is all that it reads.
  bool listens = false;
};

// What has come of a run so far. Whoever runs the agent empties `log` and `input`.
struct AgentProgress {
  // Whole lines, for the log and for its stdin.
  std::string log;
  std::string input;
  // What it waits to be allowed.
  std::vector<v1::ToolRequest> requests;
  // Of this run alone. The cost is 0 unless the CLI has reported it.
  v1::Usage usage;
  std::string answer;
  // The model has been at work, even if `usage` is empty.
  bool began = false;
  // Its verdict is in: `failure`, or success if that has no kind.
  bool concluded = false;
  v1::Failure failure;
};

// One run of an agent CLI. It does no waiting: events come in, and progress goes out.
class Agent {
 public:
  explicit Agent(AgentSetup setup) : setup_(std::move(setup)) {}
  virtual ~Agent() = default;

  // `earlier`, unless it is empty, is the conversation to go on with.
  virtual absl::StatusOr<Launch> Start(const std::string& prompt,
                                       const v1::Conversation& earlier) = 0;

  // Whether stdout holds events, one a line. If not, it is logged and the exit status decides.
  virtual bool speaks_events() const { return true; }
  void OnLine(absl::string_view line);
  // To be called several times a second.
  void Tick(absl::Time now);
  // For a CLI that has no closing event.
  virtual void OnExit(int /*exit_status*/) {}

  // Returns whether it took the guidance. It then does not succeed before the model has had it.
  bool Say(const std::string& text);
  void Answer(const v1::ToolAnswer& answer);
  // Asks it to end its turn in good order. Returns whether that is worth waiting for.
  virtual bool Interrupt() { return false; }

  // Once the process has ended. Without a transcript if there is nothing to go on with.
  virtual absl::StatusOr<v1::Conversation> SaveConversation() { return v1::Conversation(); }

  AgentProgress& progress() { return progress_; }

 protected:
  virtual void OnEvent(const JsonValue& event) = 0;
  // Returns whether it could be sent now.
  virtual bool SendGuidance(const std::string& /*text*/) { return false; }
  virtual void SendAnswer(const v1::ToolAnswer& /*answer*/) {}
  virtual void OnAlarm() {}

  // There is one alarm. It goes off before the silence would count as a stall.
  void SetAlarm(absl::Duration delay);
  void ClearAlarm() { alarm_ = absl::InfiniteFuture(); }

  const AgentSetup& setup() const { return setup_; }
  // The configured command, then these.
  std::vector<std::string> CommandWith(const std::vector<std::string>& arguments) const;
  // The variable if it is set, else this folder under the home.
  std::string HomeFolder(const char* variable, const char* usual) const;

  void Send(absl::string_view line);
  void Log(absl::string_view text);
  void LogCall(absl::string_view tool, absl::string_view subject);
  void LogOutput(absl::string_view output);
  // Waits for a person, or refuses at once if the settings say never to ask.
  void Ask(const std::string& id, const std::string& tool, const std::string& detail);
  void Withdraw(const std::string& id);
  void AddTokens(int64_t input, int64_t cached_input, int64_t output);

  // The guidance that the model has yet to get. `message` is one that it has got.
  const std::vector<std::string>& unread() const { return unread_; }
  void NoteRead(absl::string_view message);

  // The first verdict stands, unless the adapter takes a success back.
  void Succeed();
  void Fail(v1::FailureKind kind, absl::string_view message);
  // Tells a bad key and a rate limit from other failures. Where `http_status` or `retry_after` is
  // zero, it is looked for in the message.
  void FailRequest(int64_t http_status, absl::string_view message, absl::Duration retry_after = {});
  // Fails if `version` is one, and is below `least`.
  void RequireVersion(absl::string_view version, absl::string_view least);

 private:
  void Conclude(v1::FailureKind kind, std::string summary);

  const AgentSetup setup_;
  AgentProgress progress_;
  std::vector<std::string> unread_;
  absl::Time alarm_ = absl::InfiniteFuture();
};

// Null for a kind that this build does not know.
std::unique_ptr<Agent> NewAgent(AgentSetup setup);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_AGENT_H_
