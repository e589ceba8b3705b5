"""The parts of scripts/benchmark.py: the data, the other tools' commands, the timing and the workloads."""
