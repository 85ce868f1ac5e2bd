#include "tests/support/test_fleet.h"

#include <fcntl.h>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "common/process/linux.h"

namespace platy {

Running TestFleet::StartOn(const std::string& machine, Words arguments, const std::string& join) {
  Command command = {wrappers_[machine], machine == "home" ? root() : scratch() + "/" + machine,
                     env()};
  command.argv.push_back(kBinary);
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  command.env["MACHINE"] = machine;
  command.env["MACHINE_MARK"] = scratch() + machine;
  if (!join.empty()) command.env["PLATY_JOIN"] = join;
  Must(MakeDirs(command.dir));
  const std::string stem = absl::StrCat(scratch(), "/", machine, "-", RandomId());
  const Fd out = Must(OpenFile(stem + ".out", O_WRONLY | O_CREAT));
  const Fd err = Must(OpenFile(stem + ".err", O_WRONLY | O_CREAT));
  return {Must(Spawn(command, {-1, out.get(), err.get()})), stem};
}

Json TestFleet::AskOn(const std::string& machine, Words arguments, const std::string& join) {
  arguments.emplace_back("--json");
  const Output output = PlatyOn(machine, std::move(arguments), join);
  if (output.out.empty()) throw std::runtime_error(output.err);
  return Must(mcp::ParseJson(output.out));
}

void TestFleet::Kill(const std::string& machine) const {
  // Stopped first, so that none sees another go.
  Try({"sh", "-c",
       R"(kill -STOP $(grep -lzxF "MACHINE_MARK=$SCRATCH$0" /proc/[0-9]*/environ | cut -d/ -f3))",
       machine});
  KillMarked(absl::StrCat("MACHINE_MARK=", scratch(), machine));
}

Running TestFleet::StartCoordinator(const std::string& machine, const std::string& address,
                                    Words more) {
  more.insert(more.begin(), {"coordinator", "--listen", address});
  Running coordinator = StartOn(machine, std::move(more));
  WaitUntil("the coordinator is ready", [&] {
    const std::string said = coordinator.err();
    if (absl::StrContains(said, "platy: ")) throw std::runtime_error(said);
    return absl::StrContains(said, "Serving") || absl::StrContains(said, "Standing by");
  });
  return coordinator;
}

Running TestFleet::StartWorker(const std::string& machine, const std::string& join, Words more) {
  more.insert(more.begin(), {"worker", "--dir", machine});
  Running worker = StartOn(machine, std::move(more), join);
  AwaitSaying(worker, "Joined");
  return worker;
}

std::string TestFleet::Invite(const std::string& role, const std::string& addresses,
                              Words more) const {
  more.insert(more.begin(), {"invite", "--role", role, "--address", addresses});
  const Output output = Platy(std::move(more));
  if (output.exit_status != 0) throw std::runtime_error(output.err);
  return std::string(absl::StripSuffix(output.out, "\n"));
}

std::string TestFleet::NewAddress() {
  ReservedPort port = Must(ReservePort());
  ports_.push_back(std::move(port.claim));
  return absl::StrCat("127.0.0.1:", port.number);
}

void TestFleet::AddOrigin() const {
  Sh(R"(git init -q --bare -b main "$SCRATCH/origin"
        git -C "$SCRATCH/origin" config core.logAllRefUpdates true
        git remote add origin "$SCRATCH/origin"; git push -q origin main)");
}

void TestFleet::CloneOn(const std::string& machine) const {
  Sh("git clone -q --no-local $SCRATCH/origin $SCRATCH/" + machine);
}

TestFleet::Words TestFleet::ClosedOnOrigin() const {
  return absl::StrSplit(
      Sh("git -C $SCRATCH/origin log --format=%B main | sed -n 's/^Platypus-Closes: //p' | sort"),
      '\n', absl::SkipEmpty());
}

void AwaitSaying(const Running& process, const std::string& text, int times) {
  try {
    WaitUntil("a process says " + text, [&] {
      return std::ssize(std::vector<std::string>(absl::StrSplit(process.err(), text))) > times;
    });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(absl::StrCat(error.what(), "; it said: ", process.err()));
  }
}

}  // namespace platy
