"""The one path from inbox to raw to bronze. The command line, the Python API and Dagster all take it."""
