name: bank
profile: bank
require-dbt-version: ">=1.11.0"

flags:
  send_anonymous_usage_stats: false

models:
  bank:
    +materialized: table  # A view would show new bronze before its tests have run.
