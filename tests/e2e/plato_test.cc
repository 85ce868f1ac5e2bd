// Task graphs through their tools and commands. The agent is a script that runs the line of its
// brief that starts with "RUN ".
#include "absl/strings/match.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

using Names = std::vector<std::string>;

constexpr char kObey[] = R"sh(cat > "$SCRATCH/$PLATY_TASK_ID"
eval "$(sed -n 's/^RUN //p' "$SCRATCH/$PLATY_TASK_ID" | head -n 1)")sh";

Names TextsAt(const Json& list, const char* key) {
  Names values;
  for (const Json& entry : list) values.push_back(entry.value(key, ""));
  return values;
}

Json Child(const std::string& id, const std::string& script, const Names& after = {}) {
  return {{"taskId", id}, {"prompt", "RUN " + script}, {"dependencyTaskIds", after}};
}

// It may change the files whose names start with its id.
Json Planned(Json child, const Json& more = Json::object()) {
  child["objective"] = "Do it";
  child["writeScope"]["paths"] = Names{child["taskId"].get<std::string>() + "*"};
  child["allowedToolNames"] = Names{"apply_patch"};
  child["verification"]["acceptanceCriteria"] = Names{"It is done"};
  child["riskLevel"] = "medium";
  child.update(more);
  return child;
}

class PlatoTest : public testing::Test, protected TestProject {
 protected:
  PlatoTest() { Configure(kObey, {{"max_attempts", 1}}); }

  Json Parent(const std::string& id, const std::string& prompt = "The whole") const {
    return {{"taskId", id}, {"workspacePath", root()}, {"prompt", prompt}};
  }
  Json Start(const std::string& id, const std::string& script) {
    return Tool("plato.start_task", Parent(id, "RUN " + script));
  }
  void StartGraph(const std::vector<Json>& children) {
    Tool("plato.create_task_graph", {{"parent", Parent("g")}, {"children", children}});
  }
  void StartPlan(const std::vector<Json>& children) {
    const Json plan = {
        {"planId", "p"}, {"summary", "s"}, {"parent", Parent("g")}, {"children", children}};
    const Json started = Tool("plato.create_task_graph_from_plan", {{"plan", plan}});
    ASSERT_TRUE(started.contains("graph")) << mcp::Dump(started);
  }
  Json On(const std::string& tool, const std::string& id) {
    return Tool("plato_" + tool, {{"taskId", id}});
  }
  Json Command(const Names& words) {
    const Output output = Platy(words);
    EXPECT_EQ(output.exit_status, 0) << output.err;
    return Must(mcp::ParseJson(output.out));
  }
  std::string Refusal(const Names& words) {
    const Output output = Platy(words);
    EXPECT_EQ(output.exit_status, 1) << output.out;
    return output.err;
  }
  void Await(const std::string& id, const std::string& state) {
    WaitUntil(id + " is " + state, [&] { return On("get_task", id)["state"] == state; });
  }
  Json Results(const std::string& id) {
    Json results;
    WaitUntil("a synthesis",
              [&] { return (results = On("get_task_graph_results", id)).contains("synthesis"); });
    return results;
  }
  Names Events(const std::string& id) { return TextsAt(On("list_task_events", id), "type"); }
};

TEST_F(PlatoTest, ChildrenBuildOnEachOtherAndTheGraphLandsOnRequest) {
  Json second = Child("b", "cp a.txt b.txt", {"a"});
  second["contextPackage"] = Must(mcp::ParseJson(R"({"artifacts": [{"content": "Use tabs"}]})"));
  StartGraph({Child("a", "echo a > a.txt; echo I wrote a.txt"), second});
  Json results = Results("b");
  EXPECT_THAT(results["synthesis"]["summary"].get<std::string>(),
              testing::EndsWith("completed=2 partial=0 conflicted=0 failed=0"));
  EXPECT_EQ(results["results"][0]["summary"], "I wrote a.txt");
  EXPECT_EQ(results["results"][1]["metadata"]["commit"], Sh("git rev-parse platy/graph/g"));
  EXPECT_EQ(results["results"][1]["metadata"]["diffSummary"], "1 file changed, 1 insertion(+)");
  EXPECT_THAT(Note("G1-T002"),
              AllOf(HasSubstr("I wrote a.txt"), HasSubstr("Use tabs"), HasSubstr("The whole")));
  EXPECT_EQ(Read("b.txt"), "");

  const Json events = On("list_task_events", "b");
  EXPECT_THAT(
      TextsAt(events, "type"),
      ElementsAre("task.queued", "runtime.checked", "task.graph.dependency.satisfied",
                  "session.started", "task.started", "task.graph.worker.started", "session.exited",
                  "verification.started", "verification.completed", "task.completed"));
  EXPECT_THAT(Tool("plato_list_task_events",
                   {{"taskId", "b"}, {"after", events[2]["sequence"]}, {"limit", 1}}),
              SizeIs(3));
  EXPECT_EQ(Events("g").back(), "task.graph.completed");
  EXPECT_THAT(Events("nobody"), IsEmpty());

  KillEverything();
  EXPECT_EQ(On("get_task_graph_results", "g"), results);
  EXPECT_EQ(On("list_task_events", "b"), events);
  EXPECT_THAT(TextsAt(Command({"task", "list", "--state", "completed"}), "taskId"),
              ElementsAre("g", "a", "b"));
  EXPECT_THAT(Platy({"logs", "a"}).out, HasSubstr("I wrote a.txt"));
  EXPECT_THAT(Platy({"diff", "b"}).out, AllOf(HasSubstr("b.txt"), Not(HasSubstr("a.txt"))));
  EXPECT_THAT(Platy({"why", "g"}).out, HasSubstr("platy land"));

  EXPECT_EQ(Ask({"land", "g"})["state"], "landed");
  EXPECT_EQ(Read("b.txt"), "a\n");
  EXPECT_EQ(On("land_task_graph", "g")["state"], "unchanged");
  EXPECT_THAT(Closed(), IsEmpty());
}

TEST_F(PlatoTest, ScopesCommandsAndToolsAreEnforced) {
  Configure(kObey, {{"max_attempts", 1}, {"scope", "warn"}});
  const Json reader = {{"allowedToolNames", Names{"read_file"}}};
  const auto checked = [](const char* command) {
    return Json{{"verification", {{"commands", Names{command}}}}};
  };
  StartPlan({Planned(Child("stray", "touch other")),
             Planned(Child("broken", "touch broken"), checked("echo it is red; false")),
             Planned(Child("sly", "touch sly"), reader), Planned(Child("reader", "true"), reader),
             Planned(Child("good", "touch good"), checked("echo it is green")),
             Planned(Child("after", "touch after", {"broken"}))});
  Json results = Results("g")["results"];
  EXPECT_THAT(TextsAt(results, "errorCode"),
              ElementsAre("TASK_WRITE_SCOPE_VIOLATION", "TASK_VERIFICATION_FAILED",
                          "TASK_WRITE_SCOPE_VIOLATION", "", "", "TASK_GRAPH_DEPENDENCY_FAILED"));
  EXPECT_THAT(results[1]["metadata"].value("checkOutput", ""), HasSubstr("it is red"));
  EXPECT_THAT(results[4]["metadata"].value("checkOutput", ""), HasSubstr("it is green"));
  EXPECT_EQ(Sh("git diff --name-only main platy/graph/g"), "good");
  EXPECT_THAT(Events("after"), Contains("task.graph.dependency.blocked"));
  EXPECT_EQ(Ask({"status"})["items"][0]["state"], "failed");
  EXPECT_THAT(Refusal({"land", "g"}), HasSubstr("--partial"));
  EXPECT_EQ(Ask({"land", "g", "--partial"})["state"], "landed");
}

TEST_F(PlatoTest, AConflictIsConflictedAndWorkThatWasCutShortIsPartial) {
  StartGraph({Child("first", PauseAt("first") + "; echo 1 > same"),
              Child("second", "[ -e same ] || echo 2 > same; " + PauseAt("second")),
              Child("slow", "touch half; " + PauseAt("slow"))});
  AwaitPause("second");
  Resume("first");
  Await("first", "completed");
  Resume("second");
  AwaitPause("slow");
  EXPECT_EQ(Platy({"cancel", "slow"}).exit_status, 0);
  Json results = Results("g");
  EXPECT_THAT(TextsAt(results["results"], "classification"),
              ElementsAre("completed", "conflicted", "partial"));
  EXPECT_EQ(results["synthesis"]["classification"], "conflicted");
  Sh("git cat-file -e " + results["results"][2]["metadata"].value("savedRef", "") + ":half");
}

TEST_F(PlatoTest, ApprovalsOutliveAStopAndARejectionStays) {
  const Json gated = {{"requiresApproval", true}};
  StartPlan({Planned(Child("yes", "touch yes"), gated), Planned(Child("no", "touch no"), gated),
             Planned(Child("then", "touch then", {"no"}))});
  Json waiting = Command({"review", "approvals"});
  EXPECT_THAT(TextsAt(waiting, "taskId"), ElementsAre("yes", "no"));
  EXPECT_THAT(waiting[0]["pendingApproval"].value("requestedAction", ""), HasSubstr("to start"));
  EXPECT_EQ(Command({"task", "reject", "--task-id", "no", "--reason", "Too risky"})["state"],
            "failed");
  EXPECT_THAT(Refusal({"task", "approve", "--task-id", "no"}), HasSubstr("TASK_STATE_INVALID"));
  Platy({"stop"});
  On("approve_task_action", "yes");
  Json results = Results("g")["results"];
  EXPECT_THAT(TextsAt(results, "errorCode"),
              ElementsAre("", "TASK_APPROVAL_REJECTED", "TASK_GRAPH_DEPENDENCY_FAILED"));
  EXPECT_EQ(results[1]["summary"], "Too risky");
  EXPECT_THAT(Events("yes"),
              AllOf(Contains("task.awaiting_approval"), Contains("task.approval.granted")));
  EXPECT_THAT(Events("no"), Contains("task.approval.rejected"));
}

TEST_F(PlatoTest, InterruptingAParentPausesItsChildrenAndKeepsTheirWork) {
  StartGraph(
      {Child("a", "echo $PLATY_ATTEMPT >> a; " + PauseAt("a")), Child("b", "cp a b", {"a"})});
  AwaitPause("a");
  EXPECT_EQ(On("interrupt_task", "g")["interrupted"], true);
  EXPECT_THAT(TextsAt(On("get_task_graph", "a")["children"], "state"),
              ElementsAre("interrupted", "interrupted"));
  Platy({"stop"});
  Resume("a");
  On("resume_task", "g");
  Await("g", "completed");
  EXPECT_EQ(Sh("git show platy/graph/g:b"), "1\n2");
  EXPECT_THAT(Refusal({"task", "interrupt", "--task-id", "a"}), HasSubstr("has completed"));
  EXPECT_THAT(Refusal({"task", "resume", "--task-id", "a"}), HasSubstr("not interrupted"));
}

TEST_F(PlatoTest, AnIdIsNoPathAndOverwritesNothing) {
  EXPECT_EQ(Start("../../x y", "touch x")["branch"], "platy/task/xy-G1");
  Sh("git branch platy/task/mine");
  EXPECT_EQ(Start("mine", "touch y")["branch"], "platy/task/mine-G2");
  Await("../../x y", "completed");
  Await("mine", "completed");
  EXPECT_EQ(Sh("git rev-parse platy/task/mine"), Sh("git rev-parse main"));
  EXPECT_THAT(Refusal({"task", "start", "--task-id", "mine", "--prompt", "Again"}),
              HasSubstr("TASK_ALREADY_EXISTS"));
  EXPECT_THAT(Refusal({"graph", "start", "--prompt", "x", "--children-json",
                       R"([{"taskId": "mine", "prompt": "x"}])"}),
              HasSubstr("TASK_ALREADY_EXISTS"));
  EXPECT_THAT(Refusal({"task", "start", "--prompt", "x", "--runtime-id", "nobody"}),
              HasSubstr("RUNTIME_NOT_REGISTERED"));
  EXPECT_THAT(Refusal({"task", "start", "--prompt", "x", "--workspace-path", root() + "/none"}),
              HasSubstr("WORKSPACE_NOT_FOUND"));
  EXPECT_THAT(Command({"task", "list"}), SizeIs(2));
}

TEST_F(PlatoTest, ALandingThatConflictsOrWouldOverwriteEditsSaysSoAndCanBeRepeated) {
  Start("t", "echo theirs > file");
  Await("t", "completed");
  Write("file", "mine\n");
  EXPECT_THAT(Refusal({"land", "t"}), HasSubstr("uncommitted changes to file"));
  Sh("git add file && git commit -qm Mine");
  EXPECT_THAT(Refusal({"land", "t"}), HasSubstr("TASK_MERGE_CONFLICT"));
  Sh("git checkout -q platy/task/t && git merge -q -X ours -m Merge main && git checkout -q main");
  EXPECT_EQ(Ask({"land", "t"})["state"], "landed");
  EXPECT_EQ(Read("file"), "theirs\n");
}

TEST_F(PlatoTest, ThePlannerSplitsDisjointScopesAndTakesCommandsFromTheProject) {
  Write("api/go.mod", "");
  Write("web/Cargo.toml", "");
  Configure(kObey, {{"verify", Json::array()}});
  Json planned =
      Command({"delegate", "plan", "--task-id", "x", "--prompt", "Build the client",
               "--write-scope", "api,web,web/src", "--verification-command", "test -f api/new"});
  EXPECT_EQ(planned["validation"]["issues"], Json::array());
  Json children = planned["plan"]["children"];
  EXPECT_THAT(TextsAt(children, "taskId"),
              ElementsAre("x-preflight", "x-implementation-1", "x-implementation-2", "x-review"));
  EXPECT_EQ(children[1]["verification"]["commands"],
            Json(Names{"test -f api/new", "cd './api' && go test ./..."}));
  EXPECT_THAT(
      children[2]["verification"]["commands"].get<Names>(),
      ElementsAre(AllOf(testing::StartsWith("cd './web' && "), testing::EndsWith("cargo test"))));
  EXPECT_THAT(children[3]["verification"]["commands"], SizeIs(3));
  EXPECT_EQ(Tool("plato_plan_task_graph", planned["plan"]), planned);
  EXPECT_THAT(Tool("plato_validate_task_graph_plan", planned)["graphInput"]["children"], SizeIs(4));
  EXPECT_THAT(TextsAt(Tool("plato_review_task_graph_plan", planned)["approvalGates"], "taskId"),
              ElementsAre("x-review"));
  const auto scope_for = [&](const char* prompt) {
    return Tool("plato_plan_task_graph",
                Parent("y", prompt))["plan"]["children"][1]["writeScope"]["paths"];
  };
  EXPECT_EQ(scope_for("Repair `web/Cargo.toml`."), Json(Names{"web"}));
  EXPECT_EQ(scope_for("Repair web/Cargo.toml and platy.yaml"), Json(Names{"."}));
  EXPECT_THAT(Command({"task", "list"}), IsEmpty());
}

TEST_F(PlatoTest, AnAgentsDraftIsValidatedAndSentBackBeforeAnythingStarts) {
  const auto draft = [&](const std::string& name, const Json& child) {
    Must(WriteFile(scratch() + "/" + name, mcp::Dump({{"children", std::vector{child}}})));
  };
  draft("bad", Planned(Child("one", "touch one"), {{"riskLevel", "low"}}));
  draft("good", Planned(Child("one", "touch one")));
  const std::string prompt =
      R"(RUN cd "$SCRATCH"; d=bad; ! grep -q "RISK_TOO"_LOW $PLATY_TASK_ID || d=good; )"
      R"(cp $d "$OLDPWD/platy-plan.json")";
  Json started =
      Command({"delegate", "start", "--task-id", "g", "--agent", "scripted", "--prompt", prompt});
  EXPECT_EQ(started["plan"]["children"][0]["riskLevel"], "medium");
  Await("g", "completed");
  EXPECT_EQ(Sh("git diff --name-only main platy/graph/g"), "one");
  EXPECT_EQ(Sh("git branch --list 'platy/task/*'"), "");
  EXPECT_THAT(Refusal({"delegate", "start", "--agent", "scripted", "--prompt", prompt,
                       "--write-scope", "src"}),
              HasSubstr("outside the given write scope"));
}

TEST_F(PlatoTest, AServerFollowsTheWorkspaceUnlessItIsConfined) {
  const auto ask = [&](const char* flag, const char* method, const Json& params) {
    const Json request = {{"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", params}};
    return Must(mcp::ParseJson(
        Platy({"mcp", "--root", scratch(), "--tools", "plato", flag}, mcp::Dump(request))
            .out))["result"];
  };
  const Json start = {{"name", "plato.start_task"}, {"arguments", Parent("t", "RUN true")}};
  EXPECT_EQ(ask("--confine", "tools/call", start)["isError"], true);
  EXPECT_EQ(ask("--no-impact", "tools/call", start)["structuredContent"]["taskId"], "t");
  Await("t", "completed");
  EXPECT_EQ(TextsAt(ask("--confine", "tools/list", Json::object())["tools"], "name"),
            TextsAt(Tool("plato_list_tools"), "name"));
  EXPECT_THAT(Command({"tool", "catalog"}), SizeIs(15));
  for (const char* uri : {"tasks", "tasks/t", "tasks/t/events", "graphs/t", "graphs/t/results",
                          "approvals", "reviews/approvals", "reviews/graphs/t"}) {
    const Json request = {{"jsonrpc", "2.0"},
                          {"id", 1},
                          {"method", "resources/read"},
                          {"params", {{"uri", absl::StrCat("plato://", uri)}}}};
    EXPECT_THAT(Platy({"mcp"}, mcp::Dump(request)).out,
                HasSubstr(absl::EndsWith(uri, "approvals") ? R"("[]")" : R"(askId\":\"t\")"));
  }
}

TEST_F(PlatoTest, TheSmokeTestPasses) {
  env()["TMPDIR"] = scratch();
  const Json checks = Command({"smoke"})["checks"];
  EXPECT_THAT(checks, AllOf(SizeIs(16), testing::Each(Json(true))));
  EXPECT_THAT(ListDir(scratch()), IsEmpty());
}

}  // namespace
}  // namespace platy
