item_id: PROJ-000
version: 1
mode: standard
requirements:
- id: R1
  text: Something that must hold afterwards.
design:
  summary: How the parts fit together.
  owned_surfaces:
  - src
tasks:
- id: PROJ-000-T001
  title: The first step
  goal: What this step achieves.
  requirement_refs: [R1]
  depends_on: []
  verification:
  - make check
  acceptance:
  - Something that can be checked.
