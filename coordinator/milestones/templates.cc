#include "coordinator/milestones/templates.h"

#include <map>

#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/milestones/board.h"

namespace platy::milestones {
namespace {

constexpr char kMinSpec[] = R"(# Minimum spec (phase 1)

A page that says enough to decide whether to go on. Replace each prompt with your answer.

## Project

What is being built, for whom, and which problem does it take away?

## Constraints

Which limits are fixed: time, money, platforms, law?

## Success

What will someone be able to do or measure when it is finished?

## Tooling context

Which languages, services and agents will the work use?

## Open questions

What is not known yet?

## Next step

Set `current_gate` in STATUS.md to `Spec Lock`, and write templates/spec-lock.md.
)";

constexpr char kSpecLock[] = R"(# Spec lock (phase 2)

What the product does, settled before anyone decides how. Replace each prompt with your answer.

## Summary

The product in three sentences.

## Inputs and outputs

What goes in, what comes out, and in which formats?

## Primary flows

The steps that a user takes, for each main job.

## Requirements

One testable statement a line.

## Locked constraints

What may change only through an entry in templates/decision-log.md?

## Risks

What could sink it, and what would show that early?

## Open questions

What is still undecided, and who decides it?

## Exit checklist

- [ ] Every requirement can be tested
- [ ] What is out of scope is written down
- [ ] No open question blocks planning

## Next step

Set `current_gate` in STATUS.md to `Plan Lock`, and write templates/plan-lock.md.
)";

constexpr char kPlanLock[] = R"(# Plan lock (phase 3)

How the spec will be met. Replace each prompt with your answer.

## Architecture

The parts, and what each one owns.

## Interfaces

What do the parts promise each other and the outside?

## Environments

Where does it run in development, in tests and in production?

## Testing

Which commands prove that it works? Put them under `run.verify` in platy.yaml.

## Observability

How will a failure be noticed and traced?

## Security

What must be protected, and from whom?

## Cost and scaling

What does it cost to run, and what gives way first under load?

## Task preview

The pieces of work, roughly in order.

## Exit checklist

- [ ] Every requirement has a place in the architecture
- [ ] The test commands are chosen
- [ ] The work can be split into small tasks

## Next step

Set `current_gate` in STATUS.md to `Task Lock`, and fill in templates/tasks.md.
)";

constexpr char kTasks[] = R"(---
pios_contract_version: "1.0"
---
# Tasks (phase 4)

A box is `[ ]` while open, `[/]` while in progress and `[x]` when done. A task looks like this:

```markdown
### [ ] TASK-000: What changes, in a few words
- **Status:** Open
- **Dependencies:** None, or the ids of other tasks
- **Acceptance Criteria:**
  - [ ] Something that can be checked
```

## Milestone 1 - Foundations

### [ ] TASK-001: Make the project build
- **Status:** Open
- **Dependencies:** None
- **Acceptance Criteria:**
  - [ ] One command builds it from a fresh checkout
  - [ ] One command runs its tests

### [ ] TASK-002: Make it configurable
- **Status:** Open
- **Dependencies:** TASK-001
- **Acceptance Criteria:**
  - [ ] Every setting has a documented example
  - [ ] The repository holds no secret

## Milestone 2 - The main flows

## Milestone 3 - Failures and limits

## Milestone 4 - Handing over

### [ ] TASK-999: Write the README
- **Status:** Open
- **Dependencies:** TASK-002
- **Acceptance Criteria:**
  - [ ] It says what the project is for
  - [ ] A newcomer can install, test and run the project from it
)";

constexpr char kStatus[] = R"(---
pios_version: "1.0.0"
current_phase: "Writing the minimum spec"
current_gate: "Minimum Spec"
status: "Not Started"
---
# STATUS

The gates, in order: Minimum Spec, Spec Lock, Plan Lock, Task Lock, Implementation, Validation,
Release. The status is Not Started, In Progress, Blocked or Done.

## Current Phase

## Next 3 Actions

1. Write templates/min-spec.md.
2. Write templates/spec-lock.md.
3. Write templates/plan-lock.md.

## Blockers

## Open Questions

## Risks

## Notes
)";

constexpr char kDecisionLog[] = R"(# Decision log

One row for each choice that would be costly to reverse, the newest last.

| Date | Decision | Options | Why | Consequences |
| --- | --- | --- | --- | --- |
)";

constexpr char kRules[] = R"(# Milestones

This project moves through gates, and STATUS.md says which one it is at. Read it first, and
AGENTS.md too if there is one. Write templates/min-spec.md, templates/spec-lock.md and
templates/plan-lock.md, in that order, before any code. Keep STATUS.md and the boxes of
templates/tasks.md true as you work, and tick a box only for work that you have checked. Call
pios_validate, or run `platy milestone validate`, after each task and before you report the
milestone done.
)";

constexpr PlanningFile kPlanningFiles[] = {{"templates/min-spec.md", "Minimum Spec", kMinSpec},
                                           {"templates/spec-lock.md", "Spec Lock", kSpecLock},
                                           {"templates/plan-lock.md", "Plan Lock", kPlanLock}};

}  // namespace

absl::Span<const PlanningFile> PlanningFiles() { return kPlanningFiles; }

absl::StatusOr<v1::InitMilestonesResponse> CreateTemplates(const std::string& root,
                                                           const std::string& ide) {
  const std::map<std::string, const char*> rule_files = {
      {"claude", "CLAUDE.md"}, {"cursor", ".cursorrules"}, {"windsurf", ".windsurfrules"}};
  std::vector<std::pair<const char*, const char*>> files;
  for (const PlanningFile& file : kPlanningFiles) files.emplace_back(file.path, file.blank);
  files.insert(files.end(), {{kTasksFile, kTasks},
                             {"templates/status-template.md", kStatus},
                             {"templates/decision-log.md", kDecisionLog},
                             {kStatusFile, kStatus}});
  v1::InitMilestonesResponse response;
  if (const auto rules = rule_files.find(absl::AsciiStrToLower(ide)); rules != rule_files.end()) {
    files.emplace_back(rules->second, kRules);
  } else if (!ide.empty()) {
    response.add_warnings(absl::StrCat("no rules file was written: \"", OneLine(ide, 60),
                                       "\" is not cursor, windsurf or claude"));
  }
  for (const auto& [path, text] : files) {
    const std::string full = absl::StrCat(root, "/", path);
    if (Exists(full)) {
      response.add_kept(path);
      continue;
    }
    RETURN_IF_ERROR(CreateFile(full, text));
    response.add_created(path);
  }
  return response;
}

}  // namespace platy::milestones
