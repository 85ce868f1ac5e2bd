// The built-in check of Platy's own files: platy.yaml, items, epics and plans.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_OWN_FILES_H_
#define PLATY_COORDINATOR_CODE_CHECKS_OWN_FILES_H_

#include <map>
#include <string>

#include "coordinator/backlog/project.h"
#include "coordinator/code_checks/check_config.h"

namespace platy::code_checks {

// Has no command and no reader.
Check OwnCheck(const Config& config);

// The problems of these files, and those between the project's items, once the files are as given.
// A null content stands for no file.
Report CheckOwnFiles(Project& project, const std::map<std::string, const std::string*>& files);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_OWN_FILES_H_
