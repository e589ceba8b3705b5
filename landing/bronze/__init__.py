"""Typing cells and writing them, with their lineage, as Parquet."""
