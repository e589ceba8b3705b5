"""The manifests as a sources file for dbt-duckdb."""

from landing.export.dbt.sources import Sources, sources

__all__ = ["Sources", "sources"]
