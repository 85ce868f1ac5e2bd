// Backlogs as people and their editors leave them.
#include <fcntl.h>

#include <atomic>
#include <thread>

#include "tests/support/test_project.h"

namespace platy {
namespace {

class SavedFilesTest : public testing::Test, protected TestProject {};

TEST_F(SavedFilesTest, UntidyItemsRunAndABrokenOneBlocksOnlyItsDependants) {
  const auto save = [&](const std::string& name, const std::string& text) {
    Write("backlog/items/" + name, text);
  };
  save("T-001.md", "\xEF\xBB\xBF" + Edit(ItemText("T-001", "depends_on: T-002"), "\n", "\r\n"));
  save("T-002.md", "\n \n" + Edit(ItemText("T-002", "priority: p2"), "done.\n", "done."));
  std::string utf16 = "\xFF\xFE";
  for (const char c : ItemText("t-003", "Priority: p0\n# priority: P2")) utf16.append({c, '\0'});
  save("t-003.MD", utf16);
  save("T-004.md", "\n" + ItemText("T-004", "depends_on: [T-001"));
  save("T-005.md", ItemText("T-005", "depends_on: T-004"));
  save("T-006.md.txt", ItemText("T-006"));
  for (const char* backup : {"T-001.md~", "#T-001.md#", ".T-001.md.swp", "T-001.md.bak",
                             "T-001.md.orig", "._T-001.md", "T-001 copy.md", "T-001 (1).md"}) {
    save(backup, ItemText("T-001", "depends_on: T-004"));
  }
  Sh("ln -s me@here.123 backlog/items/.#T-001.md");
  Configure(kWriteOwnFile, {{"workers", 1}});
  Write("platy.yaml", "\xEF\xBB\xBF\r\n" + Edit(Read("platy.yaml"), "\n", "\r\n"));

  const Json report = Ask({"run"}, 1);
  EXPECT_THAT(Closed(), ElementsAre("T-003", "T-002", "T-001"));
  EXPECT_THAT(IdsOf(report["blocked"]), ElementsAre("T-004", "T-005"));
  EXPECT_THAT(FirstReason(report["blocked"]),
              StartsWith("backlog/items/T-004.md:9: not valid YAML: a bracket is not closed"));
  EXPECT_THAT(report["warnings"].get<std::vector<std::string>>(),
              UnorderedElementsAre(HasSubstr("T-001 copy.md is ignored"),
                                   HasSubstr("T-001 (1).md is ignored"),
                                   HasSubstr("T-006.md.txt is ignored")));

  Sh("mv platy.yaml Platy.YML");
  EXPECT_THAT(Platy({"run", "--dry-run"}).err, HasSubstr("rename it to platy.yaml"));
}

TEST_F(SavedFilesTest, TwoToolsAndAPersonEditOneItemAndNoEditOrOtherByteIsLost) {
  const std::string name = "backlog/items/T-001.md";
  const std::string original =
      Edit(Edit(ItemText("T-001", "# Ask Zoë\nassignee:   'Zoë'  # for now\nx-tags: [a,  b]"),
                "area: core", "area: core # or ui"),
           "\n", "\r\n");
  Write(name, original);
  Ask({"status"});

  std::string by_hand;
  std::atomic<bool> stop = false;
  std::jthread person([&](const std::stop_token& failed) {
    for (int line = 0; !stop && !failed.stop_requested(); ++line) {
      const std::string text = absl::StrCat("- By hand ", line, "\r\n");
      Must(WriteAll(Must(OpenFile(root() + "/" + name, O_WRONLY | O_APPEND)).get(), text));
      by_hand += text;
      // Paces the typing; nothing waits for it.
      absl::SleepFor(absl::Microseconds(500 + line % 16 * 500));
    }
  });
  std::map<std::string, std::string> acknowledged = {{"title", "Do T-001"}, {"area", "core"}};
  for (int round = 0; round < 6; ++round) {
    if (round == 5) stop = true;
    const std::string value = absl::StrCat("new-", round);
    std::map<std::string, Running> edits;
    for (const char* field : {"title", "area"}) {
      const Json patch = {{"item_id", "T-001"}, {field, value}};
      edits.emplace(field, Start({"tool", "update_backlog_item", mcp::Dump(patch)}));
    }
    for (const auto& [field, edit] : edits) {
      const Output output = edit.Wait();
      if (output.exit_status == 0) acknowledged[field] = value;
      if (output.exit_status != 0) {
        EXPECT_THAT(output.out, HasSubstr("is being changed by someone else"));
      }
    }
    for (const auto& [field, last] : acknowledged) {
      EXPECT_THAT(Read(name), HasSubstr(field + ": " + last));
    }
  }
  person.join();
  EXPECT_EQ(Read(name),
            Edit(Edit(original, "Do T-001", "new-5"), "area: core", "area: new-5") + by_hand);
  EXPECT_THAT(ListDir(root() + "/backlog/items"), ElementsAre("T-001.md"));
}

TEST_F(SavedFilesTest, AFileThatAnEditorHasOpenIsNotReplacedUnderIt) {
  Write("file", "old");
  Fd editor = Must(OpenFile(root() + "/file", O_WRONLY | O_APPEND));
  EXPECT_TRUE(absl::IsAborted(ReplaceIfUnchanged(root() + "/file", "old", "new")));
  Must(WriteAll(editor.get(), " and more"));
  editor.Close();
  EXPECT_EQ(Read("file"), "old and more");
  Must(ReplaceIfUnchanged(root() + "/file", "old and more", "new"));
  EXPECT_EQ(Read("file"), "new");
}

}  // namespace
}  // namespace platy
