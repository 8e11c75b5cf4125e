"""Accuracy, speed and memory, measured beside other tools. `python -m benchmarks` runs them all."""
