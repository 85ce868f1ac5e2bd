#include "mcp-bridge/bootstrap/settings_text.h"

#include <random>

#include "tests/support/checks.h"

namespace platy::mcp {
namespace {

struct SettingsEdit {
  const char* before;
  const char* after;
};

TEST(JsonTextTest, AddsInTheLayoutOfTheText) {
  const SettingsEdit edits[] = {
      {"", "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"},
      {"// only this", "// only this\n{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"},
      {R"({"x":"}//"})", R"({"x":"}//", "a": {"b":1}})"},
      {"{\r\n\t\"x\": 1 // why\r\n}",
       "{\r\n\t\"x\": 1, // why\r\n\t\"a\": {\r\n\t\t\"b\": 1\r\n\t}\r\n}"},
      {"{\n \"a\": {\n  \"x\": [1,], /* } */\n },\n}",
       "{\n \"a\": {\n  \"x\": [1,], /* } */\n  \"b\": 1,\n },\n}"},
      {"\xEF\xBB\xBF{\"\\u0061\": {\"b\" /*k*/ : [0] /*v*/}}",
       "\xEF\xBB\xBF{\"\\u0061\": {\"b\" /*k*/ : 1 /*v*/}}"},
      {R"({"a":{"b":2},"a":{"b":3e0}})", R"({"a":{"b":2},"a":{"b":1}})"},
  };
  for (const SettingsEdit& edit : edits)
    EXPECT_EQ(Must(kJsonSyntax.set(edit.before, {"a", "b"}, 1)), edit.after);
}

TEST(TomlTextTest, SetsAKeyHoweverItsTableWasDefined) {
  const SettingsEdit edits[] = {
      {"[a.\"b\"] # t\nc = '''é\n''' # v\n", "[a.\"b\"] # t\nc = 1 # v\n"},
      {"[a.b]\r\nx = [\r\n 2, # two\r\n]\r\n\r\n# next\r\n[z]",
       "[a.b]\r\nx = [\r\n 2, # two\r\n]\r\nc = 1\r\n\r\n# next\r\n[z]"},
      {"[a]\nb = { \"é\" = 'é', c = \"x\" }", "[a]\nb = { \"é\" = 'é', c = 1 }"},
      {"\xEF\xBB\xBF"
       "a = { b = {} }\n",
       "\xEF\xBB\xBF"
       "a = { b = { c = 1 } }\n"},
      {"[a]\nb.x = 2", "[a]\nb.c = 1\nb.x = 2"},
      {"[a.b.env]\nx = 2\n", "[a.b.env]\nx = 2\n\n[a.b]\nc = 1\n"},
      {"s = '''\n[a.b]\nc = 2\n'''\n[a.b]", "s = '''\n[a.b]\nc = 2\n'''\n[a.b]\nc = 1\n"},
  };
  for (const SettingsEdit& edit : edits)
    EXPECT_EQ(Must(kTomlSyntax.set(edit.before, {"a", "b", "c"}, 1)), edit.after);
}

TEST(TomlTextTest, ReplacesATableWithItsSubtables) {
  EXPECT_EQ(Must(kTomlSyntax.set("# top\n[a.b]\nurl = [\n'x']\n[z]\nk = 1\n[a.b.headers]\nh = 2\n",
                                 {"a", "b"}, {{"c", "q\"\\"}})),
            "# top\n[z]\nk = 1\n\n[a.b]\nc = \"q\\\"\\\\\"\n");
}

TEST(SettingsTextTest, SaysWhereATextIsWrong) {
  EXPECT_THAT(kJsonSyntax.parse("// c\n{\n\"a\" 1}").status().message(), HasSubstr("line 3"));
  EXPECT_FALSE(kJsonSyntax.parse("{} /* open").ok());
  EXPECT_THAT(kJsonSyntax.parse("[]").status().message(), HasSubstr("object"));
  EXPECT_THAT(kTomlSyntax.parse("a = 1\na = 2").status().message(), HasSubstr("line 2"));
}

bool IsSubsequence(const std::string& part, const std::string& whole) {
  size_t matched = 0;
  for (const char c : whole) matched += matched < part.size() && part[matched] == c ? 1 : 0;
  return matched == part.size();
}

TEST(JsonTextTest, AnAdditionRemovesNoByteWhereverCommentsStand) {
  const char* const gaps[] = {"", " ", "\n", "\r\n\t", " // \"}, \n", "/* ] \n { */"};
  const char* const shapes[] = {R"(~{~}~)", R"(~{~"a"~:~{~}~}~)", R"(~{~"x"~:~[~1~,~"\\"~,~]~,~}~)",
                                R"(~{~"a"~:~{~"y"~:~true~}~,~"z"~:~null~}~)"};
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    std::string text;
    for (const char c : std::string(shapes[round % std::size(shapes)]))
      text += c == '~' ? gaps[random() % std::size(gaps)] : std::string(1, c);
    Json meant = Must(kJsonSyntax.parse(text));
    meant["a"]["b"]["c"] = 1;
    const std::string changed = Must(kJsonSyntax.set(text, {"a", "b"}, {{"c", 1}}));
    ASSERT_EQ(kJsonSyntax.parse(changed).value_or(nullptr), meant) << text << "\nbecame\n"
                                                                   << changed;
    ASSERT_TRUE(IsSubsequence(text, changed)) << text << "\nbecame\n" << changed;
  }
}

}  // namespace
}  // namespace platy::mcp
