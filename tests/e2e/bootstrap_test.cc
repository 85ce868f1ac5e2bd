#include "absl/strings/str_replace.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

class BootstrapTest : public testing::Test, protected TestProject {
 protected:
  // What it prints, on either stream.
  std::string Bootstrap(std::vector<std::string> arguments, int exit_status = 0) {
    arguments.insert(arguments.begin(), "bootstrap");
    const Output output = Platy(arguments);
    EXPECT_EQ(output.exit_status, exit_status) << output.out << output.err;
    return output.out + output.err;
  }

  Json Settings(const std::string& path) { return Must(mcp::ParseJson(Read(path))); }

  const std::string binary_ = Must(RealPath(kBinary));
};

TEST_F(BootstrapTest, EachHostIsMissingThenPlannedThenConfiguredOnce) {
  for (const auto& [host, title, file] : {std::tuple("claude-code", "Claude Code", "/.mcp.json"),
                                          {"codex", "Codex", "/.codex/config.toml"},
                                          {"opencode", "OpenCode", "/opencode.json"},
                                          {"pi", "Pi", "/.pi/settings.json"},
                                          {"cursor", "Cursor", "/.cursor/mcp.json"}}) {
    const std::string head =
        absl::StrCat(" ", title, " bootstrap\npath: ", root(), file, "\nstate: ");
    EXPECT_THAT(Bootstrap({host, "--check"}, 1),
                StartsWith("missing" + head + "create required\n"));
    EXPECT_THAT(Bootstrap({host, "--dry-run"}), StartsWith("planned" + head + "create required\n"));
    EXPECT_EQ(Sh("git status --porcelain"), "");
    EXPECT_THAT(Bootstrap({host}), StartsWith("completed" + head));
    Sh("git add -A && git commit -qm Host");
    EXPECT_THAT(Bootstrap({host, "--check"}),
                StartsWith("configured" + head + "already configured\n"));
    Bootstrap({host, "--project"});
    EXPECT_EQ(Sh("git status --porcelain --ignored"), "");
  }
  EXPECT_EQ(Settings(".cursor/mcp.json")["mcpServers"]["platy"]["env"]["PLATYPUS_MCP_ROOT"],
            root());
}

TEST_F(BootstrapTest, GlobalSettingsAreWhereTheHostLooks) {
  env()["CODEX_HOME"] = env()["HOME"] + "/elsewhere";
  for (const char* host : {"claude", "codex", "opencode", "cursor"}) Bootstrap({host, "--user"});
  EXPECT_THAT(Bootstrap({"windsurf"}), HasSubstr("pass --root"));
  EXPECT_EQ(Sh("cd && grep -rl platy . | LC_ALL=C sort"),
            "./.claude.json\n./.claude/settings.json\n./.codeium/windsurf/mcp_config.json\n"
            "./.config/opencode/opencode.json\n./.cursor/mcp.json\n./elsewhere/config.toml");
  EXPECT_EQ(Sh("git status --porcelain"), "");
  EXPECT_THAT(Bootstrap({"list"}), HasSubstr("/elsewhere/config.toml"));
}

TEST_F(BootstrapTest, TakesAPlatypusEntryOverAndKeepsAllElse) {
  const std::string toml = R"(# Mine.
[mcp_servers."platypus"] # the backlog
command = "sh"  # a login shell
args = ["-lc", 'exec "$HOME/.cargo/bin/platypus-mcp"']
required = false
env_vars = []
tool_timeout_sec = 5

[mcp_servers.platypus.env]
KEY = "é"
)";
  Write(".codex/config.toml", toml);
  EXPECT_THAT(Bootstrap({"codex", "--no-approve"}), HasSubstr("state: update required"));
  EXPECT_EQ(Read(".codex/config.toml"),
            absl::StrReplaceAll(toml, {{"\"sh\"", "\"" + binary_ + "\""},
                                       {R"("-lc", 'exec "$HOME/.cargo/bin/platypus-mcp"')",
                                        R"("mcp", "--tools", "platypus,core")"}}));

  Write("opencode.jsonc", R"({"$schema": "s", // mine
 "mcp": {"platypus": {"type": "local", "command": ["platypus-mcp"], "enabled": true, "timeout": 1}}})");
  Bootstrap({"opencode", "--command", "platy", "--tools", "platypus"});
  EXPECT_EQ(Read("opencode.jsonc"), R"({"$schema": "s", // mine
 "mcp": {"platypus": {"type": "local", "command": ["platy", "mcp", "--tools", "platypus"], "enabled": true, "timeout": 1}}})");

  Write(".pi/settings.json", R"({"packages": ["npm:other", {"source": "npm:platypus-pi@1.2.0"}]})");
  Bootstrap({"pi"});
  EXPECT_EQ(Read(".pi/settings.json"), R"({"packages": ["npm:other", "./platy-pi"]})");
}

TEST_F(BootstrapTest, ASecondRunRepairsThePathAndKeepsTheFlags) {
  Bootstrap({"claude"});
  Bootstrap({"claude", "--tools", "plato,pios", "--confine", "--command", "/gone/platy",
             "--project-root", root()});
  Bootstrap({"claude", "--check"}, 1);
  Bootstrap({"claude"});
  Json entry = Settings(".mcp.json")["mcpServers"]["platy"];
  EXPECT_EQ(entry["command"], binary_);
  EXPECT_EQ(entry["args"], Json({"mcp", "--tools", "plato,pios", "--confine"}));
  EXPECT_EQ(entry["alwaysLoad"], false);
  EXPECT_EQ(entry["env"]["PLATYPUS_MCP_ROOT"], root());
}

TEST_F(BootstrapTest, AnotherServerOfThatNameNeedsForce) {
  const std::string text = R"({"mcpServers": {"platy": {"type": "http", "url": "u"}}})";
  Write(".mcp.json", text);
  EXPECT_THAT(Bootstrap({"claude"}, 2), HasSubstr("--force"));
  EXPECT_EQ(Read(".mcp.json"), text);
  Bootstrap({"claude", "--force", "--no-approve"});
  EXPECT_THAT(Read(".mcp.json"), AllOf(HasSubstr("stdio"), Not(HasSubstr("url"))));
  EXPECT_FALSE(Exists(root() + "/.claude"));
}

TEST_F(BootstrapTest, BadSettingsAndBadFlagsChangeNothing) {
  for (const auto& [text, complaint] : {std::pair("{\n\"a\": }", "line 2"),
                                        {R"({"mcpServers": []})", "mcpServers must be"},
                                        {R"({"mcpServers": null})", "mcpServers must be"}}) {
    Write("my.json", text);
    EXPECT_THAT(Bootstrap({"claude", "--config", "my.json"}, 2),
                AllOf(HasSubstr("my.json: "), HasSubstr(complaint)));
    EXPECT_EQ(Read("my.json"), text);
  }
  Write(".claude/settings.local.json", R"({"permissions": {"allow": 7}})");
  EXPECT_THAT(Bootstrap({"claude"}, 2), HasSubstr("permissions.allow must be a list"));
  EXPECT_THAT(Bootstrap({"codx"}, 2), HasSubstr("did you mean \"codex\""));
  Bootstrap({"codex", "--project-name", "x"}, 2);
  Bootstrap({"codex", "--check", "--dry-run"}, 2);
  Bootstrap({"codex", "--project", "--global"}, 2);
  Bootstrap({"windsurf", "--project"}, 2);
  EXPECT_EQ(Sh("git status --porcelain"), "?? .claude/\n?? my.json");
}

TEST_F(BootstrapTest, KeepsALinkAndAPrivateMode) {
  Sh("echo {} > real.json && chmod 600 real.json && ln -s real.json opencode.json");
  Bootstrap({"opencode"});
  EXPECT_EQ(Sh("readlink opencode.json; stat -c %a real.json"), "real.json\n600");
  EXPECT_EQ(Settings("real.json")["mcp"]["platy"]["command"], Json({binary_, "mcp"}));
}

TEST_F(BootstrapTest, InitProjectWritesAValidScaffoldBesideTheUsersFiles) {
  Write("AGENTS.md", "Mine.\n");
  Write("main.c", "int main(void) {}\n");
  Sh("git add -A");
  Bootstrap({"codex"});
  EXPECT_THAT(Bootstrap({"codex", "--init-project", "--check"}, 1),
              HasSubstr("scaffold: lacks platy.yaml"));
  Bootstrap({"codex", "--init-project", "--project-name", "A: {{checks}}"});
  Bootstrap({"codex", "--init-project", "--check"});
  EXPECT_EQ(Read("AGENTS.md"), "Mine.\n");
  EXPECT_THAT(Read("CLAUDE.md"), AllOf(HasSubstr("inspect_session"), HasSubstr("@AGENTS.md")));
  EXPECT_THAT(Read("platy.yaml"), AllOf(HasSubstr("A: {{checks}}"), HasSubstr("\nchecks:")));
  EXPECT_EQ(Sh("grep -rl '{{' *"), "platy.yaml");
  Sh("cp backlog/templates/item.md backlog/items/PROJ-000.md");
  Sh("cp backlog/templates/plan.yaml backlog/plans/PROJ-000.yaml");
  Json session = Tool("inspect_session")["data"];
  EXPECT_EQ(session["errors"], Json::array());
  EXPECT_EQ(session["queue"]["next_ready_item_id"], "PROJ-000");
}

TEST_F(BootstrapTest, UnderTheOldNameTheEntryIsPlatypus) {
  ASSERT_EQ(Try({DirName(kBinary) + "/platypus-mcp", "bootstrap", "claude"}).exit_status, 0);
  EXPECT_EQ(Settings(".mcp.json")["mcpServers"]["platypus"]["command"], binary_);
  EXPECT_EQ(Settings(".claude/settings.local.json")["permissions"]["allow"],
            Json({"mcp__platypus"}));
}

}  // namespace
}  // namespace platy
