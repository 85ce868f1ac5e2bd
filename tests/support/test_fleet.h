// A project with machines around it: folders whose processes can be killed together.
#ifndef PLATY_TESTS_SUPPORT_TEST_FLEET_H_
#define PLATY_TESTS_SUPPORT_TEST_FLEET_H_

#include <map>
#include <string>
#include <vector>

#include "tests/support/test_project.h"

namespace platy {

// The machine "home" has the project. Any other has the folder of its name in the scratch folder.
// Their processes have the name in $MACHINE.
class TestFleet : public TestProject {
 public:
  using Words = std::vector<std::string>;

  // From now on, the machine's processes are started through this command.
  void Wrap(const std::string& machine, Words wrapper) { wrappers_[machine] = std::move(wrapper); }

  Running StartOn(const std::string& machine, Words arguments, const std::string& join = "");
  Output PlatyOn(const std::string& machine, Words arguments, const std::string& join = "") {
    return StartOn(machine, std::move(arguments), join).Wait();
  }
  Json AskOn(const std::string& machine, Words arguments, const std::string& join = "");
  // Every process at once, with no chance to save anything.
  void Kill(const std::string& machine) const;

  // Each waits until the process says that it is ready.
  Running StartCoordinator(const std::string& machine, const std::string& address, Words more = {});
  Running StartWorker(const std::string& machine, const std::string& join, Words more = {});
  std::string Invite(const std::string& role, const std::string& addresses, Words more = {}) const;

  // On loopback, and kept from other tests.
  std::string NewAddress();

  // Makes the bare repository origin in the scratch folder, and pushes main.
  void AddOrigin() const;
  void CloneOn(const std::string& machine) const;
  // The items that origin's main closes, with repeats.
  Words ClosedOnOrigin() const;

 private:
  std::map<std::string, Words> wrappers_;
  std::vector<Fd> ports_;
};

// Waits until the process has said `text` on stderr so many times.
void AwaitSaying(const Running& process, const std::string& text, int times = 1);

}  // namespace platy

#endif  // PLATY_TESTS_SUPPORT_TEST_FLEET_H_
