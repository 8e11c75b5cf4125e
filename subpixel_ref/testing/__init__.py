"""Hypothesis strategies and pytest cases for other people's suites."""
