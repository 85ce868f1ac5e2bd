// A project that is worked through the Platypus tools.
#ifndef PLATY_TESTS_E2E_PLATYPUS_PLATYPUS_TEST_H_
#define PLATY_TESTS_E2E_PLATYPUS_PLATYPUS_TEST_H_

#include "tests/support/test_project.h"

namespace platy {

inline const std::string kHandoff = "execution_path: worker_handoff\nplanning_gate: none\n";

class PlatypusTest : public ::testing::Test {
 protected:
  // The envelope of a call that must end with this status.
  Json Expect(const char* status, const std::string& tool, const Json& arguments = Json::object()) {
    Json envelope = project_.Tool(tool, arguments);
    EXPECT_EQ(envelope["status"], status) << envelope;
    return envelope;
  }

  Json Do(const std::string& tool, const Json& arguments = Json::object()) {
    return Expect("completed", tool, arguments)["data"];
  }
  std::string Skipped(const std::string& tool, const Json& arguments = Json::object()) {
    return Expect("skipped", tool, arguments)["summary"];
  }
  std::string Failed(const std::string& tool, const Json& arguments = Json::object()) {
    return Expect("failed", tool, arguments).value("error", "");
  }

  Json StateOf(const std::string& item_id) {
    return Do("inspect_item", {{"item_id", item_id}})["queue_state"];
  }

  // A plan in which the second task follows the first.
  static Json PlanFor(const std::string& item_id, const std::string& summary = "Two steps") {
    return {{"item_id", item_id},
            {"mode", "standard"},
            {"requirements", {{{"id", "R1"}, {"text", "It works"}}}},
            {"design", {{"summary", summary}, {"owned_surfaces", {"src"}}}},
            {"tasks",
             {{{"id", "1"},
               {"title", "First"},
               {"goal", "One: \"quoted\"\nand more"},
               {"requirement_refs", {"R1"}},
               {"verification", {"cd src && test -e one"}},
               {"acceptance", {"one is there"}}},
              {{"id", "T-2"}, {"title", "Second"}, {"goal", "Two"}, {"depends_on", {"TASK-1"}}}}}};
  }

  TestProject project_;
};

// The value of `key` in each entry.
inline std::vector<Json> Each(const Json& entries, const char* key) {
  std::vector<Json> values;
  for (const Json& entry : entries) values.push_back(entry.at(key));
  return values;
}

}  // namespace platy

#endif  // PLATY_TESTS_E2E_PLATYPUS_PLATYPUS_TEST_H_
