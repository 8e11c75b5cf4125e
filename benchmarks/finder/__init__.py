"""Fit the weights of the network that finds objects: `python -m benchmarks.finder FOLDER`."""
