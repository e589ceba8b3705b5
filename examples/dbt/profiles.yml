bank:
  target: local
  outputs:
    local:
      type: duckdb
      path: bank.duckdb
      config_options:
        autoinstall_known_extensions: false
      settings:
        TimeZone: UTC  # As in a manifest's rules.
      # A source with `bronze: delta` needs this, and the deltalake and pyarrow packages beside dbt:
      # plugins: [{module: delta}]
