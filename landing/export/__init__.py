"""What other tools are told about the sources: dbt, data catalogues and Prometheus."""
