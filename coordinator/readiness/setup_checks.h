// Whether a project is set up: its scaffold, git, backlog and configuration. It needs no store.
#ifndef PLATY_COORDINATOR_READINESS_SETUP_CHECKS_H_
#define PLATY_COORDINATOR_READINESS_SETUP_CHECKS_H_

#include <string>

#include "coordinator/backlog/project.h"
#include "platy/v1/queue.pb.h"

namespace platy {

inline constexpr char kPass[] = "pass";
inline constexpr char kWarn[] = "warn";
inline constexpr char kFail[] = "fail";

// A failure makes the doctor not `ok`.
void AddCheck(v1::Doctor& doctor, const std::string& name, const std::string& status,
              const std::string& summary, const std::string& next_action = "");

// Whether remedies name tools or commands.
enum class Reader { kHost, kPerson };

// Begins `doctor`.
v1::InspectSessionResponse::Health CheckSetup(const std::string& root, const ProjectView& view,
                                              Reader reader, v1::Doctor& doctor);

}  // namespace platy

#endif  // PLATY_COORDINATOR_READINESS_SETUP_CHECKS_H_
