// The base of every group of commands.
#ifndef PLATY_COORDINATOR_RULES_COMMANDS_H_
#define PLATY_COORDINATOR_RULES_COMMANDS_H_

namespace platy {

struct State;

// Only the rules hold a State that can be changed, so a group's methods are all that others can do
// to it. A command that fails changes nothing, unless it says so.
class Commands {
 public:
  explicit Commands(State& state) : state_(state) {}

 protected:
  State& state_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_COMMANDS_H_
