"""Writes the vectors and their schemas: `python -m subpixel_ref.conformance.generate`."""
