"""`measure`: outlines and sizes from the continuous model (2.3)."""
