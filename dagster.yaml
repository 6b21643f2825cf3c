# Read by a plain `dagster dev` in this checkout. `heart ui` keeps its own under HEART_HOME.
telemetry:
  enabled: false
nux:
  enabled: false
