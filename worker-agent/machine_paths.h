// Where tools keep their caches and people their credentials.
#ifndef PLATY_WORKER_AGENT_MACHINE_PATHS_H_
#define PLATY_WORKER_AGENT_MACHINE_PATHS_H_

#include <string>
#include <vector>

#include "common/process/subprocess.h"

namespace platy {

// "" if unset.
std::string Lookup(const Environment& env, const std::string& name);

// Spells out a leading `~/`.
std::string InHome(const std::string& path, const Environment& env);

// Those of the tools that are on PATH are made if they are missing.
std::vector<std::string> MakeCaches(const Environment& env);

// Also the sockets of services that would run anything for whoever connects.
std::vector<std::string> CredentialPaths(const Environment& env);

// The files that may hold a registry's token and that installing needs.
std::vector<std::string> InstallerSettings(const Environment& env);

// The folder that a program needs in order to run: its package, its virtual environment or its own
// folder.
std::string InstallationOf(const std::string& program);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_MACHINE_PATHS_H_
