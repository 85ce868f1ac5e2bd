// Where each host keeps its settings, and what it needs there.
#ifndef PLATY_MCP_BRIDGE_BOOTSTRAP_HOSTS_H_
#define PLATY_MCP_BRIDGE_BOOTSTRAP_HOSTS_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "mcp-bridge/bootstrap/settings_file.h"

namespace platy::mcp {

// One bootstrap, with its place settled.
struct Setup {
  const BootstrapRequest& request;
  bool global;
  SettingsFile& settings;
  // Gets all but the host's own settings.
  BootstrapPlan& plan;
};

struct Host {
  const char* name;
  const char* title;
  // Under the project; null if the host has no settings there.
  const char* project_file;
  // The global file is in the folder that the variable names, else in this one under $HOME.
  const char* folder_variable;
  const char* global_folder;
  const char* global_file;
  const Syntax* syntax;
  absl::Status (*configure)(const Setup& setup);
};

absl::Span<const Host> AllHosts();

// Installs the Pi package beside Pi's settings, and names it there.
absl::Status ConfigurePi(const Setup& setup);

// Whether a host that ran `command` would run this binary.
bool IsOwnProgram(const std::string& command, const BootstrapRequest& request);

// The command to write down, given the one that is there now ("" if none).
std::string CommandFor(const std::string& current, const BootstrapRequest& request);

// "" if it is not set.
std::string Variable(const Environment& environment, const std::string& name);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_BOOTSTRAP_HOSTS_H_
