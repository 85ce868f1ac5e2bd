// A project with one item, for tests that run under both ways of confining a job.
#ifndef PLATY_TESTS_SUPPORT_SANDBOXED_PROJECT_H_
#define PLATY_TESTS_SUPPORT_SANDBOXED_PROJECT_H_

#include <string>

#include "common/process/confinement.h"
#include "tests/support/test_project.h"

namespace platy {

// The parameter says whether bubblewrap is broken, as in most containers.
class SandboxedProject : public testing::TestWithParam<bool>, protected TestProject {
 public:
  static std::string NameOf(const testing::TestParamInfo<bool>& test) {
    return test.param ? "Landlock" : "Bubblewrap";
  }

 protected:
  void SetUp() override {
    if (UsesLandlock()) BreakBubblewrap();
    const absl::StatusOr<Confinement> found = FindConfinement(env());
    if (!found.ok() || found->bubblewrap.empty() != UsesLandlock())
      GTEST_SKIP() << "this machine cannot do that";
    env()["PROJECT"] = root();
    AddItems(1);
  }

  static bool UsesLandlock() { return GetParam(); }

  void BreakBubblewrap() {
    Must(WriteFile(scratch() + "/bin/bwrap", "#!/bin/sh\necho 'no user namespaces' >&2; exit 1",
                   0755));
    env()["PATH"] = scratch() + "/bin:" + env()["PATH"];
  }

  void ExpectLanded() {
    EXPECT_EQ(Ask({"run"})["landed"], Json({"T-001"})) << Platy({"logs", "T-001"}).out;
  }
};

}  // namespace platy

#endif  // PLATY_TESTS_SUPPORT_SANDBOXED_PROJECT_H_
