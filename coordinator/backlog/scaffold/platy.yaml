project:
  name: {{name}}
backlog:
  id_prefix: PROJ
run:
{{commands}}{{agent}}{{checks}}