// What a host can put on record is bounded.
#include "tests/e2e/platypus/platypus_test.h"

namespace platy {
namespace {

using RecordLimitsTest = PlatypusTest;

TEST_F(RecordLimitsTest, ALargeRecordIsRefusedWhateverToolMakesIt) {
  project_.AddItems(1);
  project_.Configure();
  const std::string large(70'000, 'x');
  for (const auto& [tool, arguments] : std::vector<std::pair<std::string, Json>>{
           {"record_evidence", {{"kind", "note"}, {"summary", large}}},
           {"record_evidence", {{"kind", "note"}, {"summary", "s"}, {"metadata", {{"a", large}}}}},
           {"record_finding", {{"title", "t"}, {"summary", large}}},
           {"send_worker_guidance", {{"task_id", "T-001-T001"}, {"message", large}}},
           {"complete_backlog_item", {{"item_id", "T-001"}, {"summary", large}}}}) {
    EXPECT_THAT(Failed(tool, arguments), HasSubstr("64 kB at most")) << tool;
  }
  EXPECT_THAT(Skipped("list_evidence"), HasSubstr("no such"));
}

TEST_F(RecordLimitsTest, OneItemsEvidenceIsBoundedAndOthersGoOn) {
  project_.AddItems(2);
  project_.Configure();
  Json evidence = {
      {"kind", "note"}, {"source_item_id", "T-001"}, {"summary", std::string(65'000, 'x')}};
  for (int i = 0; i < 64; ++i) Do("record_evidence", evidence);
  EXPECT_THAT(Failed("record_evidence", evidence), HasSubstr("limit of 4 MB"));
  evidence["source_item_id"] = "T-002";
  Do("record_evidence", evidence);
}

}  // namespace
}  // namespace platy
