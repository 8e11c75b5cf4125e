"""The figures and measured tables of the specification. Run `python -m spec.experiments`."""
