"""Writes the vectors and their schemas: `python -m spec.vectors`."""
