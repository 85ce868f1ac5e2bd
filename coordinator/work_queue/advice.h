// What the queue tells a host to do in each state.
#ifndef PLATY_COORDINATOR_WORK_QUEUE_ADVICE_H_
#define PLATY_COORDINATOR_WORK_QUEUE_ADVICE_H_

#include <string>

#include "platy/v1/queue.pb.h"

namespace platy {

struct Advice {
  v1::QueueState state;
  // Unless something more particular is known.
  const char* tool;
  const char* execution_path;
  const char* completion_tool;
  const char* lifecycle_mode;
  const char* description;
  // What usually comes after `tool`, separated by spaces.
  const char* later_tools;
};

const Advice& AdviceFor(v1::QueueState state);

v1::DirectLoop DirectLoopFor(const std::string& item_id);

// `tool` is the recommended one. `item_id` is the first ready item, if any.
v1::Hints HintsFor(v1::QueueState state, const std::string& tool, const std::string& item_id);

}  // namespace platy

#endif  // PLATY_COORDINATOR_WORK_QUEUE_ADVICE_H_
