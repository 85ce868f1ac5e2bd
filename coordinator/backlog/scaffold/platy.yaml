project:
  name: {{name}}
backlog:
  id_prefix: PROJ
  items: backlog/items
  epics: backlog/epics
run:
  # Shell commands that a commit must pass before the branch moves to it.
{{commands}}  # agent: claude
  # workers: 4
{{checks}}workflow:
  integration:
    merge_style: merge_commit
    require_clean_manager_workspace: true
    require_verification_evidence: false
  dispatch:
    auto_commit_artifacts_default: false
  execution:
    default_path: direct_edit
    direct_planning_gate: none
    worker_planning_gate: task_plan
