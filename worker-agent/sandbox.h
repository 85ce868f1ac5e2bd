// run.sandbox: confines a job's commands with bubblewrap, or else with Landlock.
#ifndef PLATY_WORKER_AGENT_SANDBOX_H_
#define PLATY_WORKER_AGENT_SANDBOX_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/process/subprocess.h"
#include "platy/v1/project.pb.h"

namespace platy {

// Inside, the machine's files can be read but not written, /tmp is the job's own, and no other
// process is seen. The network is left as it is. Of two paths, the longer decides.
struct Sandbox {
  // These look empty.
  std::vector<std::string> hidden;
  std::vector<std::string> readable;
  std::vector<std::string> writable;
  // What lies inside a writable folder and must stay as it is.
  std::vector<std::string> frozen;
  // Becomes /tmp.
  std::string temp;

  // Before any other use: takes this program to work, without trying it.
  static void Trust(const std::string& bubblewrap);
  // Whether this machine can confine anything.
  static absl::Status Check();

  // Opens the tools' caches and hides credentials, then grants what the settings ask for.
  void FitToUser(const v1::RunSettings& settings, const Environment& env);
  // Makes `path` writable, and creates it if it is missing. It may start with `~/`.
  void AllowFolder(const std::string& path, const Environment& env);
  // Shows the agent's program. Makes its own state writable, but not the settings through which it
  // could have a later session run something outside.
  void AllowAgent(const v1::Agent& agent, const Environment& env);

  // What goes before a command that is to run in `dir`.
  std::vector<std::string> Wrapper(const std::string& dir, const Environment& env) const;

  // If a failed command's output complains of a path that the sandbox withholds: which, and the key
  // that grants it. Otherwise "".
  std::string Explain(absl::string_view output, const Environment& env) const;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_SANDBOX_H_
