#include "coordinator/rules/scheduling/escalation.h"

#include <algorithm>

namespace platy {

void Escalate(const v1::RunSettings& settings, v1::Task& task) {
  const int last = settings.escalate_size();
  for (int step = std::min(task.failures(), last); step <= last; ++step) {
    task.set_escalated_agent(step == 0 ? "" : settings.escalate(step - 1));
    if (!HasNoAgentLeft(settings, task)) return;
  }
}

bool HasNoAgentLeft(const v1::RunSettings& settings, const v1::Task& task) {
  const std::string& name = !task.escalated_agent().empty() ? task.escalated_agent()
                            : !task.spec().agent().empty()  ? task.spec().agent()
                                                            : settings.agent().name();
  return std::count(task.given_up_by().begin(), task.given_up_by().end(), name) > 0;
}

}  // namespace platy
