// Setting a host up to use Platy. This header is free of the JSON library.
#ifndef PLATY_MCP_BRIDGE_BOOTSTRAP_BOOTSTRAP_H_
#define PLATY_MCP_BRIDGE_BOOTSTRAP_BOOTSTRAP_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/process/subprocess.h"

namespace platy::mcp {

struct BootstrapRequest {
  std::string host;
  // Unset: the project's settings, if the host has such.
  std::optional<bool> global;
  // The one file to change, instead of the host's usual ones.
  std::string config;
  std::string root;
  // The server is to serve `root` wherever the host starts it.
  bool pin_root = false;
  // This binary, and what the host is to run instead, if anything.
  std::string own_program;
  std::string command;
  // Of `platy mcp`. An entry that is Platy's already keeps its own unless these are given.
  std::vector<std::string> toolsets;
  bool confine = false;
  // A new entry is like one that replaces Platypus's.
  bool as_platypus = false;
  // The host is to call Platy's tools without asking.
  bool approve = true;
  // An entry of the same name that runs something else may be replaced.
  bool force = false;
  Environment environment;
};

struct FileChange {
  std::string path;
  // Unset if there is no such file.
  std::optional<std::string> before;
  std::string after;

  bool needed() const { return before != after; }
};

struct BootstrapPlan {
  // "Claude Code".
  std::string host_title;
  // The host's own settings come first.
  std::vector<FileChange> files;
  // What the host will run.
  std::vector<std::string> command;
  // What the user should know, or has yet to do.
  std::vector<std::string> notes;
};

// For each host: its name, its file in a project ("-" if it has none) and its global file.
std::vector<std::vector<std::string>> DescribeHosts(const Environment& environment);

// Reads, and writes nothing.
absl::StatusOr<BootstrapPlan> PlanBootstrap(const BootstrapRequest& request);

// Each file is replaced whole, keeping its mode and any link to it.
absl::Status Apply(const BootstrapPlan& plan);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_BOOTSTRAP_BOOTSTRAP_H_
