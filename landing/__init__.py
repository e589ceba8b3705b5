"""Supplier files to raw storage and typed Parquet, with no value edited."""
