#include "tests/simulation/scenario.h"

#include "coordinator/rules/origins/origin.h"

namespace platy::simulation {

namespace {

v1::TaskSpec& AddTask(Scenario& scenario, const std::string& item_id, const std::string& id,
                      v1::Origin origin) {
  v1::TaskSpec& spec = scenario.tasks[id].spec;
  spec.set_id(id);
  spec.set_item_id(item_id);
  spec.set_title("Task");
  spec.set_origin(origin);
  return spec;
}

void AddGraph(Random& random, Scenario& scenario) {
  for (int part = 1, parts = random.Between(1, 3); part <= parts; ++part) {
    v1::TaskSpec& spec =
        AddTask(scenario, kGraph, absl::StrCat(kGraph, "-T00", part), v1::ORIGIN_GRAPH);
    spec.set_requires_approval(random.OneIn(4));
    if (part > 1 && random.OneIn(2)) spec.add_depends_on(scenario.graph.back());
    if (random.OneIn(4)) spec.add_surfaces("dir0");
    scenario.graph.push_back(spec.id());
  }
  AddTask(scenario, LandingIdOf(kGraph), LandingIdOf(kGraph), v1::ORIGIN_GRAPH_LANDING)
      .add_surfaces(".");
}

}  // namespace

Scenario::Scenario(Random& random, bool is_bad_night) {
  settings.set_branch(kBranch);
  settings.add_verify("true");
  settings.set_lease_ms(kLeaseMs);
  settings.set_serialize_overlap(true);
  settings.set_timeout_ms(20 * kLeaseMs);
  settings.set_review(!is_bad_night && random.OneIn(5));
  settings.mutable_agent()->set_name("agent");
  settings.mutable_agent()->set_kind(v1::AGENT_KIND_CODEX);
  *settings.add_agents() = settings.agent();
  settings.mutable_agents(0)->set_name("strong");
  if (random.OneIn(3)) settings.set_reviewer("strong");
  if (random.OneIn(3)) settings.add_escalate("strong");
  const bool has_hot_file = is_bad_night || random.OneIn(3);
  if (random.OneIn(2)) settings.set_remote("origin");
  pull_requests = !settings.remote().empty() && !settings.review() && random.OneIn(2);
  auto_merge = pull_requests && random.OneIn(2);

  for (int number = 1, count = random.Between(2, 8); number <= count; ++number) {
    const std::string item_id = absl::StrCat("A-00", number);
    const std::string after = !items.empty() && random.OneIn(3) ? random.Among(items).first : "";
    std::vector<std::string>& ids = items[item_id];
    for (int part = 1, parts = random.OneIn(4) ? random.Between(2, 3) : 1; part <= parts; ++part) {
      PlannedTask task;
      v1::TaskSpec& spec = task.spec;
      spec.set_id(absl::StrCat(item_id, "-T00", part));
      spec.set_item_id(item_id);
      spec.set_origin(v1::ORIGIN_BACKLOG);
      spec.set_title("Task");
      spec.set_priority(random.OneIn(3) ? v1::PRIORITY_P0 : v1::PRIORITY_P1);
      spec.set_requires_approval(!is_bad_night && random.OneIn(10));
      if (!after.empty()) spec.add_depends_on(after);
      if (!ids.empty() && random.OneIn(2)) spec.add_depends_on(ids.back());
      if (random.OneIn(4)) spec.add_surfaces(absl::StrCat("dir", random.Below(2)));
      if (random.OneIn(8)) spec.add_worker_labels(kLabel);
      task.changes_hot_file = has_hot_file && !random.OneIn(4);
      if (!is_bad_night && !tasks.empty() && random.OneIn(6))
        task.conflicts_with = random.Among(tasks).first;
      if (!tasks.empty() && random.OneIn(6)) task.fails_with = random.Among(tasks).first;
      ids.push_back(spec.id());
      tasks[ids.back()] = std::move(task);
    }
  }
  has_host = !is_bad_night && random.OneIn(2);
  if (!is_bad_night && random.OneIn(2)) AddGraph(random, *this);
}

}  // namespace platy::simulation
