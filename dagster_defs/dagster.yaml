# Settings of the Dagster instance that `make ui` starts.
telemetry:
  enabled: false
nux:
  enabled: false # The first-visit dialog that asks for an email address.
